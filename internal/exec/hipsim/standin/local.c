// The functions that keep state for each thread, call back into the program, or return something other than a status.
#include "standin.h"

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

// Work is done by the time that its call returns, so a callback is due at once.
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
  hipError_t status = FORWARD("hipStreamQuery", WORD(stream));
  if (status == 0) function(data);
  return status;
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t function, void *data, unsigned flags) {
  (void)flags;
  hipError_t status = FORWARD("hipStreamQuery", WORD(stream));
  if (status == 0) function(stream, status, data);
  return status;
}

hipError_t hipLaunchHostFunc_spt(hipStream_t stream, hipHostFn_t function, void *data) {
  return hipLaunchHostFunc(stream, function, data);
}

hipError_t hipStreamAddCallback_spt(hipStream_t stream, hipStreamCallback_t function, void *data, unsigned flags) {
  return hipStreamAddCallback(stream, function, data, flags);
}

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
