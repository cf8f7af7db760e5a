// Kernels that need the runtime: malloc, a deep stack and a barrier across the grid.
#include "expect.h"

extern "C" __device__ void __ockl_grid_sync();

__device__ int* blocks[8];
__global__ void allocate() {
  blocks[threadIdx.x] = static_cast<int*>(malloc(threadIdx.x ? 16 : 100000));
  blocks[threadIdx.x][3] = 7 * threadIdx.x;
}
__global__ void release(int* out) {
  out[threadIdx.x] = blocks[threadIdx.x][3];
  free(blocks[threadIdx.x]);
}

__device__ __noinline__ int sum_to(int n) {
  volatile int kept = n;
  return n ? sum_to(n - 1) + kept : 0;
}
__global__ void recurse(int* out, int n) { *out = sum_to(n); }

__global__ void mirror(int* data) {
  int i = blockIdx.x * 64 + threadIdx.x;
  data[i] = i;
  __ockl_grid_sync();
  data[256 + i] = data[255 - i];
}

int main() {
  int* out = upload(std::vector<int>(512));
  allocate<<<1, 8>>>();
  release<<<1, 8>>>(out);
  EXPECT(download(out, 8) == std::vector<int>({0, 7, 14, 21, 28, 35, 42, 49}));

  size_t stack = 0;
  OK(hipDeviceSetLimit(hipLimitStackSize, 32768));
  OK(hipDeviceGetLimit(&stack, hipLimitStackSize));
  recurse<<<1, 1>>>(out, 500);
  EXPECT(stack == 32768 && download(out, 1)[0] == 125250);

  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  EXPECT(properties.cooperativeLaunch);
  void* args[] = {&out};
  EXPECT(hipLaunchCooperativeKernel(mirror, 100000, 64, args, 0, 0) == hipErrorCooperativeLaunchTooLarge);
  OK(hipLaunchCooperativeKernel(mirror, 4, 64, args, 0, 0));
  std::vector<int> got = download(out, 512);
  for (int i = 0; i < 256; i++) EXPECT(got[256 + i] == 255 - i);
  puts("passed");
}
