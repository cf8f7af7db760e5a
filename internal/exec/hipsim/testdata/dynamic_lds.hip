// Dynamic LDS beside static LDS, and the queries that size a launch.
#include "expect.h"

__global__ void reverse_and_sum(const int* in, int* out, int* sums, int per_block) {
  extern __shared__ int staged[];
  __shared__ int partial[4];
  int sum = 0, first = blockIdx.x * per_block;
  for (int i = threadIdx.x; i < per_block; i += blockDim.x) sum += staged[i] = in[first + i];
  for (int distance = 32; distance > 0; distance /= 2) sum += __shfl_xor(sum, distance);
  if (threadIdx.x % 64 == 0) partial[threadIdx.x / 64] = sum;
  __syncthreads();
  for (int i = threadIdx.x; i < per_block; i += blockDim.x) out[first + i] = staged[per_block - 1 - i];
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0] + partial[1] + partial[2] + partial[3];
}

int main() {
  const int blocks = 6;
  for (int per_block : {300, 20000}) {  // The second needs the 160 KiB of gfx950.
    std::vector<int> in(blocks * per_block);
    for (size_t i = 0; i < in.size(); i++) in[i] = i * 7 % 1000;
    int *device_in = upload(in), *out = upload(in), *sums = upload(std::vector<int>(blocks));
    reverse_and_sum<<<blocks, 256, per_block * sizeof(int)>>>(device_in, out, sums, per_block);
    OK(hipGetLastError());
    std::vector<int> reversed = download(out, in.size()), totals = download(sums, blocks);
    for (int i = 0; i < blocks * per_block; i++) {
      EXPECT(reversed[i] == in[i / per_block * per_block + per_block - 1 - i % per_block]);
      totals[i / per_block] -= in[i];
    }
    EXPECT(totals == std::vector<int>(blocks));
  }
  int resident, grid, block;
  hipFuncAttributes attributes;
  OK(hipFuncGetAttributes(&attributes, (const void*)reverse_and_sum));
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&resident, reverse_and_sum, 256, 50000));
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, reverse_and_sum, 0, 0));
  EXPECT(attributes.sharedSizeBytes == 16 && attributes.maxThreadsPerBlock == 1024 && resident == 3 && block == 1024 && grid == 512);
  reverse_and_sum<<<1, 256, 200000>>>(nullptr, nullptr, nullptr, 0);
  EXPECT(hipGetLastError() == hipErrorInvalidValue);
  puts("passed");
}
