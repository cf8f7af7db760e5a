// One launch whose memory is hard to capture: pointers in a struct, into the middle of a buffer and in a table, and a variable.
// It writes the result to the file that its argument names.
#include "expect.h"

struct Operands {
  int count;
  float* out;
  const float* middle;
  const float* const* table;
};

__constant__ float factor = 1;

__global__ void combine(Operands o, const float* again, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int r = 0; r < rounds && i < o.count; r++) o.out[i] = factor * o.middle[i] + o.table[i & 1][i * 7 % o.count] + again[i];
}

int main(int, char** argv) {
  const int n = 20000;
  std::vector<float> values(2 * n);
  for (int i = 0; i < 2 * n; i++) values[i] = i % 97;
  void* unrelated;
  OK(hipMalloc(&unrelated, 3 << 20));
  float *a = upload(values), *b = upload(values), *c = upload(values), *out = upload(std::vector<float>(n, 1)), three = 3;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &three, sizeof three));
  Operands operands = {n, out, a + 1001, upload(std::vector<const float*>{b, c + 5})};
  combine<<<(n + 255) / 256, 256>>>(operands, out, 2);
  FILE* file = fopen(argv[1], "wb");
  fwrite(download(out, n).data(), sizeof(float), n, file);
  fclose(file);
}
