// Each workgroup writes the end of its expert's block of 8 MiB, and the grid has one workgroup of padding. The bad
// kernel writes a block for that one too, far past the end of the buffer, where the next allocation may lie.
#include "prelude.h"

KERNEL next_buffer(int* blocks, const int* weights, int experts, long block_words) {
  int expert = GROUP_X;
#ifndef BAD
  if (expert >= experts) return;
#endif
  blocks[(expert + 1) * block_words - 64 + THREAD_X] = weights[THREAD_X] + expert;
}
