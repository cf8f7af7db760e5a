// Package validate holds the simulator against a real GPU. It measures kernels through ROCm, keeps the
// measurements in a recording, compares recordings and profiler files with the simulator, and calibrates a device.
//
// It has been tested against ROCm's library and headers and against the simulator, but has not yet run on a GPU.
//
// # The suite
//
// The suite has library kernels and these microbenchmarks, sized for the device.
//
//   - launch-* are empty kernels: one workgroup, one on each die, many large ones, many small ones, and rounds that
//     wait for LDS.
//   - latency-* chase pointers through LDS, the scalar cache, each level of memory, and atomics.
//   - read-* and write-* stream at each level, from one CU or one die, and with nt or written through.
//   - atomic-* and fence-* add to many words or to one, and invalidate or write back from every CU.
//   - litmus-* let a reader load 64 lines, a writer on the same die (near) or the next (far) store to them, and the
//     reader load them again, with the scope bits or fences in the row's name. The share that is stale is compared as a
//     rate.
//   - power-* run MFMAs on random operands in BF16, FP8 and INT8, and in BF16 beside a stream from HBM.
//
// # Times and clocks
//
// A launch is timed from the end of the sleeping kernel ahead of it to its own end, by stop events without a system
// fence. A start event is not used, because ROCm 6.2 answers it with the kernel's own start and later releases with a
// marker before it. Launch costs are therefore those of a busy queue, and the launch is simulated with its dies awake.
// Whatever the stop event's signal costs ends up in launch.tail_us. The spread of a time is its median deviation.
//
// The sleeping kernel reads s_memtime against s_memrealtime. That gives the clock between launches, which may be above
// the clock within them, so the power-* kernels read their own. A sustained row is first launched back to back for two
// seconds, except with --quick or on a simulated GPU. A short one's reading misses the start and end of its launch, so it is
// compared with the reading of the simulated kernel.
//
// Warm repeats of a simulated kernel can alternate between two times, and their mean is then compared.
//
// # Counters
//
// All times are taken before two passes of rocprofv3 over the library kernels. The rates come from these counters.
//
//   - L1's read hits compare TCP_TCC_READ_REQ_sum with the lines that the loads touch. No counter gives those, so the
//     simulator's count serves both sides.
//   - L2's hits come from TCC_HIT_sum and TCC_MISS_sum.
//   - The share of LDS conflicts is SQ_LDS_BANK_CONFLICT over SQ_LDS_IDX_ACTIVE.
//   - The Infinity Cache's read hits are estimated from where TCC_EA0_RDREQ_LEVEL_sum over TCC_EA0_RDREQ_sum lies
//     between an all-hit and an all-miss run of like load. Queues add latency too, so this is rough.
//
// In a profiler's files, a time from the kernel trace of a run without counters is preferred. Of a thread trace only
// code.json is read, and a trace of other code is refused at the first opcode that differs. A folder that holds both a
// trace and counter files is read as a trace.
//
// # Calibration
//
// A parameter's uncertainty reaches to a value on each side that was simulated and missed its row, with every other
// parameter set within its own uncertainty to make up for the change. To miss is to be off by more than the error that
// the best value leaves plus the row's noise. The noise is the 95% confidence interval of the median, plus 0.3 µs if
// the kernel fetches arguments, and at least 0.2%. A parameter is not determined if one side has no such bound, or if
// the uncertainty is above 25% and allows the old value.
//
// In a recording of release 0.1.0, write-l2, the two power rows, and launch-waves and launch-rounds on gfx942 did not
// isolate their parameters, so they are scored and not fitted. That release also timed from a start event, which after
// ROCm 6.3 may add a gap to every time.
package validate
