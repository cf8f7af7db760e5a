// The types of HIP's interface, reduced to what the calling convention sees.
// With CDNASIM_HIP_HEADERS the real ones are used, so that the compiler checks every signature.
#include <stddef.h>
#include <stdint.h>

#ifdef CDNASIM_HIP_HEADERS
#include <hip/hip_runtime_api.h>
#else
enum hipLimit_t { hipLimitStackSize };
typedef int hipError_t, hipDevice_t, hipMemcpyKind, hipDeviceAttribute_t, hipFunction_attribute, hipFuncAttribute,
    hipFuncCache_t, hipSharedMemConfig, hipJitOption, hipMemoryAdvise, hipStreamCaptureStatus, hipStreamCaptureMode,
    hipPointer_attribute, hipMemPoolAttr, hipGraphExecUpdateResult, hipGraphNodeType, hipDriverProcAddressQueryResult;
typedef void *hipStream_t, *hipEvent_t, *hipModule_t, *hipFunction_t, *hipDeviceptr_t, *hipCtx_t, *hipMemPool_t,
    *hipGraph_t, *hipGraphNode_t, *hipGraphExec_t;
typedef void hipDeviceProp_tR0600, hipPointerAttribute_t, hipKernelNodeParams, hipMemsetParams, hipHostNodeParams,
    hipMemcpy3DParms, hipMemPoolProps, hipUUID;
typedef void (*hipHostFn_t)(void *);
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void *);
typedef struct {
  uint32_t x, y, z;
} dim3;
typedef struct {
  size_t width, height, depth;
} hipExtent;
typedef struct {
  void *ptr;
  size_t pitch, xsize, ysize;
} hipPitchedPtr;
struct hipFuncAttributes;
#endif

#define INTERNAL __attribute__((visibility("hidden")))
#define WORD(x) ((uint64_t)(x))

// A request names a function and carries its arguments, one word each; a struct takes a word for each member.
typedef struct {
  char name[64];
  uint64_t words[16];
  // These two are filled in when the request is sent: the calling thread, and the program's monotonic clock.
  uint64_t thread, nanos;
} request;

// forward has the simulator serve a request, and notes a failure for hipGetLastError.
INTERNAL hipError_t forward(const request *r);
#define FORWARD(name, ...) forward(&(request){name, {__VA_ARGS__}})

// announce keeps a request until the process makes its first real call. The first word names the fat binary.
INTERNAL void announce(const request *r);
INTERNAL void retract(const void *binary);

INTERNAL const char *describe(hipError_t status, int by_name);
INTERNAL extern __thread hipError_t last_error;

// pause_clocks stops the program's clocks, and returns the monotonic one. resume_clocks starts them again, later by some GPU time.
INTERNAL int64_t pause_clocks(void);
INTERNAL void resume_clocks(int64_t gpu_nanos);
INTERNAL void restart_clocks_in_child(void);
