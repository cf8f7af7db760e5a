// Addresses in the styles that could raise a false alarm. With -DFAULT, each line that ends in a kind is wrong.
#include "prelude.h"

#ifdef FAULT
#define EITHER(right, wrong) wrong
#else
#define EITHER(right, wrong) right
#endif
#define T THREAD_X

__device__ int low[48], high[48], first[16], second[16], rows[2][16], after_rows[16];

// The compiler folds the 48 into the address of high, which then is that of low.
KERNEL folded_offset(int* out) {
  long t = T;
  if (t < 48) low[t] = 1;
  else high[t - 48] = 2;
}

KERNEL from_the_end(int* out) { out[T] = low[47 - T % 48] + *(low + 48 - (T % 48 + 1)); }

KERNEL one_lane_too_far(int* out, int n) {
  second[T % 16] = 1;
  if (T == 0) first[n - EITHER(1, 0)] = 2;  // out-of-bounds
}

KERNEL one_row_too_far(int* out, int n) {
  after_rows[T % 16] = 1;
#pragma nounroll
  for (int row = 0; row < n / 8 + EITHER(0, 1); row++) rows[row][T % 16] = row;  // out-of-bounds
}

KERNEL either_buffer(int* a, int* b, long words) {
  int* chosen = T & 1 ? a : b;
  chosen[T + EITHER(0, (T == 1) * words)] = T;  // out-of-bounds
}

KERNEL distance_between_buffers(int* a, int* b, long words) {
  long distance = b - a;
  asm volatile("" : "+v"(distance));
  a[distance + T] = T;
}

KERNEL table_of_pointers(int* a, int* b, long words) {
  __shared__ int* table[2];
  if (T < 2) table[T] = T ? b : a;
  SYNC();
  table[T / 32][T + EITHER(0, (T < 32) * words)] = T;  // out-of-bounds
}

KERNEL wrapped_element_index(char* big, int* out, unsigned stride) {
  EITHER(unsigned long, unsigned) index = T / 8;
  out[T] = big[index * stride + T];  // out-of-bounds
}

KERNEL wrapped_in_a_loop(char* big, int* out, unsigned stride) {
  EITHER(unsigned long, unsigned) offset = 0;
  int sum = 0;
#pragma nounroll
  for (unsigned row = 0; row < stride >> 27; row++, offset += stride) sum += big[offset + T];  // out-of-bounds
  out[T] = sum;
}

KERNEL hashed_index(char* big, int* out, unsigned stride) {
  out[T] = big[T * 2654435761u % stride] + big[(T + 77) * stride >> 1] + big[(T / 8 + 1ul) * stride - stride];
}

KERNEL adds_to_output(int* in, int* sums, int keep) {
  sums[T] = (keep == EITHER(1, 0) ? sums[T] : 0) + in[T];  // uninitialized
}

KERNEL atomic_on_output(int* in, int* sums, int keep) {
  if (T < EITHER(64, 63)) sums[T] = 0;
  SYNC();
  ATOMIC_ADD(&sums[63 - T], in[T]);  // uninitialized
}
