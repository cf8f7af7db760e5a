// Templates, structs and lambdas as arguments, and the module style of launching. The argument is a code object with "triple".
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "expect.h"

template <class T, int Tile>
__global__ void matmul(const T* a, const T* b, T* c, int n) {
  __shared__ T left[Tile][Tile], right[Tile][Tile];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  T sum = 0;
  for (int k = 0; k < n; k += Tile) {
    left[y][x] = a[row * n + k + x], right[y][x] = b[(k + y) * n + column];
    __syncthreads();
    for (int i = 0; i < Tile; i++) sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

template <class T, int Tile>
void multiply(int n) {
  std::vector<T> a(n * n), b(n * n), want(n * n);
  for (int i = 0; i < n * n; i++) a[i] = i % 7 - 3, b[i] = i % 5 - 1;
  for (int i = 0; i < n * n; i++)
    for (int k = 0; k < n; k++) want[i] += a[i / n * n + k] * b[k * n + i % n];
  T* c = upload(a);
  matmul<T, Tile><<<dim3(n / Tile, n / Tile), dim3(Tile, Tile)>>>(upload(a), upload(b), c, n);
  EXPECT(download(c, n * n) == want);
}

template <class F>
__global__ void each(char offset, F f) { f(threadIdx.x + offset); }

static void modules(const char* folder, const char* file) {
  EXPECT(chdir(folder) == 0);
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> image(std::istreambuf_iterator<char>(stream), {});
  hipModule_t from_file, from_memory;
  hipFunction_t first, second;
  OK(hipModuleLoad(&from_file, file));
  OK(hipModuleLoadData(&from_memory, image.data()));
  OK(hipModuleGetFunction(&first, from_file, "triple"));
  EXPECT(hipModuleGetFunction(&second, from_memory, "tripel") == hipErrorNotFound);
  OK(hipModuleGetFunction(&second, from_memory, "triple"));
  hipDeviceptr_t bias;
  int ten = 10;
  OK(hipModuleGetGlobal(&bias, nullptr, from_memory, "bias"));
  OK(hipMemcpyHtoD(bias, &ten, sizeof ten));

  struct { int n; int* data; } block = {50, upload(std::vector<int>(64, 2))};
  size_t size = sizeof block;
  void* params[] = {&block.n, &block.data};
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(first, 1, 1, 1, 64, 1, 1, 0, nullptr, params, nullptr));
  OK(hipModuleLaunchKernel(second, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra));
  std::vector<int> got = download(block.data, 64);
  EXPECT(got[49] == (2 * 3 + 1) * 3 + 10 && got[50] == 2);
  OK(hipModuleUnload(from_file));
  EXPECT(hipModuleLaunchKernel(first, 1, 1, 1, 64, 1, 1, 0, nullptr, params, nullptr) == hipErrorInvalidHandle);
}

int main(int argc, char** argv) {
  multiply<float, 16>(64);
  multiply<double, 8>(32);
  multiply<int, 4>(12);
  long* out = upload(std::vector<long>(40));
  double scale = 1.5;
  each<<<1, 32>>>(8, [=] __device__(int i) { out[i] = i * scale; });
  EXPECT(download(out, 40)[38] == 57);
  EXPECT(argc == 3);
  modules(argv[1], argv[2]);
  puts("passed");
}
