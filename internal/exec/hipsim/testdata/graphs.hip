// Graphs, by capture and node by node; registered memory; copies in three dimensions.
#include "expect.h"

__global__ void scale(int* data, int factor, int rounds) {
  for (volatile int i = 0; i < rounds; i = i + 1) {
  }
  data[threadIdx.x] *= factor;
}

__global__ void add(int* sum, const int* a, const int* b) { sum[threadIdx.x] += a[threadIdx.x] + b[threadIdx.x]; }

static hipStream_t first, second;

static float launch(hipGraphExec_t instance) {
  hipEvent_t start, stop;
  float ms;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  OK(hipEventRecord(start, first));
  OK(hipGraphLaunch(instance, first));
  OK(hipEventRecord(stop, first));
  OK(hipStreamSynchronize(first));
  OK(hipEventElapsedTime(&ms, start, stop));
  return ms;
}

static void captured() {
  std::vector<int> host(64, 1);
  int *a = upload(host), *b = upload(host), *sum = upload(host), calls = 0;
  hipEvent_t fork, join;
  OK(hipEventCreate(&fork));
  OK(hipEventCreate(&join));
  hipGraph_t graph;
  hipGraphExec_t forked, chain;
  for (hipStream_t other : {second, first}) {
    OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
    OK(hipMemsetAsync(sum, 0, 256, first));
    OK(hipEventRecord(fork, first));
    OK(hipStreamWaitEvent(other, fork, 0));
    scale<<<1, 64, 0, first>>>(a, 2, 300);
    scale<<<1, 64, 0, other>>>(b, 3, 300);
    OK(hipEventRecord(join, other));
    OK(hipStreamWaitEvent(first, join, 0));
    add<<<1, 64, 0, first>>>(sum, a, b);
    OK(hipMemcpyAsync(host.data(), sum, 256, hipMemcpyDeviceToHost, first));
    OK(hipLaunchHostFunc(first, [](void* n) { ++*(int*)n; }, &calls));
    OK(hipStreamEndCapture(first, &graph));
    OK(hipGraphInstantiate(other == second ? &forked : &chain, graph, nullptr, nullptr, 0));
  }
  size_t nodes;
  OK(hipGraphGetNodes(graph, nullptr, &nodes));
  OK(hipGraphDestroy(graph));
  EXPECT(nodes == 6 && download(a, 1)[0] == 1 && calls == 0);
  EXPECT(launch(forked) < 0.65 * launch(chain));
  EXPECT(calls == 2 && host[63] == 4 + 9);

  OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  EXPECT(hipStreamSynchronize(first) == hipErrorStreamCaptureUnsupported);
  EXPECT(hipStreamEndCapture(first, &graph) == hipErrorStreamCaptureInvalidated && !graph);
  OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  OK(hipEventRecord(fork, first));
  OK(hipStreamWaitEvent(second, fork, 0));
  OK(hipMemsetAsync(sum, 0, 256, second));
  EXPECT(hipStreamEndCapture(first, &graph) == hipErrorStreamCaptureUnjoined);
}

static void built() {
  int *data = upload(std::vector<int>(64)), factor = 5, rounds = 0, host[64];
  void* args[] = {&data, &factor, &rounds};
  hipKernelNodeParams kernel = {dim3(64), nullptr, (void*)scale, dim3(1), args, 0};
  hipMemsetParams fill = {data, 4, 1, 0, 7, 64};
  hipGraph_t graph, outer;
  hipGraphNode_t filled, scaled, copied, child;
  hipGraphExec_t instance;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddKernelNode(&scaled, graph, nullptr, 0, &kernel));
  OK(hipGraphAddMemcpyNode1D(&copied, graph, &scaled, 1, host, data, sizeof host, hipMemcpyDeviceToHost));
  OK(hipGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
  OK(hipGraphAddDependencies(graph, &filled, &scaled, 1));
  OK(hipGraphInstantiateWithFlags(&instance, graph, 0));
  factor = 6;
  launch(instance);
  EXPECT(host[63] == 35);
  OK(hipGraphExecKernelNodeSetParams(instance, scaled, &kernel));
  launch(instance);
  EXPECT(host[63] == 42);
  OK(hipGraphCreate(&outer, 0));
  OK(hipGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
  OK(hipGraphInstantiateWithFlags(&instance, outer, 0));
  launch(instance);
  EXPECT(host[63] == 35);
  OK(hipGraphAddDependencies(graph, &copied, &filled, 1));
  EXPECT(hipGraphInstantiateWithFlags(&instance, graph, 0) == hipErrorInvalidValue);
}

static void registered() {
  std::vector<int> host(64, 3);
  int* device;
  OK(hipHostRegister(host.data(), 256, hipHostRegisterMapped));
  EXPECT(hipHostRegister(&host[8], 4, 0) == hipErrorHostMemoryAlreadyRegistered);
  OK(hipHostGetDevicePointer((void**)&device, &host[32], 0));
  scale<<<1, 32>>>(device, 2, 0);
  scale<<<1, 64>>>(host.data(), 5, 0);
  OK(hipDeviceSynchronize());
  EXPECT(host[31] == 15 && host[32] == 30 && download(device, 1)[0] == 30);
  OK(hipHostUnregister(host.data()));
  EXPECT(hipHostUnregister(host.data()) == hipErrorHostMemoryNotRegistered);
}

static void copies() {
  // HIP goes by the addresses, so a direction that is the wrong way round does no harm.
  int *device = upload(std::vector<int>(1)), value = 8, back = 0;
  OK(hipMemcpy(device, &value, 4, hipMemcpyDeviceToHost));
  OK(hipMemcpy(&back, device, 4, hipMemcpyHostToDevice));
  EXPECT(back == 8 && hipMemcpy(&back, &value, 4, hipMemcpyHostToDevice) == hipErrorInvalidValue);

  char host[2][3][5] = {};
  hipMemcpy3DParms p = {};
  OK(hipMalloc3D(&p.srcPtr, make_hipExtent(5, 3, 2)));
  OK(hipMemset3D(p.srcPtr, 9, make_hipExtent(4, 3, 2)));
  p.dstPtr = make_hipPitchedPtr(host, 5, 5, 3), p.dstPos = make_hipPos(0, 1, 0), p.extent = make_hipExtent(5, 2, 2);
  p.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&p));
  EXPECT(host[1][2][3] == 9 && host[1][2][4] == 0 && host[1][0][0] == 0 && host[0][1][0] == 9);
}

int main() {
  OK(hipStreamCreate(&first));
  OK(hipStreamCreate(&second));
  captured();
  built();
  registered();
  copies();
  puts("passed");
}
