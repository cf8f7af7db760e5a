// Package realcode tests the simulator against code that it had no part in making:
// clang's, Triton's, and the hand-written kernels of ROCm/aiter. It holds only tests.
//
// Each group skips without its tool. CDNASIM_AITER names a checkout of ROCm/aiter,
// CDNASIM_TRITON_PYTHON an interpreter that has Triton 3.6, and CDNASIM_LONG=1 adds
// every tile size of AITER's GEMMs.
package realcode
