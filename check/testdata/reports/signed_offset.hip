// Each workgroup reads the start of a page of 1 GiB. The bad kernel's byte offset is negative from the third page on.
#include "prelude.h"

KERNEL signed_offset(const unsigned char* pages, unsigned* out, unsigned page_bytes) {
#ifdef BAD
  int start = int(GROUP_X * page_bytes);
#else
  long start = long(GROUP_X) * page_bytes;
#endif
  out[GLOBAL_X] = pages[start + THREAD_X];
}
