// A barrier across 400 workgroups. The bad kernel's tile leaves room for one workgroup on a CU, so the last ones
// cannot start until the first end, and those wait for them.
#include "prelude.h"

#if !defined(BAD)
constexpr int kTileBytes = 16 * 1024;
#elif defined(__gfx950__)
constexpr int kTileBytes = 96 * 1024;
#else
constexpr int kTileBytes = 48 * 1024;
#endif

KERNEL crowded_grid_barrier(int* arrived, int* out, int groups, int step) {
  __shared__ int tile[kTileBytes / 4];
  int t = THREAD_X;
  tile[t * step] = t;
  if (t == 0) {
    ATOMIC_ADD(arrived, 1);
    while (ATOMIC_LOAD(arrived) < groups) __builtin_amdgcn_s_sleep(32);
  }
  SYNC();
  out[GLOBAL_X] = tile[(63 - t) * step];
}
