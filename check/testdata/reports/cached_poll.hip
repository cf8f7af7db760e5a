// Workgroup 0 waits for a number from workgroup 1. The bad kernel polls at workgroup scope: that load may hit in L1,
// which nothing invalidates, so on a GPU it can spin for ever.
#include "prelude.h"

KERNEL cached_poll(int* answer, int* out) {
  if (GROUP_X == 1) {
    for (int i = 0; i < 16; i++) PAUSE();
    if (THREAD_X == 0) ATOMIC_STORE(answer, 42);
    return;
  }
  int seen;
#ifdef BAD
  while (!(seen = __scoped_atomic_load_n(answer, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP))) PAUSE();
#else
  while (!(seen = ATOMIC_LOAD(answer))) PAUSE();
#endif
  out[THREAD_X] = seen + THREAD_X;
}
