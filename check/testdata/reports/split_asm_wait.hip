// Two loads in inline assembly. The bad kernel waits in the second statement only, so the compiler believes that the
// first result is ready at once, and uses it.
#include "prelude.h"

using Quad = VECTOR(unsigned, 4);

KERNEL split_asm_wait(const Quad* in, Quad* out) {
  const Quad* pair = in + 2 * THREAD_X;
  Quad first, second;
#ifdef BAD
  asm volatile("global_load_dwordx4 %0, %1, off" : "=v"(first) : "v"(pair));
  first += 1;
  asm volatile("global_load_dwordx4 %0, %2, off offset:16\n s_waitcnt vmcnt(0)"
               : "=v"(second), "+v"(first)
               : "v"(pair));
#else
  asm volatile("global_load_dwordx4 %0, %2, off\n global_load_dwordx4 %1, %2, off offset:16\n s_waitcnt vmcnt(0)"
               : "=&v"(first), "=&v"(second)
               : "v"(pair));
  first += 1;
#endif
  out[THREAD_X] = first * second;
}
