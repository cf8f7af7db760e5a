// Correct ways for workgroups to pass data to each other. Each kernel runs as 4 workgroups of 128 threads on buffers of zeros.
#include "prelude.h"

constexpr int kGroups = 4, kThreads = 128;
#define T THREAD_X
#define INLINE static __device__ __attribute__((always_inline))
#define PATTERN(name) KERNEL name(int* flags, int* data, int* out)

INLINE int part(int round) { return GLOBAL_X * 7 + round * 1000 + 1; }

// Every wave waits for its own accesses, and then one thread writes L2 back for all.
INLINE void release_group() {
  DRAIN();
  SYNC();
  if (T == 0) RELEASE();
}

INLINE void await(int* flag, int value) {
  if (T == 0) {
    while (ATOMIC_LOAD(flag) < value) PAUSE();
    ACQUIRE();
  }
  SYNC();
}

PATTERN(mailbox) {
  if (GROUP_X == kGroups - 1) {
    data[T] = part(0);
    release_group();
    if (T == 0) ATOMIC_STORE(flags, 1);
    return;
  }
  await(flags, 1);
  out[GLOBAL_X] = data[kThreads - 1 - T];
}

// Each workgroup finishes a tile with the next one's partial sums, which are written through and read past L1.
PATTERN(stream_k) {
  if (GROUP_X > 0) {
    ATOMIC_STORE(&data[GLOBAL_X], part(0));
    DRAIN();
    SYNC();
    if (T == 0) ATOMIC_STORE(&flags[GROUP_X], 1);
  }
  if (GROUP_X == kGroups - 1) return;
  if (T == 0)
    while (!ATOMIC_LOAD(&flags[GROUP_X + 1])) PAUSE();
  SYNC();
  out[GLOBAL_X] = part(1) + ATOMIC_LOAD(&data[GLOBAL_X + kThreads]);
}

PATTERN(last_arrival) {
  __shared__ int ticket;
  data[GLOBAL_X] = part(0);
  release_group();
  if (T == 0) {
    ticket = ATOMIC_ADD(flags, 1);
    ACQUIRE();
  }
  SYNC();
  if (ticket != kGroups - 1) return;
  int sum = 0;
  for (int group = 0; group < kGroups; group++) sum += data[group * kThreads + T];
  out[T] = sum;
  if (T == 0) *flags = 0;
}

PATTERN(spin_lock) {
  if (T == 0) {
    while (__scoped_atomic_exchange_n(flags, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)) PAUSE();
    ACQUIRE();
  }
  SYNC();
  out[T] += part(0);
  release_group();
  if (T == 0) ATOMIC_STORE(flags, 0);
}

// Each wave takes the lock by itself.
PATTERN(ticket_lock) {
  int ticket = 0;
  if (T % 64 == 0) ticket = ATOMIC_ADD(&flags[32], 1);
  ticket = __builtin_amdgcn_readfirstlane(ticket);
  while (ATOMIC_LOAD(flags) != ticket) PAUSE();
  ACQUIRE();
  out[T % 64] += part(0);
  RELEASE();
  if (T % 64 == 0) ATOMIC_STORE(flags, ticket + 1);
}

// Values move one workgroup along in each round, in place, so both barriers of a round are needed.
PATTERN(grid_barrier) {
  int value = part(0), arrivals = 0;
  auto meet = [&]() __attribute__((always_inline)) {
    release_group();
    if (T == 0) ATOMIC_ADD(flags, 1);
    await(flags, arrivals += kGroups);
  };
#pragma nounroll
  for (int round = 0; round < 2; round++) {
    data[GLOBAL_X] = value;
    meet();
    value = 3 * data[(GLOBAL_X + kThreads + 64) % (kGroups * kThreads)] + round;
    meet();
  }
  out[GLOBAL_X] = value;
}

// Even workgroups send three messages through one slot, and odd ones say when it is free again.
PATTERN(ring) {
  int *sent = &flags[GROUP_X / 2 * 64], *taken = sent + 32, *slot = &data[GROUP_X / 2 * kThreads], sum = 0;
#pragma nounroll
  for (int round = 0; round < 3; round++) {
    if (GROUP_X % 2 == 0) {
      await(taken, round);
      slot[T] = part(round);
      release_group();
      if (T == 0) ATOMIC_STORE(sent, round + 1);
    } else {
      await(sent, round + 1);
      sum = 5 * sum + slot[T];
      release_group();
      if (T == 0) ATOMIC_STORE(taken, round + 1);
    }
  }
  out[GLOBAL_X] = sum;
}

// The first workgroup gives the output its bias, and then all add to it.
PATTERN(split_k) {
  if (GROUP_X == 0) {
    out[T] = T + 5;
    release_group();
    if (T == 0) ATOMIC_STORE(flags, 1);
  }
  await(flags, 1);
  ATOMIC_ADD(&out[T], part(0));
}

// Items come from a queue, and each needs the result of the one before.
PATTERN(work_queue) {
  __shared__ int next;
  for (;;) {
    if (T == 0) next = ATOMIC_ADD(flags, 1);
    SYNC();
    int item = next;
    if (item >= kGroups) return;
    await(&flags[32], item);
    out[item * kThreads + T] = T + (item ? 3 * out[item * kThreads - 1 - T] : 1);
    release_group();
    if (T == 0) ATOMIC_STORE(&flags[32], item + 1);
    SYNC();
  }
}
