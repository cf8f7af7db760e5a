// Device, constant and managed variables, managed memory, and pointers inside memory.
#include "expect.h"

__constant__ float weights[4];
__device__ int calls = 40;
__device__ int table[64];
__managed__ int shared_total = 5;

struct Node {
  Node* next;
  int value;
};

__global__ void blend(float* out) {
  out[threadIdx.x] = weights[threadIdx.x % 4] * threadIdx.x;
  table[threadIdx.x] += threadIdx.x;
  if (threadIdx.x == 0) calls++;
}

__global__ void walk(Node* node) {
  for (; node; node = node->next) shared_total += node->value++;
}

int main() {
  EXPECT(shared_total == 5);
  const float host_weights[] = {1, -2, 0.5f, 4};
  const int seven = 7;
  float* out;
  OK(hipMallocManaged(&out, 64 * sizeof(float)));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), host_weights, sizeof host_weights));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), &seven, sizeof seven, 10 * sizeof(int)));
  EXPECT(hipMemcpyToSymbol(HIP_SYMBOL(table), &seven, sizeof seven, sizeof table) == hipErrorInvalidValue);
  blend<<<1, 64>>>(out);
  blend<<<1, 64>>>(out);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 64; i++) EXPECT(out[i] == host_weights[i % 4] * i);

  int count;
  void* address;
  size_t size;
  OK(hipMemcpyFromSymbol(&count, HIP_SYMBOL(calls), sizeof count));
  OK(hipGetSymbolAddress(&address, HIP_SYMBOL(table)));
  OK(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
  std::vector<int> sums = download((int*)address, 64);
  EXPECT(count == 42 && size == 256 && sums[9] == 18 && sums[10] == 27);

  // The kernel learns of the pinned node only through the one in device memory.
  Node* pinned;
  hipPointerAttribute_t attributes;
  OK(hipHostMalloc(&pinned, sizeof *pinned));
  *pinned = {nullptr, 30};
  shared_total += 100;
  walk<<<1, 1>>>(upload(std::vector<Node>{{pinned, 2000}}));
  OK(hipDeviceSynchronize());
  EXPECT(shared_total == 2135 && pinned->value == 31);
  OK(hipPointerGetAttributes(&attributes, out + 1));
  EXPECT(attributes.type == hipMemoryTypeManaged && attributes.isManaged && attributes.hostPointer == out + 1);
  puts("passed");
}
