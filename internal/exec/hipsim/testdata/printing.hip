// Prints the same lines from the host and from a kernel, and then fails an assertion.
#include <cassert>

#include "expect.h"

__host__ __device__ void lines(int n, double x, const char* word) {
  printf("%d|%5d|%-5d|%05d|%+d|% d|%.3d|%u|%hhd|%hu|%lld|%zu\n", -n, n, n, -n, n, n, n, -n, 200 + n, -n, -(1ll << 40), size_t(n) << 33);
  printf("%x|%#X|%#o|%#010x|%.0d|%c|%%|%p|%*d|%-*.*f|\n", -n, 171 * n, n, n, n - 7, 'a' + n, (void*)(size_t)n, -4, n, 9, 2, x);
  printf("%f|%e|%g|%G|%g|%g|%#g|%.0f|%+08.2f|%a|%5f|%F\n", x, x, x, x * 1e-9, x * 1e6, x * 1e4, x, x, x, x, x / (n - 7), -x / (n - 7));
  printf("%s|%10s|%-10s|%.3s|%s|%d\n", word, word, word, word, "", printf("a line of more than the fifty-six bytes that one packet holds\n"));
}

__global__ void speak(int n, double x) { lines(n, x, "exactly8"); }
__global__ void count() { printf("thread %d\n", blockIdx.x * 70 + threadIdx.x); }
__global__ void insist(int n) { assert(threadIdx.x != n); }

int main() {
  volatile int n = 7;
  lines(n, 12.625, "exactly8");
  puts("==");
  speak<<<1, 1>>>(n, 12.625);
  OK(hipDeviceSynchronize());
  puts("==");
  count<<<9, 70>>>();
  OK(hipDeviceSynchronize());
  puts("==");
  fflush(stdout);
  insist<<<1, 64>>>(n);
  puts(hipGetErrorName(hipDeviceSynchronize()));
}
