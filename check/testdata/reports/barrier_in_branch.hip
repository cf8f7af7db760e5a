// Threads take one of two roles, then swap results. The bad kernel has a barrier in each branch: the wave that holds
// both roles meets two, and the other wave goes on after the first.
#include "prelude.h"

KERNEL barrier_in_branch(const unsigned* in, unsigned* out, int first_role) {
  __shared__ unsigned results[128];
  int t = THREAD_X;
  if (t < first_role) {
    results[t] = in[t] * 3;
#ifdef BAD
    SYNC();
#endif
    out[128 + t] = 1;
  } else {
    results[t] = t + 1000;
#ifdef BAD
    SYNC();
#endif
  }
#ifndef BAD
  SYNC();
#endif
  out[t] = results[127 - t];
}
