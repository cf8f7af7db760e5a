// Workgroup 0 fills a mailbox and raises a flag; the others wait and read it. The bad kernel waits for its stores but
// does not write them back, so they may still be in its own die's L2 when another die sees the flag.
#include "prelude.h"

KERNEL flag_without_release(unsigned* mailbox, int* ready, unsigned* out) {
  int t = THREAD_X;
  if (GROUP_X == 0) {
    mailbox[t] = 5 * t + 1;
    SYNC();
#ifdef BAD
    DRAIN();
#else
    RELEASE();
#endif
    if (t == 0) ATOMIC_STORE(ready, 1);
    return;
  }
  while (!ATOMIC_LOAD(ready)) PAUSE();
  ACQUIRE();
  out[(GROUP_X - 1) * 64 + t] = mailbox[t] + GROUP_X;
}
