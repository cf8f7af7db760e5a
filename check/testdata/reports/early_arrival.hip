// Four waves add to shared counts, the grid meets, and every workgroup copies the counts. In the bad kernel thread 0
// announces the workgroup's arrival while the other three waves' atomics may still be on their way.
// In the good one thread 0 alone releases and acquires, which is enough: the barriers carry the order to the others.
#include "prelude.h"

KERNEL early_arrival(unsigned* counts, int* arrived, unsigned* out, int groups) {
  int t = THREAD_X;
  ATOMIC_ADD(&counts[t], t + GROUP_X);
#ifdef BAD
  __builtin_amdgcn_s_barrier();
#else
  DRAIN();
  SYNC();
  if (t == 0) RELEASE();
#endif
  if (t == 0) {
    ATOMIC_ADD(arrived, 1);
    while (ATOMIC_LOAD(arrived) < groups) PAUSE();
    ACQUIRE();
    DRAIN();
  }
  SYNC();
  out[GLOBAL_X] = counts[t];
}
