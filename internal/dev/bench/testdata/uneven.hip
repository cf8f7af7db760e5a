// Kernels whose workgroups, waves or trips differ, to compare extrapolated runs with exact ones. All take blocks of 256 threads.
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GLOBAL (GROUP * 256 + THREAD)

// Each workgroup adds up 32 rows of an embedding table.
KERNEL embedding_bag(const int* indices, const float* table, float* out) {
  float sum = 0;
  for (int i = 0; i < 32; i++) sum += table[(long)indices[GROUP * 32 + i] * 256 + THREAD];
  out[GLOBAL] = sum;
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

// Each wave visits the neighbours of one vertex, and adds to each. A few vertices have most of the edges.
KERNEL push_ranks(const int* starts, const int* neighbours, unsigned* ranks) {
  int vertex = GLOBAL / 64;
  for (int i = starts[vertex] + THREAD % 64; i < starts[vertex + 1]; i += 64)
    if (i % 8 == 0) __atomic_fetch_add(&ranks[neighbours[i]], 1, __ATOMIC_RELAXED);
}

// The workgroups in a range store whole rows, which the others only read.
KERNEL partial_update(float* rows, float* sums, unsigned from, unsigned to) {
  float sum = 0;
  for (int i = 0; i < 8; i++) {
    float* at = &rows[((long)GROUP * 8 + i) * 256 + THREAD];
    sum += *at;
#pragma nounroll
    for (int j = 0; j < 8; j++) sum = sum * 0.5f + 1;
    if (GROUP >= from && GROUP < to) *at = sum;
  }
  sums[GLOBAL] = sum;
}

// Every so many workgroups, one does many times the work.
KERNEL periodic(float* out, unsigned period, int times) {
  float value = THREAD;
#pragma nounroll
  for (int i = 0; i < (GROUP % period == 0 ? 60 * times : 60); i++) value = __builtin_amdgcn_sqrtf(value + 2);
  out[GLOBAL] = value;
}

// Each thread looks a key up in a sorted table.
KERNEL binary_search(const int* keys, const int* table, int* found, int size) {
  int key = keys[GLOBAL / 16], low = 0;
  for (int step = size / 2; step > 0; step /= 2) low += table[low + step] <= key ? step : 0;
  found[GLOBAL] = low;
}

// Each workgroup applies a filter whose taps, which scalar loads fetch, lie between two entries of a table.
KERNEL ragged_filter(const int* __restrict starts, const float* __restrict taps, float* __restrict out) {
  float sum = THREAD;
#pragma nounroll
  for (int i = starts[GROUP]; i < starts[GROUP + 1]; i++) sum = sum * taps[i] + 1;
  out[GLOBAL] = sum;
}

// Each workgroup streams its own weights past a vector that all of them share.
KERNEL streamed_product(const float* weights, const float* x, float* out, int rows) {
  float sum = 0;
  for (int i = 0; i < rows; i++) sum += __builtin_nontemporal_load(&weights[((long)GROUP * rows + i) * 256 + THREAD]) * x[i * 256 + THREAD];
  out[GLOBAL] = sum;
}
