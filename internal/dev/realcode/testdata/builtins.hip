// Kernels that reach matrix, atomic, LDS and buffer instructions through clang's builtins.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device)) static inline
#define SHARED __attribute__((shared))
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())
#define IN_LDS(type, pointer) ((__attribute__((address_space(3))) type*)(pointer))
#define FETCH(op, pointer, value) __scoped_atomic_fetch_##op(pointer, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));

DEVICE void sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Matrix kernels multiply row-major A (n by k) and B (k by n) with one wave.

template <class T, int n, int run> DEVICE Vector<T, run> rowOf(const float* a) {
  Vector<T, run> v;
  for (int i = 0; i < run; i++) v[i] = T(a[THREAD % n * (64 / n * run) + THREAD / n * run + i]);
  return v;
}

template <class T, int n, int run> DEVICE Vector<T, run> columnOf(const float* b, int firstRow = 0) {
  Vector<T, run> v;
  for (int i = 0; i < run; i++) v[i] = T(b[(firstRow + THREAD / n * run + i) * n + THREAD % n]);
  return v;
}

template <int n, class V> DEVICE void store(float* c, V d) {
  for (int i = 0; i < n * n / 64; i++) c[(i % 4 + i / 4 * 8 + THREAD / n * 4) * n + THREAD % n] = d[i];
}

KERNEL mfma_f32(const float* a, const float* b, float* c) {
  store<32>(c, __builtin_amdgcn_mfma_f32_32x32x2f32(rowOf<float, 32, 1>(a)[0], columnOf<float, 32, 1>(b)[0], {}, 0, 0, 0));
}

KERNEL mfma_f16(const float* a, const float* b, float* c) {
  // A constant C becomes an inline operand.
  const float __attribute__((vector_size(64))) zero = {}, two = zero + 2.0f;
  store<32>(c, __builtin_amdgcn_mfma_f32_32x32x8f16(rowOf<_Float16, 32, 4>(a), columnOf<_Float16, 32, 4>(b), two, 0, 0, 0) - two);
}

KERNEL mfma_i8(const float* a, const float* b, float* c) {
  long x = __builtin_bit_cast(long, rowOf<signed char, 16, 8>(a)), y = __builtin_bit_cast(long, columnOf<signed char, 16, 8>(b));
  store<16>(c, __builtin_amdgcn_mfma_i32_16x16x32_i8(x, y, {}, 0, 0, 0));
}

KERNEL mfma_f64(const float* a, const float* b, float* c) {
  Vector<double, 4> one = 1.0;
  auto d = __builtin_amdgcn_mfma_f64_16x16x4f64(-rowOf<double, 16, 1>(a)[0], columnOf<double, 16, 1>(b)[0], one, 0, 0, 1) - one;
  for (int i = 0; i < 4; i++) c[i * 64 + THREAD] = d[i];
}

// Broadcasting block 5 of A makes one 4 by 64 product out of 16 blocks.
KERNEL mfma_blocks(const float* a, const float* b, float* c) {
  auto d = __builtin_amdgcn_mfma_f32_4x4x1f32(THREAD / 4 == 5 ? a[THREAD % 4] : 99, b[THREAD], {}, 4, 5, 0);
  for (int i = 0; i < 4; i++) c[i * 64 + THREAD] = d[i];
}

// compress keeps the two non-zero values of every four, and their positions.
template <int run> DEVICE Vector<_Float16, run / 2> compress(Vector<_Float16, run> dense, int& indices) {
  Vector<_Float16, run / 2> kept = {};
  for (int i = 0, count = 0; i < run; i++)
    if (dense[i] != 0) kept[count] = dense[i], indices |= i % 4 << 2 * count++;
  return kept;
}

KERNEL smfmac(const float* a, const float* b, float* c) {
  int indices = 0;
  auto x = compress<8>(rowOf<_Float16, 16, 8>(a), indices);
  store<16>(c, __builtin_amdgcn_smfmac_f32_16x16x32_f16(x, columnOf<_Float16, 16, 8>(b), {}, indices << 16, 0, 2));
}

