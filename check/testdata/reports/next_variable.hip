// Two tables in device variables. The bad kernel writes one entry too many to the first, which lands in the second.
#include "prelude.h"

constexpr int kEntries = 48;

__device__ int squares[kEntries];
__device__ int cubes[kEntries];

KERNEL next_variable(int* out, int entries) {
  int t = THREAD_X;
  if (t < entries) cubes[t] = t * t * t;
  SYNC();
#ifdef BAD
  if (t <= entries) squares[t] = t * t;
#else
  if (t < entries) squares[t] = t * t;
#endif
  SYNC();
  if (t < entries) out[t] = squares[entries - 1 - t] + cubes[t];
}
