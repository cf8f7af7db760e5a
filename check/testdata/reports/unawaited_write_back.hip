// Workgroup 1 sends a row to workgroup 0. The bad kernel starts the write-back of L2 and raises the flag without
// waiting for it, which is what clang 22 makes of a release when nothing else is outstanding.
#include "prelude.h"

KERNEL unawaited_write_back(unsigned* row, int* sent, unsigned* out) {
  int t = THREAD_X;
  if (GROUP_X == 1) {
    row[t] = t * t + 1;
    SYNC();
#ifdef BAD
    asm volatile("s_waitcnt vmcnt(0)\n buffer_wbl2 sc1" ::: "memory");
#else
    RELEASE();
#endif
    if (t == 0) ATOMIC_STORE(sent, 1);
    return;
  }
  while (!ATOMIC_LOAD(sent)) PAUSE();
  ACQUIRE();
  out[t] = row[63 - t];
}
