// Streams, events, callbacks, pinned memory and host threads.
#include <thread>

#include "expect.h"

__global__ void iterate(unsigned* data, int rounds) {
  unsigned& x = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u;
}

static unsigned iterated(unsigned x, int rounds) {
  while (rounds--) x = (x ^ x >> 7) * 2654435761u;
  return x;
}

static float timed(unsigned* data, int rounds) {
  hipEvent_t start, stop;
  float ms;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  EXPECT(hipEventElapsedTime(&ms, start, stop) == hipErrorInvalidHandle);
  OK(hipEventRecord(start));
  iterate<<<1, 64>>>(data, rounds);
  OK(hipEventRecord(stop));
  OK(hipEventSynchronize(stop));
  OK(hipEventElapsedTime(&ms, start, stop));
  OK(hipEventDestroy(start));
  EXPECT(hipEventDestroy(start) == hipErrorContextIsDestroyed);
  EXPECT(hipEventCreateWithFlags(&start, hipEventInterprocess) == hipErrorInvalidValue);
  return ms;
}

static void lane(unsigned seed) {
  const int n = 1024;
  hipStream_t producer, consumer;
  hipEvent_t ready;
  unsigned *host, *device;
  bool called = false;
  OK(hipStreamCreate(&producer));
  OK(hipStreamCreateWithFlags(&consumer, hipStreamNonBlocking));
  OK(hipEventCreateWithFlags(&ready, hipEventDisableTiming));
  OK(hipHostMalloc(&host, n * sizeof *host));
  OK(hipMallocAsync(&device, n * sizeof *device, producer));
  for (int i = 0; i < n; i++) host[i] = seed + i;
  OK(hipMemcpyAsync(device, host, n * sizeof *host, hipMemcpyHostToDevice, producer));
  iterate<<<4, 256, 0, producer>>>(device, 3);
  OK(hipEventRecord(ready, producer));
  OK(hipStreamWaitEvent(consumer, ready, 0));
  iterate<<<8, 128, 0, consumer>>>(device, 2);
  OK(hipMemcpyAsync(host, device, n * sizeof *host, hipMemcpyDeviceToHost, consumer));
  iterate<<<4, 256, 0, consumer>>>(host, 1);  // In place, in pinned memory.
  OK(hipLaunchHostFunc(consumer, [](void* flag) { *(bool*)flag = true; }, &called));
  OK(hipStreamSynchronize(consumer));
  EXPECT(called);
  for (int i = 0; i < n; i++) EXPECT(host[i] == iterated(seed + i, 6));
  OK(hipHostFree(host));
  OK(hipStreamDestroy(producer));
  EXPECT(hipStreamQuery(producer) == hipErrorInvalidHandle);
  EXPECT(hipStreamDestroy(producer) == hipErrorContextIsDestroyed);
  void* nothing;
  hipPointerAttribute_t unknown;
  EXPECT(hipMallocManaged(&nothing, 0) == hipErrorInvalidValue);
  EXPECT(hipHostMalloc(&nothing, 8, hipHostMallocCoherent | hipHostMallocNonCoherent) == hipErrorInvalidValue);
  EXPECT(hipPointerGetAttributes(&unknown, &nothing) == hipSuccess && unknown.device == hipInvalidDeviceId);
}

int main() {
  std::thread first(lane, 1), second(lane, 5000);
  first.join();
  second.join();
  unsigned* data = upload(std::vector<unsigned>(64, 1));
  // Three dependent instructions a round take at least 12 cycles at 2.1 GHz.
  float few = timed(data, 1000), many = timed(data, 11000), cycles = (many - few) * 2.1e6f / 10000;
  EXPECT(few > 0 && cycles >= 12 && cycles < 100);
  puts("passed");
}
