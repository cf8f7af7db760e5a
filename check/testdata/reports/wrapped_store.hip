// Each workgroup labels a row of 1 GiB. The bad kernel's byte offset wraps at 4 GiB, so its last rows land on its
// first: inside the buffer, and on top of other workgroups' stores.
#include "prelude.h"

KERNEL wrapped_store(char* matrix, unsigned row_bytes) {
#ifdef BAD
  unsigned start = GROUP_X * row_bytes;
#else
  unsigned long start = static_cast<unsigned long>(GROUP_X) * row_bytes;
#endif
  reinterpret_cast<int*>(matrix + start)[THREAD_X] = GLOBAL_X;
}
