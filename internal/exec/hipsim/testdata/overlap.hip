// What runs at the same time, what waits for what, and what the host's clocks show of it.
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "expect.h"

__global__ void spin(unsigned* data, int rounds) {
  unsigned x = data[threadIdx.x];
  for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u;
  data[threadIdx.x] = x;
}

__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void raise(int* flag) { __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM); }
__global__ void await(int* flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(1);
}

using Clock = std::chrono::steady_clock;
static hipStream_t streams[8];
static hipEvent_t start, stop;
static unsigned* data;

static double msSince(Clock::time_point t) { return std::chrono::duration<double, std::milli>(Clock::now() - t).count(); }

// timed returns the milliseconds between two events of the null stream, which the other streams are ordered with.
template <class F>
static float timed(F work) {
  float ms;
  OK(hipEventRecord(start));
  work();
  OK(hipEventRecord(stop));
  OK(hipEventSynchronize(stop));
  OK(hipEventElapsedTime(&ms, start, stop));
  return ms;
}

static float spinning(int launches, int among, int rounds = 2000) {
  return timed([&] {
    for (int i = 0; i < launches; i++) spin<<<1, 64, 0, streams[i % among]>>>(data + 64 * i, rounds);
  });
}

static void kernels() {
  float serial = spinning(4, 1), parallel = spinning(4, 4);
  EXPECT(parallel > 0.24 * serial && parallel < 0.3 * serial);
  // Eight streams share four hardware queues.
  float eight = spinning(8, 8);
  EXPECT(eight > 1.8 * parallel && eight < 2.2 * parallel);
  int* flag = upload(std::vector<int>(1));
  await<<<1, 1, 0, streams[0]>>>(flag);
  EXPECT(hipStreamQuery(streams[0]) == hipErrorNotReady && hipGetLastError() == hipSuccess);
  raise<<<1, 1, 0, streams[1]>>>(flag);
  while (hipStreamQuery(streams[0]) == hipErrorNotReady) {
  }
}

static void clocks() {
  // Another process may take the core for a while, so the best of a few tries counts.
  double steady = 1e9, wall = 1e9, cpu = 1e9, events = 0;
  for (int i = 0; i < 5 && std::max({steady, wall, cpu}) > 1.25 * events; i++) {
    timeval before, after;
    clock_t ticks = clock();
    gettimeofday(&before, nullptr);
    auto t = Clock::now();
    events = spinning(4, 4, 100000);
    steady = std::min(steady, msSince(t));
    gettimeofday(&after, nullptr);
    wall = std::min(wall, (after.tv_sec - before.tv_sec) * 1e3 + (after.tv_usec - before.tv_usec) / 1e3);
    cpu = std::min(cpu, (clock() - ticks) * 1e3 / CLOCKS_PER_SEC);
  }
  for (double ms : {steady, wall, cpu}) EXPECT(ms > 0.99 * events && ms < 1.25 * events);

  // The clocks are now far behind the real ones, and a deadline must still lie in the future.
  std::mutex mutex;
  std::unique_lock lock(mutex);
  timespec deadline;
  auto t = Clock::now();
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += (deadline.tv_nsec + 10000000) / 1000000000, deadline.tv_nsec = (deadline.tv_nsec + 10000000) % 1000000000;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr);
  EXPECT(msSince(t) >= 10);
  EXPECT(std::condition_variable().wait_for(lock, std::chrono::milliseconds(10)) == std::cv_status::timeout);
}

static void order() {
  hipStream_t loose;
  OK(hipStreamCreateWithPriority(&loose, hipStreamNonBlocking, -1));
  int* digits = upload(std::vector<int>(1));
  spin<<<1, 64, 0, streams[1]>>>(data, 2000);
  append<<<1, 1, 0, streams[1]>>>(digits, 2);
  append<<<1, 1>>>(digits, 3);
  append<<<1, 1, 0, streams[2]>>>(digits, 4);
  OK(hipEventRecord(stop, streams[2]));
  append<<<1, 1, 0, loose>>>(digits, 1);
  OK(hipStreamWaitEvent(loose, stop, 0));
  append<<<1, 1, 0, loose>>>(digits, 5);
  OK(hipStreamSynchronize(loose));
  EXPECT(download(digits, 1)[0] == 12345);
}

static void copies() {
  const size_t n = 4 << 20;
  char *host, *device;
  OK(hipHostMalloc(&host, 2 * n));
  OK(hipMalloc(&device, 2 * n));
  auto in = [&](int s) { OK(hipMemcpyAsync(device, host, n, hipMemcpyHostToDevice, streams[s])); };
  auto out = [&](int s) { OK(hipMemcpyAsync(host + n, device + n, n, hipMemcpyDeviceToHost, streams[s])); };
  float one = timed([&] { in(0); });
  EXPECT(n / one / 1e6 > 55 && n / one / 1e6 < 64);
  EXPECT(timed([&] { in(0), in(1); }) > 1.99 * one);
  EXPECT(timed([&] { in(0), out(1), spin<<<1, 64, 0, streams[2]>>>(data, 1000); }) < 1.01 * one);
}

// The host waits with no call at all: for a callback, and then for a kernel's store.
static void silence() {
  std::atomic<int> called = 0;
  OK(hipStreamAddCallback(streams[0], [](hipStream_t, hipError_t, void* flag) { *(std::atomic<int>*)flag = 1; }, &called, 0));
  while (!called) usleep(1000);
  volatile int* flag;
  OK(hipHostMalloc((void**)&flag, sizeof *flag));
  raise<<<1, 1>>>((int*)flag);
  while (!*flag) usleep(1000);
  spin<<<1, 64>>>(data, 2000);
  usleep(5000);
  OK(hipStreamQuery(0));
}

int main() {
  data = upload(std::vector<unsigned>(8 * 64, 1));
  for (hipStream_t& s : streams) OK(hipStreamCreate(&s));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  kernels();
  clocks();
  order();
  copies();
  silence();
  puts("passed");
}
