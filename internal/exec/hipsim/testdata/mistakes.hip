// Makes the mistake that its argument names.
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

__global__ void racy(int* out) {
  __shared__ int staged[128];
  staged[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = staged[127 - threadIdx.x];
}

__global__ void tally(int* out) { out[threadIdx.x] += blockIdx.x; }

// Workgroup 0 hands a value to workgroup 1, which does not acquire it unless it is told to.
template <int order>
__global__ void handOver(int* out) {
  int *flag = out + 64, *copy = out + 96;
  if (blockIdx.x == 0) {
    *out = 7;
    __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    return;
  }
  while (!__hip_atomic_load(flag, order, __HIP_MEMORY_SCOPE_AGENT)) __builtin_amdgcn_s_sleep(1);
  *copy = *out;
}

__global__ void store(int* out) { *out = 1; }
__global__ void count(int* out, int n) {
  for (int i = 0; i < n; i++) atomicAdd(out, i);
}
__device__ __noinline__ int endless(volatile int n) { return endless(n + 1) + n; }
__global__ void overflow(int* out) { *out = endless(0); }

int main(int, char** argv) {
  auto is = [&](const char* name) { return !strcmp(argv[1], name); };
  if (is("fork") && fork() > 0) {
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
  }
  int* out = upload(std::vector<int>(128));
  if (is("race")) racy<<<1, 128>>>(out);
  if (is("global")) tally<<<4, 64>>>(out);
  if (is("stale")) handOver<__ATOMIC_RELAXED><<<2, 1>>>(out);
  if (is("acquired")) handOver<__ATOMIC_ACQUIRE><<<2, 1>>>(out);
  if (is("stack")) overflow<<<1, 1>>>(out);
  if (is("shape")) store<<<1, 2048>>>(out);
  if (is("texture")) EXPECT(hipDestroyTextureObject(nullptr) == hipErrorNotSupported);
  store<<<1, 1>>>(is("fault") ? out + 100000 : out);
  if (!is("unwaited")) puts(hipGetErrorName(hipDeviceSynchronize()));
  fflush(stdout);
  if (is("long")) count<<<1024, 1024>>>(out, 1000000);
}
