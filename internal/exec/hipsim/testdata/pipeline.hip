// Several kernels in a row, the device's properties, and every kind of copy.
#include "expect.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void squash(int n, float* y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = 1 / (1 + expf(-y[i]));
}

__global__ void histogram(int n, const float* y, int* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&bins[int(y[i] * 8) & 7], 1);
}

__global__ void coordinates(char* base, size_t pitch) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  reinterpret_cast<int*>(base + y * pitch)[x] += 100 * y + x;
}

static void device() {
  int count, cus;
  hipDeviceProp_t p;
  OK(hipGetDeviceCount(&count));
  OK(hipGetDeviceProperties(&p, 0));
  OK(hipDeviceGetAttribute(&cus, hipDeviceAttributeMultiprocessorCount, 0));
  EXPECT(count == 1 && cus == 304 && p.multiProcessorCount == 304 && p.warpSize == 64 && p.sharedMemPerBlock == 65536);
  EXPECT(strstr(p.name, "simulated") && !strncmp(p.gcnArchName, "gfx942:", 7) && p.memoryClockRate == 1300000);
  EXPECT(p.concurrentKernels && p.asyncEngineCount == 2 && p.arch.hasDoubles && p.arch.has3dGrid && !p.arch.hasDynamicParallelism);
  EXPECT(hipSetDevice(1) == hipErrorInvalidDevice && hipPeekAtLastError() == hipErrorInvalidDevice);
  EXPECT(!strcmp(hipGetErrorName(hipGetLastError()), "hipErrorInvalidDevice") && hipGetLastError() == hipSuccess);
}

static void pitched() {
  char* base;
  size_t pitch;
  int host[12][24];
  OK(hipMallocPitch((void**)&base, &pitch, sizeof host[0], 12));
  OK(hipMemset2D(base, pitch, 1, sizeof host[0], 12));
  coordinates<<<dim3(3, 3), dim3(8, 4)>>>(base, pitch);
  OK(hipMemcpy2D(host, sizeof host[0], base, pitch, sizeof host[0], 12, hipMemcpyDeviceToHost));
  for (int y = 0; y < 12; y++)
    for (int x = 0; x < 24; x++) EXPECT(host[y][x] == 0x01010101 + 100 * y + x);
}

int main() {
  device();
  pitched();
  const int n = 300000, blocks = (n + 255) / 256;
  std::vector<float> x(n);
  for (int i = 0; i < n; i++) x[i] = (i % 101 - 50) / 25.0f;
  float *dx = upload(x), *dy, *copy;
  int* bins = upload(std::vector<int>(8, 77));
  OK(hipMalloc(&dy, n * sizeof(float)));
  OK(hipMalloc(&copy, n * sizeof(float)));
  OK(hipMemsetD32(dy, 0x3f000000, n));  // 0.5
  OK(hipMemset(bins, 0, 8 * sizeof(int)));
  saxpy<<<blocks, 256>>>(n, 2, dx, dy);
  hipLaunchKernelGGL(squash, dim3(40), dim3(192), 0, 0, n, dy);
  OK(hipMemcpy(copy, dy, n * sizeof(float), hipMemcpyDeviceToDevice));
  histogram<<<20, 256>>>(5000, copy, bins);
  OK(hipGetLastError());
  std::vector<float> y = download(copy, n);
  std::vector<int> want(8);
  for (int i = 0; i < n; i++) EXPECT(fabs(y[i] - 1 / (1 + exp(-(2.0 * x[i] + 0.5)))) < 1e-6);
  for (int i = 0; i < 5000; i++) want[int(y[i] * 8) & 7]++;
  EXPECT(download(bins, 8) == want);

  EXPECT(hipMemcpy(y.data(), dy + 1, n * sizeof(float), hipMemcpyDeviceToHost) == hipErrorInvalidValue);
  OK(hipFree(dy));
  EXPECT(hipFree(dy) == hipErrorInvalidValue && hipMemset(dy, 0, 4) == hipErrorInvalidValue);
  EXPECT(hipMalloc(&dy, size_t(1) << 50) == hipErrorOutOfMemory);
  puts("passed");
}
