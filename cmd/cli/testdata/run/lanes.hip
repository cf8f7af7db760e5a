// Two kernels whose lanes get in each other's way unless spread is 64.
#include "../../../../internal/dev/conformance/testdata/prelude.h"

KERNEL diverge(float* out, int spread) {
  float v = THREAD_X;
  if (THREAD_X % 64 < spread)
    for (int i = 0; i < 256; i++) v = v * v + 0.1f;
  out[THREAD_X] = v;
}

KERNEL count(int* out, int spread) {
  __shared__ int bins[64];
  __atomic_fetch_add(&bins[THREAD_X % spread], 1, __ATOMIC_RELAXED);
  out[THREAD_X] = bins[THREAD_X % 64];
}
