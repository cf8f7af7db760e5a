// Package published compares the simulator with measurements that others have published.
// Most are the figures that the model was calibrated on. It needs no GPU.
//
// # Rebuilds
//
// The library's kernels stand for HipKittens' and hipBLASLt's, with --waits full for the 192x256 GEMM and --access
// strided for layer norm and rotary. Backward attention and the microbenchmarks are assembly with the published
// instruction mix. The coissue rows compare only the cycles that vector instructions add to an MFMA.
//
// # Conditions
//
//   - AITER's rows are a profiler's times. Their inputs rotate through 101 copies, so the caches are cold unless all
//     copies fit the Infinity Cache.
//   - HipKittens' rows have warm caches, except for FP8 and attention. A pair of events adds 6.6 µs, which is the gap
//     between two published times of one kernel.
//   - Streams, layer norm and rotary follow the same launch, whose dirty lines are still to be written.
//   - The rows of launches.jsonl are warm or cold as their source timed them. Their added_us estimates the events and
//     small kernels in the published time.
//   - Counters are taken with a warm Infinity Cache and an empty L2, and clocks are taken behind another launch.
//
// Rows run with the energies of random data, except for these, which use the lower ones of zeros.
//
//   - The source of stream, wrap, reread and chunks fills every array with one constant (RRZE-HPC/gpu-benches@1038c5d,
//     and a fork of it). That a constant costs as little as zeros is an assumption.
//   - The source of mfma and clock.*.mfma_* reads its operands from new memory that it never writes
//     (hibagus/GPU_Roofline_Tools@9d6cf72). That memory is taken to hold zeros.
//   - The source of clock.mi300x.gemm_fp8_4096.zeros states that its inputs are zeros.
package published
