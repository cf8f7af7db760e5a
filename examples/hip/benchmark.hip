// An ordinary HIP program around the kernel of transpose.hip. It checks the result, and times 100 launches by the host's clock.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "transpose.hip"

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "%s\n", hipGetErrorString(status));
  exit(1);
}

int main() {
  const int n = 2048, launches = 100;
  std::vector<float> host(n * n);
  std::iota(host.begin(), host.end(), 0.0f);
  const size_t bytes = host.size() * sizeof(float);
  float *in, *out;
  check(hipMalloc(&in, bytes));
  check(hipMalloc(&out, bytes));
  check(hipMemcpy(in, host.data(), bytes, hipMemcpyHostToDevice));

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; i++) transpose<<<dim3(n / TILE, n / TILE), dim3(TILE, ROWS)>>>(in, out, n);
  check(hipDeviceSynchronize());
  const double us = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches;

  check(hipMemcpy(host.data(), out, bytes, hipMemcpyDeviceToHost));
  for (int i = 0; i < n * n; i++) {
    if (host[i] != i % n * n + i / n) return fprintf(stderr, "element %d is wrong\n", i), 1;
  }
  printf("The transpose is right, and takes %.1f us: %.0f GB/s\n", us, 2 * bytes / us / 1e3);
}
