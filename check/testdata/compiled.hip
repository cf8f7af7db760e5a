// Correct kernels in the styles that could raise a false alarm. With -DFAULT, each line that ends in a kind is wrong.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())
#define SYNC() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define IN_GROUP __MEMORY_SCOPE_WRKGRP
#ifdef FAULT
#define EITHER(right, wrong) wrong
#else
#define EITHER(right, wrong) right
#endif
typedef float float4 __attribute__((ext_vector_type(4)));

KERNEL reduce(int *in, int *out) {
  SHARED int sums[256];
  sums[THREAD] = in[THREAD];
  for (int step = 128; step > 0; step /= 2) {
    EITHER(SYNC(), );
    if (THREAD < step) sums[THREAD] += sums[THREAD + step];  // lds-race
  }
  if (THREAD == 0) out[GROUP] = sums[0];
}

KERNEL halo(int *in, int *out) {
  SHARED int row[258];
  row[THREAD + 1] = in[THREAD];
  SYNC();
  int left = row[THREAD], right = row[THREAD + 2];
  out[THREAD] = (THREAD > 0 ? left : 0) + (THREAD < EITHER(255, 256) ? right : 0);  // uninitialized
}

KERNEL flag(int *in, int *out) {
  SHARED int ready, box[64];
  if (THREAD == 0) ready = 0;
  SYNC();
  if (THREAD >= 192) {
    box[THREAD - 192] = in[THREAD];
    __scoped_atomic_store_n(&ready, 1, __ATOMIC_RELEASE, IN_GROUP);
  } else {
    while (!__scoped_atomic_load_n(&ready, __ATOMIC_ACQUIRE, IN_GROUP)) __builtin_amdgcn_s_sleep(1);
    out[THREAD] = box[THREAD % 64];
  }
}

KERNEL volatile_flag(int *in, int *out) {
  SHARED volatile int ready, box;
  if (THREAD == 0) ready = 0;
  SYNC();
  if (THREAD == 192) {
    box = in[THREAD];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    ready = 1;
  }
  if (THREAD == 0) {
    while (!ready) {}
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    out[GROUP] = box;
  }
}

KERNEL lock(int *in, int *out) {
  SHARED int held, total;
  if (THREAD == 0) held = total = 0;
  SYNC();
  if (THREAD % 64 == 0) {
    while (__scoped_atomic_exchange_n(&held, 1, __ATOMIC_ACQUIRE, IN_GROUP)) {}
    total += in[THREAD];
    __scoped_atomic_store_n(&held, 0, __ATOMIC_RELEASE, IN_GROUP);
  }
  SYNC();
  out[THREAD] = total;
}

KERNEL swap_loop(int *in, int *out) {
  SHARED int product;
  if (THREAD == 0) product = 1;
  SYNC();
  int old = __scoped_atomic_load_n(&product, __ATOMIC_RELAXED, IN_GROUP);
  while (!__scoped_atomic_compare_exchange_n(&product, &old, old * (in[THREAD] | 1), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, IN_GROUP)) {}
  SYNC();
  out[THREAD] = product;
}

KERNEL last_wave(int *in, int *out) {
  SHARED int arrived, parts[4];
  if (THREAD == 0) arrived = 0;
  SYNC();
  if (THREAD % 64 == 0) {
    parts[THREAD / 64] = in[THREAD];
    if (__scoped_atomic_fetch_add(&arrived, 1, __ATOMIC_ACQ_REL, IN_GROUP) == 3) *out = parts[0] + parts[1] + parts[2] + parts[3];
  }
}

KERNEL look_back(int *in, int *out) {
  if (THREAD != 0) return;
  int before = 1;
  while (GROUP > 0 && !(before = __scoped_atomic_load_n(&out[GROUP - 1], __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE))) {}
  __scoped_atomic_store_n(&out[GROUP], before + in[GROUP], __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

DEVICE __attribute__((noinline)) int depth(int n) { return n < 2 ? n : depth(n - 1) * 3 + depth(n - 2); }

KERNEL calls_and_arrays(int *in, int *out) {
  int local[24], late;
  for (int i = 0; i < THREAD % 24 + 1; i++) local[i] = in[i] + i;
  if (THREAD & 1) late = depth(THREAD % 5);
  out[THREAD + EITHER(0, 1)] = local[in[THREAD] % (THREAD % 24 + 1)] + (THREAD & 1 ? late : 0);  // out-of-bounds
}

KERNEL inline_loads(float4 *in, float4 *out) {
  float4 a, b;
  asm volatile("global_load_dwordx4 %0, %2, off\nglobal_load_dwordx4 %1, %2, off offset:16\n" EITHER("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1)") : "=&v"(a), "=&v"(b) : "v"(in + THREAD % 8));
  out[THREAD % 64] = a + b;  // missing-wait
}
