// What the test programs share. Each prints "passed" if all of its own checks hold.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define EXPECT(condition)                                     \
  do {                                                        \
    if (!(condition)) {                                       \
      printf("%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
      exit(9);                                                \
    }                                                         \
  } while (0)
#define OK(call) EXPECT((call) == hipSuccess)

template <class T>
T* upload(const std::vector<T>& host) {
  T* device;
  OK(hipMalloc(&device, host.size() * sizeof(T)));
  OK(hipMemcpy(device, host.data(), host.size() * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

template <class T>
std::vector<T> download(const T* device, size_t count) {
  std::vector<T> host(count);
  OK(hipMemcpy(host.data(), device, count * sizeof(T), hipMemcpyDefault));
  return host;
}