KERNEL smfmac_wide(const float* a, const float* b, float* c) {
#ifdef __gfx950__
  int indices = 0;
  auto x = compress<16>(rowOf<_Float16, 32, 16>(a), indices);
  auto y = __builtin_shufflevector(columnOf<_Float16, 32, 8>(b), columnOf<_Float16, 32, 8>(b, 16),
                                   0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  store<32>(c, __builtin_amdgcn_smfmac_f32_32x32x32_f16(x, y, {}, indices << 16, 0, 1));
#endif
}

struct Totals {
  long sum, least;
  unsigned long greatest;
  double wideSum, wideGreatest;
  int difference, smallest, all, any, parity, product;
  unsigned wrapped;
  float floatSum;
  Vector<_Float16, 2> halves;
  int padding;
};

DEVICE __attribute__((always_inline)) void accumulate(Totals* t, int x) {
  FETCH(add, &t->sum, long(x) << 20);
  FETCH(min, &t->least, long(x));
  FETCH(max, &t->greatest, (unsigned long)x);
  FETCH(add, &t->wideSum, double(x));
  FETCH(max, &t->wideGreatest, double(x));
  FETCH(sub, &t->difference, x);
  FETCH(min, &t->smallest, x);
  FETCH(and, &t->all, x | 0x55);
  FETCH(or, &t->any, x & 0xf0f);
  FETCH(xor, &t->parity, x);
  __builtin_amdgcn_atomic_inc32(&t->wrapped, 6, __ATOMIC_RELAXED, "agent");
  FETCH(add, &t->floatSum, float(x));
  __builtin_amdgcn_flat_atomic_fadd_v2f16(&t->halves, Vector<_Float16, 2>{1, _Float16(x & 1)});
  int seen = 0;
  while (!__scoped_atomic_compare_exchange_n(&t->product, &seen, unsigned(seen) * (x | 1), false, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)) {
  }
}

KERNEL global_atomics(const int* in, Totals* out) { accumulate(out, in[GROUP * 64 + THREAD]); }

KERNEL lds_atomics(const int* in, Totals* out) {
  SHARED Totals local;
  if (THREAD == 0) local = *out;
  sync();
  accumulate(&local, in[THREAD]);
  sync();
  if (THREAD == 0) *out = local;
}

// Lanes of one flat instruction go to LDS and to device memory.
KERNEL flat_atomics(const int* in, Totals* out) {
  SHARED Totals local;
  if (THREAD == 0) local = out[1];
  sync();
  accumulate(THREAD % 2 ? &local : out, in[THREAD / 2]);
  sync();
  if (THREAD == 0) out[1] = local;
}

// Each row of the output is one way of moving 64 values between lanes.
KERNEL lanes(const int* in, int* out) {
  SHARED int tile[256], counter;
  int l = THREAD, x = in[l];
  out[l] = __builtin_amdgcn_ds_bpermute(4 * (63 - l), x);
  out[64 + l] = __builtin_amdgcn_ds_permute(4 * (l + 3), x);
  out[128 + l] = __builtin_amdgcn_ds_swizzle(x, 0x141f);

  auto resource = __builtin_amdgcn_make_buffer_rsrc((void*)in, 0, 160, 0x20000);
  out[192 + l] = __builtin_amdgcn_raw_buffer_load_b128(resource, 4 * l, 0, 0)[3];
  __builtin_amdgcn_raw_ptr_buffer_load_lds(resource, IN_LDS(void, tile + 64), 4, 4 * l, 0, 0, 0);
  __builtin_amdgcn_global_load_lds((void*)(in + (l ^ 1)), IN_LDS(void, tile + 128), 4, 0, 0);
  counter = 100;
  __builtin_amdgcn_s_waitcnt(0);
  sync();
  out[256 + l] = tile[64 + (l ^ 8)];
  out[320 + l] = tile[128 + (l ^ 8)];
  if (l % 4 == 0) __builtin_amdgcn_ds_append(IN_LDS(int, &counter));
  sync();
  out[384 + l] = counter;

  volatile int spilled[8];
  for (int i = 0; i < 8; i++) spilled[i] = x + i;
  out[448 + l] = spilled[l % 8];
}

// Each workgroup waits for the total of the one before it, or after it if step is negative.
KERNEL relay(int* totals, int* ready, int groups, int step) {
  int from = GROUP - step, total = 0;
  if (from >= 0 && from < groups) {
    while (!__scoped_atomic_load_n(&ready[from], __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE)) __builtin_amdgcn_s_sleep(2);
    total = totals[from * 64 + THREAD];
  }
  totals[GROUP * 64 + THREAD] = total + THREAD;
  __scoped_atomic_store_n(&ready[GROUP], 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

// All workgroups meet, then each reads what all the others wrote.
KERNEL meet(int* values, int* arrived, int groups, int* sums) {
  if (THREAD == 0) {
    values[GROUP] = GROUP + 1;
    __scoped_atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    while (__scoped_atomic_load_n(arrived, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) < groups) {
    }
  }
  sync();
  for (int i = THREAD; i < groups; i += 128) FETCH(add, &sums[GROUP], values[i]);
}

// A spin lock guards a plain read and write.
KERNEL lock(int* count, int* held) {
  if (THREAD != 0) return;
  while (__scoped_atomic_exchange_n(held, 1, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE)) {
  }
  *count += GROUP;
  __scoped_atomic_store_n(held, 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}
