// Prints the microseconds of two Ext launches in one queue, and those from the first start event to the second stop event.
#include <hip/hip_runtime.h>
#include <stdio.h>

__global__ void nothing() {}

int main() {
  hipEvent_t e[4];
  for (hipEvent_t& event : e) (void)hipEventCreate(&event);
  for (int i = 0; i < 4; i += 2) (void)hipExtLaunchKernel((const void*)nothing, dim3(8), dim3(64), nullptr, 0, 0, e[i], e[i + 1], 0);
  (void)hipDeviceSynchronize();
  const int pairs[3][2] = {{0, 1}, {2, 3}, {0, 3}};
  for (auto& pair : pairs) {
    float ms = 0;
    (void)hipEventElapsedTime(&ms, e[pair[0]], e[pair[1]]);
    printf("%f\n", ms * 1000);
  }
}
