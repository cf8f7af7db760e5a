// Ordinary kernels for the golden test. gfx942.s and gfx950.s are what clang-22 makes of them, without its comments:
//   clang-22 -x hip --offload-arch=gfx942 -nogpulib -nogpuinc --cuda-device-only -O3 -S -fno-verbose-asm kernels.hip -o gfx942.s
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())
#define GLOBAL (GROUP * int(__builtin_amdgcn_workgroup_size_x()) + THREAD)
#define ADD(pointer, value) __scoped_atomic_fetch_add(pointer, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define SYNC()                                           \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier();                          \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

KERNEL copy(const double* in, double* out, int stride) { out[GLOBAL] = in[GLOBAL * stride]; }

KERNEL gather(const unsigned* keys, const float* table, float* out, unsigned mask) { out[GLOBAL] = table[keys[GLOBAL] & mask]; }

// Waves of one workgroup loop for different times, and so free their registers one by one.
KERNEL uneven(const unsigned* trips, float* out) {
  float value = THREAD;
#pragma nounroll
  for (unsigned i = trips[GLOBAL / 64] % 61; i > 0; i--) value = value * 1.0001f + 0.5f;
  out[GLOBAL] = value;
}

KERNEL histogram(const unsigned char* data, unsigned* bins) {
  SHARED unsigned local[256];
  local[THREAD] = 0;
  SYNC();
  ADD(&local[data[GLOBAL]], 1u);
  SYNC();
  ADD(&bins[THREAD], local[THREAD]);
}

// The columns of the tile share a bank. Its size limits the workgroups on a CU.
KERNEL columns(const float* in, float* out) {
  SHARED float tile[5120];
  tile[THREAD * 32 % 5120] = in[GLOBAL];
  SYNC();
  out[GLOBAL] = tile[(THREAD + 1) * 32 % 5120];
}

// An array with a run-time index lives in scratch.
KERNEL stack(const unsigned* keys, unsigned* out) {
  volatile unsigned slots[40];
#pragma nounroll
  for (int i = 0; i < 40; i++) slots[i] = i * THREAD;
  out[GLOBAL] = slots[keys[GLOBAL] % 40];
}

KERNEL tickets(unsigned* next, unsigned* out) { out[ADD(next, 1u)] = GLOBAL; }
