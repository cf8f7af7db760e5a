// Kernels whose workgroups, waves or trips differ, to compare extrapolated runs with exact ones. All take blocks of 256 threads.
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GLOBAL (GROUP * 256 + THREAD)

// Each wave multiplies one row of a sparse matrix by a vector.
KERNEL sparse_rows(const int* starts, const int* columns, const float* values, const float* x, float* y) {
  int row = GLOBAL / 64;
  float sum = 0;
  for (int i = starts[row] + THREAD % 64; i < starts[row + 1]; i += 64) sum += values[i] * x[columns[i]];
  y[GLOBAL] = sum;
}

// Each workgroup sums the rows of one sequence of a ragged batch.
KERNEL ragged_sum(const int* starts, const float* rows, float* sums) {
  float sum = 0;
  for (long row = starts[GROUP]; row < starts[GROUP + 1]; row++) sum += __builtin_amdgcn_exp2f(rows[row * 256 + THREAD]);
  sums[GLOBAL] = sum;
}

// Each workgroup adds up 32 rows of an embedding table.
KERNEL embedding_bag(const int* indices, const float* table, float* out) {
  float sum = 0;
  for (int i = 0; i < 32; i++) sum += table[(long)indices[GROUP * 32 + i] * 256 + THREAD];
  out[GLOBAL] = sum;
}

// Each workgroup takes one row of a lower triangular matrix.
KERNEL triangular(const float* matrix, const float* x, float* y, int n) {
  float sum = 0;
  for (int i = THREAD; i <= (int)GROUP; i += 256) sum += matrix[(long)GROUP * n + i] * x[i];
  y[GLOBAL] = sum;
}

// Each thread iterates one point of a square image until it escapes.
KERNEL mandelbrot(int* out, int width, int limit) {
  float cx = 3.0f * (GLOBAL % width) / width - 2, cy = 3.0f * (GLOBAL / width) / width - 1.5f, x = 0, y = 0;
  int i = 0;
  for (; i < limit && x * x + y * y < 4; i++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  out[GLOBAL] = i;
}

// Workgroups whose block is masked out end at once.
KERNEL masked_blocks(const int* mask, const float* in, float* out) {
  if (!mask[GROUP]) return;
  float value = in[GLOBAL];
#pragma nounroll
  for (int i = 0; i < 100; i++) value = __builtin_amdgcn_exp2f(value) * 0.25f + value * 0.5f;
  out[GLOBAL] = value;
}

// The workgroups in a range all count into one bin.
KERNEL skewed_histogram(const unsigned* keys, unsigned* bins, unsigned from, unsigned to) {
  unsigned key = keys[GLOBAL];
#pragma nounroll
  for (int i = 0; i < 40; i++) key = key * 1664525 + 1013904223;
  if (THREAD % 16 == 0) __atomic_fetch_add(&bins[GROUP >= from && GROUP < to ? 0 : GLOBAL / 16 % 65536], key, __ATOMIC_RELAXED);
}

// Each stage of a butterfly doubles the stride in LDS, and with it the bank conflicts.
KERNEL butterfly(float* out, int trips) {
  SHARED volatile float data[8192];
  float sum = 0;
  for (int stage = 0; stage < 6; stage++)
#pragma nounroll
    for (int i = 0; i < trips; i++) sum += data[((THREAD << stage) + i) % 8192];
  out[GLOBAL] = sum;
}

// Persistent workgroups sweep a working set that grows by steps, until it leaves L1 and then L2.
KERNEL growing_set(const float* in, float* out, int trips) {
  float sum = 0;
  for (int stage = 0; stage < 4; stage++)
#pragma nounroll
    for (int i = 0; i < trips; i++) sum += in[((long)GROUP << 18) + (i * 256 + THREAD) % (512 << 3 * stage)];
  out[GLOBAL] = sum;
}

// A five-point stencil, in which all work is alike.
KERNEL stencil(const float* in, float* out, int width) {
  long i = GLOBAL + width;
  out[i] = in[i - width] + in[i + width] + in[i - 1] + in[i + 1] - 4 * in[i];
}

// Each thread sums the pull of all bodies, in which all trips are alike.
KERNEL bodies(const float* places, float* out, int count) {
  float own = places[GLOBAL], sum = 0;
  for (int i = 0; i < count; i++) sum += __builtin_amdgcn_rsqf((places[i] - own) * (places[i] - own) + 0.01f);
  out[GLOBAL] = sum;
}
