// Kernels as application programmers write them, to measure the untimed executor. Each takes blocks of 256 threads,
// reads floats between -1 and 1, and writes at most one for each thread.
#define KERNEL(name) extern "C" __attribute__((global)) void name(const float* in, float* out, int n)
#define SHARED __attribute__((shared))
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GLOBAL int(GROUP * 256 + THREAD)
#define BARRIER()                                          \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), \
      __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

// The shortest waves.
KERNEL(copy) {
  if (GLOBAL < n) out[GLOBAL] = in[GLOBAL];
}

// Five points of a grid that is 1,024 wide.
KERNEL(stencil) {
  int i = GLOBAL, x = i % 1024;
  if (x > 0 && x < 1023 && i >= 1024 && i < n - 1024)
    out[i] = in[i] + 0.2f * (in[i - 1] + in[i + 1] + in[i - 1024] + in[i + 1024] - 4 * in[i]);
}

// A loop in f64 that the lanes leave at different times.
KERNEL(mandelbrot) {
  double cx = in[GLOBAL] * 1.5 - 0.5, cy = double(GLOBAL) / n, x = 0, y = 0;
  int trips = 0;
  for (; trips < 40 && x * x + y * y < 4; trips++) {
    double next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  out[GLOBAL] = trips;
}

// Integer arithmetic with divergent branches, and reads that are scattered over 256 KiB.
KERNEL(lookup) {
  unsigned state = GLOBAL * 2654435761u;
  float sum = 0;
  for (int i = 0; i < n % 7 + 12; i++) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    if (state % 3 == 0)
      sum += in[state % 65521];
    else
      state += __builtin_popcount(state) * i;
  }
  out[GLOBAL] = sum;
}

// Divisions, roots and exponentials of f32, on values that all lanes read alike.
KERNEL(forces) {
  float x = in[GLOBAL], sum = 0;
  for (int i = 0; i < n % 7 + 16; i++) {
    float d = x - in[i], r = __builtin_sqrtf(d * d + 0.01f);
    sum += __builtin_amdgcn_exp2f(-r) * d / r + __builtin_amdgcn_logf(r);
  }
  out[GLOBAL] = sum;
}

// A tree of sums in LDS.
KERNEL(reduction) {
  SHARED float sums[256];
  sums[THREAD] = in[GLOBAL];
  for (unsigned half = 128; half > 0; half /= 2) {
    BARRIER();
    if (THREAD < half) sums[THREAD] += sums[THREAD + half];
  }
  if (THREAD == 0) out[GROUP] = sums[0];
}

// A product of matrices that are 256 wide, in tiles of 16 by 16 that pass through LDS.
KERNEL(tiled) {
  SHARED float a[16][16], b[16][16];
  int x = THREAD % 16, y = THREAD / 16, row = GROUP / 16 * 16 + y, column = GROUP % 16 * 16 + x;
  float sum = 0;
#pragma nounroll
  for (int k = 0; k < 256; k += 16) {
    a[y][x] = in[row * 256 + k + x], b[y][x] = in[(k + y) * 256 + column];
    BARRIER();
    for (int i = 0; i < 16; i++) sum += a[y][i] * b[i][x];
    BARRIER();
  }
  out[row * 256 + column] = sum;
}
