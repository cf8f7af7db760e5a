// Kernels whose workgroups share data across a grid that is too large to check whole. -DBAD turns a fault on.
#include "prelude.h"

// The splits of a tile are a stride apart, and the last to arrive sums them.
KERNEL strided_split(int* arrived, int* parts, int* out, int tiles, int splits) {
  int t = THREAD_X, tile = GROUP_X % tiles, ticket = 0;
  parts[GLOBAL_X] = GLOBAL_X;
  RELEASE();
  if (t == 0) ticket = ATOMIC_ADD(&arrived[tile], 1);
  if (__builtin_amdgcn_readfirstlane(ticket) != splits - 1) return;
#ifndef BAD
  ACQUIRE();
#endif
  int sum = 0;
  for (int split = 0; split < splits; split++) sum += parts[(split * tiles + tile) * 64 + t];
  out[tile * 64 + t] = sum;
}

// Each workgroup waits for the one before, and counts its polls of two flags in turn.
KERNEL chain(int* flags, int* polls) {
  if (THREAD_X != 0) return;
  int count = 0;
  while (GROUP_X > 0 && !ATOMIC_LOAD(&flags[2 * (GROUP_X - 1) + count % 2])) count++;
  ATOMIC_STORE(&flags[2 * GROUP_X], 1);
  ATOMIC_STORE(&flags[2 * GROUP_X + 1], 1);
  polls[GROUP_X] = count;
}

// The last workgroup closes a gate that the others pass. They all start before it could, since the GPU holds only a few hundred of them.
KERNEL late_gate(int* closed, int groups) {
  __shared__ int filler[12 * 1024];
  filler[THREAD_X * groups % 4096] = 1;
  asm volatile("" ::"v"(filler) : "memory");
  if (THREAD_X != 0) return;
  if (GROUP_X == groups - 1) ATOMIC_STORE(closed, 1);
  else if (GROUP_X < groups / 2)
    while (ATOMIC_LOAD(closed)) PAUSE();
}
