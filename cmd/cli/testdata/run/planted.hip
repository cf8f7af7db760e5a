// C = A * transpose(B), with three planted faults that -DFIXED mends.
// A workgroup of 256 threads computes 128 rows and 256 columns; each thread owns a column.
#include "../../../../internal/dev/conformance/testdata/prelude.h"

constexpr int ROWS = 128, COLS = 256, STEP = 32;

#ifdef FIXED
constexpr int PAD = 1, MAX_THREADS = 256;
#else
// Unpadded rows share their banks, and room for 1024 threads leaves each only 128 registers.
constexpr int PAD = 0, MAX_THREADS = 1024;
#endif

KERNEL __attribute__((amdgpu_flat_work_group_size(1, MAX_THREADS)))
gemm(const float* A, const float* B, float* C, int n, int depth) {
  __shared__ float a[STEP][ROWS + 4], b[COLS][STEP + PAD];
  const int t = THREAD_X, row = GROUP_Y * ROWS, col = GROUP_X * COLS;
  float sum[ROWS] = {};
  for (int k0 = 0; k0 < depth; k0 += STEP) {
    // A is stored with k as its row.
    for (int i = t; i < ROWS * STEP; i += COLS) a[i / ROWS][i % ROWS] = A[(k0 + i / ROWS) * n + row + i % ROWS];
#pragma unroll 1
    for (int j = 0; j < STEP; j++) {
#ifdef FIXED
      const int r = j * (COLS / STEP) + t / STEP, k = t % STEP;
#else
      const int r = t, k = j;
#endif
      b[r][k] = B[(col + r) * depth + k0 + k];  // planted: uncoalesced stride
    }
    SYNC();
#pragma unroll 1
    for (int k = 0; k < STEP; k++) {
      const float mine = b[t][k];  // planted: bank-conflict
#pragma unroll
      for (int i = 0; i < ROWS; i++) sum[i] += a[k][i] * mine;  // planted: spill
    }
    SYNC();
  }
#pragma unroll
  for (int i = 0; i < ROWS; i++) C[(row + i) * n + col + t] = sum[i];
}
