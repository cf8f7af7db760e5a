// The functions that keep state for each thread, look up other functions, or return something other than a status.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "standin.h"

enum { INVALID_VALUE = 1 };

// cdnasimStandIn lets a program tell this library from AMD's.
int cdnasimStandIn(void) { return 1; }

hipError_t hipPeekAtLastError(void) { return last_error; }

hipError_t hipGetLastError(void) {
  hipError_t status = last_error;
  last_error = (hipError_t)0;
  return status;
}

hipError_t hipExtGetLastError(void) { return hipGetLastError(); }
const char *hipGetErrorName(hipError_t status) { return describe(status, 1); }
const char *hipGetErrorString(hipError_t status) { return describe(status, 0); }

hipError_t hipDrvGetErrorName(hipError_t status, const char **text) {
  *text = describe(status, 1);
  return (hipError_t)0;
}

hipError_t hipDrvGetErrorString(hipError_t status, const char **text) {
  *text = describe(status, 0);
  return (hipError_t)0;
}

// A mode only says which calls a capture forbids, and the simulator forbids those that wait for the capturing stream.
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
  static __thread hipStreamCaptureMode current;
  if (!mode) return last_error = (hipError_t)INVALID_VALUE;
  hipStreamCaptureMode previous = current;
  current = *mode, *mode = previous;
  return (hipError_t)0;
}

hipError_t hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, hipDriverProcAddressQueryResult *result) {
  (void)flags;
  if (!name || !function) return last_error = (hipError_t)INVALID_VALUE;
  if (version >= 600 && !strcmp(name, "hipGetDeviceProperties")) name = "hipGetDevicePropertiesR0600";
  if (version >= 600 && !strcmp(name, "hipChooseDevice")) name = "hipChooseDeviceR0600";
  *function = dlsym(dlopen("libamdhip64.so.6", RTLD_LAZY | RTLD_NOLOAD), name);
  if (result) *result = (hipDriverProcAddressQueryResult)(*function == NULL);
  return *function ? (hipError_t)0 : (last_error = (hipError_t)INVALID_VALUE);
}

// The run-time compiler needs no GPU, so ROCm's own does the work where it is installed.
// Its functions take at most eight arguments, all of them integers or pointers.
static void *compiler_function(const char *name) {
  static const char *const libraries[] = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so", "/opt/rocm/lib/libhiprtc.so"};
  void *function = dlsym(RTLD_NEXT, name);
  for (size_t i = 0; !function && i < sizeof libraries / sizeof *libraries; i++) {
    void *library = dlopen(libraries[i], RTLD_LAZY);
    function = library ? dlsym(library, name) : NULL;
  }
  return function;
}

#define EIGHT_WORDS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h
#define COMPILER(name, otherwise)                                       \
  uint64_t name(EIGHT_WORDS) {                                          \
    uint64_t (*function)(EIGHT_WORDS) = compiler_function(#name);       \
    if (function) return function(a, b, c, d, e, f, g, h);              \
    (void)FORWARD(#name, 0);                                            \
    return WORD(otherwise);                                             \
  }
enum { COMPILER_INTERNAL_ERROR = 11 };
#define COMPILER_CALL(name) COMPILER(hiprtc##name, COMPILER_INTERNAL_ERROR)

COMPILER(hiprtcGetErrorString, "libhiprtc is not installed")
COMPILER_CALL(AddNameExpression) COMPILER_CALL(CompileProgram) COMPILER_CALL(CreateProgram) COMPILER_CALL(DestroyProgram)
COMPILER_CALL(GetBitcode) COMPILER_CALL(GetBitcodeSize) COMPILER_CALL(GetCode) COMPILER_CALL(GetCodeSize)
COMPILER_CALL(GetLoweredName) COMPILER_CALL(GetProgramLog) COMPILER_CALL(GetProgramLogSize) COMPILER_CALL(LinkAddData)
COMPILER_CALL(LinkAddFile) COMPILER_CALL(LinkComplete) COMPILER_CALL(LinkCreate) COMPILER_CALL(LinkDestroy) COMPILER_CALL(Version)

// The configurations of <<<...>>> form a stack, since a kernel's argument may itself launch one.
enum { MAX_NESTING = 32, MISSING_CONFIGURATION = 52 };
static __thread struct configuration {
  dim3 grid, block;
  size_t lds;
  hipStream_t stream;
} configurations[MAX_NESTING];
static __thread int depth;

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds, hipStream_t stream) {
  if (depth == MAX_NESTING) return last_error = (hipError_t)MISSING_CONFIGURATION;
  configurations[depth++] = (struct configuration){grid, block, lds, stream};
  return (hipError_t)0;
}

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *lds, hipStream_t *stream) {
  if (depth == 0) return last_error = (hipError_t)MISSING_CONFIGURATION;
  const struct configuration *c = &configurations[--depth];
  *grid = c->grid, *block = c->block, *lds = c->lds, *stream = c->stream;
  return (hipError_t)0;
}

// The compiler calls these before main. A fat binary's handle is its own address.
// The arguments that they leave out come last, and are not needed.
void *__hipRegisterFatBinary(void *binary) { return binary; }
void __hipUnregisterFatBinary(void *binary) { retract(binary); }

void __hipRegisterFunction(void *binary, const void *stub, const char *name) {
  announce(&(request){"__hipRegisterFunction", {WORD(binary), WORD(stub), WORD(name)}});
}

void __hipRegisterVar(void *binary, const void *shadow, const char *name) {
  announce(&(request){"__hipRegisterVar", {WORD(binary), WORD(shadow), WORD(name)}});
}

// The host may touch a __managed__ variable before its first call, so this cannot wait.
void __hipRegisterManagedVar(void *binary, void **pointer, const void *initial, const char *name, size_t bytes) {
  (void)FORWARD("__hipRegisterManagedVar", WORD(binary), WORD(pointer), WORD(initial), WORD(name), bytes);
}
