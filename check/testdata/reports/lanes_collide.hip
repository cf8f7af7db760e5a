// Each wave reverses its values through LDS. The bad kernel numbers lanes modulo 32, so in one instruction two lanes
// store different values to the same address.
#include "prelude.h"

KERNEL lanes_collide(const unsigned* in, unsigned* out) {
  __shared__ unsigned stage[2][64];
#ifdef BAD
  constexpr int kLanes = 32;
#else
  constexpr int kLanes = 64;
#endif
  int wave = THREAD_X / 64, lane = THREAD_X % kLanes;
  stage[wave][lane] = in[THREAD_X];
  SYNC();
  out[THREAD_X] = stage[wave][kLanes - 1 - lane];
}
