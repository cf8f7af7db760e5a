package hip

import "unsafe"

// api holds the bound functions. A tag gives the symbol and its C parameters.
// Handles and device addresses are integers, since the garbage collector must not see them as pointers.
type api struct {
	Init              func(flags uint32) Status                                 `c:"hipInit(unsigned)"`
	RuntimeVersion    func(version *int32) Status                               `c:"hipRuntimeGetVersion(int *)"`
	DeviceCount       func(count *int32) Status                                 `c:"hipGetDeviceCount(int *)"`
	SetDevice         func(device int32) Status                                 `c:"hipSetDevice(int)"`
	Properties        func(p *Properties, device int32) Status                  `c:"hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *, int)"`
	Attribute         func(value *int32, a Attribute, device int32) Status      `c:"hipDeviceGetAttribute(int *, hipDeviceAttribute_t, int)"`
	PCIBusID          func(text *byte, size, device int32) Status               `c:"hipDeviceGetPCIBusId(char *, int, int)"`
	Synchronize       func() Status                                             `c:"hipDeviceSynchronize(void)"`
	Malloc            func(address *uint64, size uint64) Status                 `c:"hipMalloc(void **, size_t)"`
	Free              func(address uint64) Status                               `c:"hipFree(void *)"`
	HostMalloc        func(p *unsafe.Pointer, size uint64, flags uint32) Status `c:"hipHostMalloc(void **, size_t, unsigned)"`
	HostFree          func(p unsafe.Pointer) Status                             `c:"hipHostFree(void *)"`
	Memcpy            func(dst, src, size uint64, kind int32) Status            `c:"hipMemcpy(void *, const void *, size_t, hipMemcpyKind)"`
	Memset            func(dst uint64, value int32, size uint64) Status         `c:"hipMemset(void *, int, size_t)"`
	ModuleLoadData    func(module *uint64, image *byte) Status                  `c:"hipModuleLoadData(hipModule_t *, const void *)"`
	ModuleGetFunction func(f *uint64, module uint64, name string) Status        `c:"hipModuleGetFunction(hipFunction_t *, hipModule_t, const char *)"`
	ModuleUnload      func(module uint64) Status                                `c:"hipModuleUnload(hipModule_t)"`
	EventCreate       func(event *uint64, flags uint32) Status                  `c:"hipEventCreateWithFlags(hipEvent_t *, unsigned)"`
	EventDestroy      func(event uint64) Status                                 `c:"hipEventDestroy(hipEvent_t)"`
	EventRecord       func(event, stream uint64) Status                         `c:"hipEventRecord(hipEvent_t, hipStream_t)"`
	EventSynchronize  func(event uint64) Status                                 `c:"hipEventSynchronize(hipEvent_t)"`
	EventElapsed      func(ms *float32, start, stop uint64) Status              `c:"hipEventElapsedTime(float *, hipEvent_t, hipEvent_t)"`

	// Launch counts work-items, not workgroups.
	Launch func(f uint64, x, y, z, blockX, blockY, blockZ uint32, lds, stream, params uint64, extra *launchExtra,
		start, stop uint64, flags uint32) Status `c:"hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t, hipStream_t, void **, void **, hipEvent_t, hipEvent_t, uint32_t)"`
}

// launchExtra is the array that passes a kernel's arguments as one block. The runtime insists on this order.
type launchExtra struct {
	bufferMarker uint64
	buffer       *byte
	sizeMarker   uint64
	size         *uint64
	endMarker    uint64
}

// MangledLaunch is hipExtModuleLaunchKernel's other name. Releases of ROCm export one of the two, or both.
const MangledLaunch = "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"
