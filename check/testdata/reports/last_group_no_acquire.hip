// Each workgroup adds to its row of running sums, and the last to finish totals the columns. The bad kernel does not
// acquire first, so its L1 may still hold the old row of the neighbour that shares its cache line.
#include "prelude.h"

constexpr int kColumns = 16;

KERNEL last_group_no_acquire(const unsigned* in, unsigned* rows, int* finished, unsigned* totals, int groups) {
  __shared__ int earlier;
  int t = THREAD_X;
  if (t < kColumns) rows[GROUP_X * kColumns + t] += in[GROUP_X * kColumns + t];
  SYNC();
  RELEASE();
  if (t == 0) earlier = ATOMIC_ADD(finished, 1);
#ifndef BAD
  ACQUIRE();
#endif
  SYNC();
  if (earlier != groups - 1 || t >= kColumns) return;
  unsigned total = 0;
  for (int group = 0; group < groups; group++) total += rows[group * kColumns + t];
  totals[t] = total;
}
