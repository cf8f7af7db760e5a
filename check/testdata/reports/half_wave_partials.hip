// A workgroup's sum from one partial sum for each wave. The bad kernel reads as many as there would be with 32 lanes.
#include "prelude.h"

KERNEL half_wave_partials(const unsigned* in, unsigned* out) {
  __shared__ unsigned partials[32];
  unsigned sum = in[THREAD_X];
  for (int step = 32; step > 0; step /= 2) sum += SHUFFLE(sum, LANE ^ step);
  if (LANE == 0) partials[THREAD_X / 64] = sum;
  SYNC();
#ifdef BAD
  int waves = GROUP_SIZE_X / 32;
#else
  int waves = GROUP_SIZE_X / 64;
#endif
  if (THREAD_X != 0) return;
  unsigned total = 0;
  for (int wave = 0; wave < waves; wave++) total += partials[wave];
  *out = total;
}
