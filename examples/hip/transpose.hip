// Transposes an n by n matrix through LDS, in 32 by 32 tiles.
// It uses compiler builtins instead of HIP's headers, so clang alone compiles it.
// Launch it with blocks of 32 by 8 threads, one for each tile.

#ifndef __global__
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#endif

// Without padding, a column of the tile lies in one LDS bank. Compile with -DPAD=1 to spread it.
#ifndef PAD
#define PAD 0
#endif

constexpr int TILE = 32, ROWS = 8;

extern "C" __global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float tile[TILE][TILE + PAD];
  const int x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  const int left = __builtin_amdgcn_workgroup_id_x() * TILE, top = __builtin_amdgcn_workgroup_id_y() * TILE;

  for (int i = 0; i < TILE; i += ROWS) tile[y + i][x] = in[(top + y + i) * n + left + x];

  // This is __syncthreads().
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");

  for (int i = 0; i < TILE; i += ROWS) out[(left + y + i) * n + top + x] = tile[x][y + i];
}
