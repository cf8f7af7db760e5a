// A split-K sum whose first workgroup clears the output. In the bad kernel the others add without waiting for that.
#include "prelude.h"

KERNEL clear_while_adding(const unsigned* slices, unsigned* sums, int* cleared) {
  int t = THREAD_X;
  unsigned part = slices[GLOBAL_X];
  if (GROUP_X == 0) {
    sums[t] = 0;
    SYNC();
    RELEASE();
    if (t == 0) ATOMIC_STORE(cleared, 1);
  }
#ifndef BAD
  while (!ATOMIC_LOAD(cleared)) PAUSE();
  ACQUIRE();
#endif
  ATOMIC_ADD(&sums[t], part);
}
