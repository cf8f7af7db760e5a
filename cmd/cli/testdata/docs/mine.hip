// Stands for a reader's own program. It uses what only HIP's headers, clang's wrappers and the device libraries provide.
#include <hip/hip_runtime.h>

#include <complex>
#include <cstdio>

__global__ void lengths(float* out) {
  out[threadIdx.x] = std::abs(std::complex<float>(3, max(4, (int)threadIdx.x))) * cosf(out[threadIdx.x]);
  __syncthreads();
}

int main() {
  float *out, first = 0;
  if (hipMalloc(&out, 256) || hipMemset(out, 0, 256)) return 1;
  lengths<<<1, 64>>>(out);
  if (hipMemcpy(&first, out, sizeof first, hipMemcpyDeviceToHost)) return 1;
  printf("The first length is %.1f\n", first);
}
