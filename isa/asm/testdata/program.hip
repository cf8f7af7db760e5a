// Calls, device variables, constants, function pointers, LDS, scratch and templates: all that makes a compiler print directives.
#define KERNEL __attribute__((global))
#define DEVICE __attribute__((device))
#define CALLED __attribute__((device, noinline))

__attribute__((constant)) float weights[4] = {0.5f, 1.5f, -2.25f, 1e10f};
DEVICE int counter;
DEVICE double history[300];
DEVICE char greeting[] = "a; \"quoted\" // string\n";
DEVICE int *where = &counter;
static DEVICE const short squares[] = {0, 1, 4, 9, 16, 25, 36, 49, -64};

CALLED float twice(float x) { return 2 * x + weights[2]; }
CALLED float halve(float x) { return x / weights[1]; }
CALLED int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
DEVICE float (*steps[2])(float) = {twice, halve};

extern "C" KERNEL void calls(float *out, int n) {
  int i = __builtin_amdgcn_workitem_id_x();
  out[i] = steps[n & 1](out[i]) + twice(i) + fibonacci(n) + squares[i & 7] + greeting[i];
  __atomic_fetch_add(where, 1, __ATOMIC_RELAXED);
  history[i] = history[n] / i;
}

template <typename T, int N> KERNEL void reverse(T *y, const T *x, short n) {
  __attribute__((shared)) T tile[N];
  T own[40];
  int i = __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_x();
  for (int j = 0; j < n; j++) own[j] = x[i + j] * (T)3.3;
  tile[i] = own[i % 40];
  __builtin_amdgcn_s_barrier();
  y[i] = tile[N - 1 - i];
}
template KERNEL void reverse<_Float16, 256>(_Float16 *, const _Float16 *, short);
template KERNEL void reverse<unsigned char, 64>(unsigned char *, const unsigned char *, short);

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));
extern "C" KERNEL __attribute__((amdgpu_flat_work_group_size(64, 64))) void product(float4 *c, half4 *a) {
  int i = __builtin_amdgcn_workitem_id_x();
  float4 sum = __builtin_amdgcn_mfma_f32_16x16x16f16(a[i], a[i + 64], c[i], 0, 0, 0);
  sum.x += __builtin_amdgcn_mov_dpp(i, 0x111, 15, 15, true) + __builtin_amdgcn_ds_swizzle(i, 0x41f);
  c[i] = sum;
}
