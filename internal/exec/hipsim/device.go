package hipsim

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// runtimeVersion is 7.0.0, whose rule for hipGetLastError the stand-in follows.
const runtimeVersion = 70_000_000

var deviceCalls = []call{
	{"hipInit", "unsigned", accept},
	{"hipGetDeviceCount", "int *", answer(1)},
	{"hipGetDevice", "int *", answer(0)},
	{"hipRuntimeGetVersion", "int *", answer(runtimeVersion)},
	{"hipDriverGetVersion", "int *", answer(runtimeVersion)},
	{"hipSetDevice", "int", onDevice(0, accept)},
	{"hipDeviceGet", "hipDevice_t *, int", onDevice(1, answer(0))},
	{"hipDeviceCanAccessPeer", "int *, int, int", onDevice(1, onDevice(2, answer(0)))},
	{"hipSetDeviceFlags", "unsigned", accept},
	{"hipGetDeviceFlags", "unsigned *", answer(0)},
	{"hipDeviceSetCacheConfig", "hipFuncCache_t", accept},
	{"hipDeviceSetSharedMemConfig", "hipSharedMemConfig", accept},
	{"hipDeviceSynchronize", "", func(s *session, _ args) error { return s.broken }},
	{"hipDeviceSetLimit", "enum hipLimit_t, size_t", (*session).setLimit},
	{"hipDeviceGetLimit", "size_t *, enum hipLimit_t", (*session).getLimit},
	{"hipDeviceReset", "", (*session).reset},
	{"hipGetDevicePropertiesR0600", "hipDeviceProp_tR0600 *, int", onDevice(1, (*session).getProperties)},
	{"hipDeviceGetAttribute", "int *, hipDeviceAttribute_t, int", onDevice(2, (*session).getAttribute)},
	{"hipDeviceGetName", "char *, int, hipDevice_t", onDevice(2, func(s *session, a args) error { return s.putText(a, s.name()) })},
	{"hipDeviceGetPCIBusId", "char *, int, int", onDevice(2, func(s *session, a args) error { return s.putText(a, "0000:00:00.0") })},
	{"hipDeviceTotalMem", "size_t *, hipDevice_t", onDevice(1, func(s *session, a args) error {
		return s.putWord(a[0], uint64(s.dev.HBM.Bytes))
	})},
}

// onDevice checks the device number in one argument before it serves a call.
func onDevice(arg int, serve func(*session, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		if a[arg] != 0 {
			return hip.InvalidDevice
		}
		return serve(s, a)
	}
}

// The values of hipLimit_t. Only the stack's has an effect: output and the heap grow as needed.
const (
	stackLimit = iota
	printfLimit
	heapLimit
	limitCount
)

var defaultLimits = [limitCount]uint64{stackLimit: abi.DynamicStackBytes, printfLimit: 1 << 20, heapLimit: 8 << 20}

func (s *session) setLimit(a args) error {
	switch {
	case a[0] >= limitCount:
		return failure(hip.NotSupported, "limit %d is not supported", int32(a[0]))
	case a[0] == stackLimit && a[1] > abi.MaxScratchBytes:
		return failure(hip.InvalidValue, "a thread's stack holds at most %d bytes", abi.MaxScratchBytes)
	}
	s.limits[a[0]] = a[1]
	return nil
}

func (s *session) getLimit(a args) error {
	if a[1] >= limitCount {
		return failure(hip.NotSupported, "limit %d is not supported", int32(a[1]))
	}
	return s.putWord(a[0], s.limits[a[1]])
}

func (s *session) name() string { return s.dev.Name + " (simulated by cdnasim)" }

// putText fills the buffer a[0] of a[1] bytes.
func (s *session) putText(a args, text string) error {
	size := int(int32(a[1]))
	if size < 1 {
		return hip.InvalidValue
	}
	return s.putBytes(a[0], append([]byte(text[:min(len(text), size-1)]), 0))
}

// property is a fact about the device: its member of hipDeviceProp_t and its hipDeviceAttribute_t, where it has them.
type property struct {
	member        string
	attributeName string
	attribute     hip.Attribute
	value         int64
}

func properties(d *device.Device) []property {
	const stackBits = 1024
	minor := map[isa.Arch]int64{isa.GFX942: 4, isa.GFX950: 5}[d.Arch]
	lds, registers := int64(d.LDS.Bytes), int64(d.CU.VectorRegisters*wave.Lanes*device.SIMDs)
	busBits := int64(d.HBM.Stacks * stackBits)
	return []property{
		{"totalGlobalMem", "", 0, d.HBM.Bytes},
		{"canMapHostMemory", "CanMapHostMemory", 3, 1},
		{"clockRate", "ClockRate", 5, int64(d.BoostMHz * 1e3)},
		{"", "ComputeMode", 6, 0},
		{"concurrentKernels", "ConcurrentKernels", 8, 0},
		{"", "ConcurrentManagedAccess", 9, 0},
		{"cooperativeLaunch", "CooperativeLaunch", 10, 1},
		{"", "Integrated", 16, 0},
		{"l2CacheSize", "L2CacheSize", 19, int64(d.L2.Bytes)},
		{"major", "ComputeCapabilityMajor", 23, 9},
		{"managedMemory", "ManagedMemory", 24, 1},
		{"maxThreadsDim[0]", "MaxBlockDimX", 26, abi.MaxThreads},
		{"maxThreadsDim[1]", "MaxBlockDimY", 27, abi.MaxThreads},
		{"maxThreadsDim[2]", "MaxBlockDimZ", 28, abi.MaxThreads},
		{"maxGridSize[0]", "MaxGridDimX", 29, math.MaxInt32},
		{"maxGridSize[1]", "MaxGridDimY", 30, 1 << 16},
		{"maxGridSize[2]", "MaxGridDimZ", 31, 1 << 16},
		{"maxThreadsPerBlock", "MaxThreadsPerBlock", 56, abi.MaxThreads},
		{"maxThreadsPerMultiProcessor", "MaxThreadsPerMultiProcessor", 57, int64(d.CU.WaveSlots * device.SIMDs * wave.Lanes)},
		{"memPitch", "MaxPitch", 58, math.MaxInt32},
		{"memoryBusWidth", "MemoryBusWidth", 59, busBits},
		// A pin of HBM3 makes four transfers in a cycle of this clock.
		{"memoryClockRate", "MemoryClockRate", 60, int64(math.Round(d.HBM.PeakGBps * 8e6 / 4 / float64(busBits)))},
		{"minor", "ComputeCapabilityMinor", 61, minor},
		{"multiProcessorCount", "MultiprocessorCount", 63, int64(d.CUs())},
		{"", "PageableMemoryAccess", 65, 0},
		{"", "PciBusId", 67, 0},
		{"", "PciDeviceId", 68, 0},
		{"regsPerBlock", "MaxRegistersPerBlock", 71, registers},
		{"regsPerMultiprocessor", "MaxRegistersPerMultiprocessor", 72, registers},
		{"sharedMemPerBlock", "MaxSharedMemoryPerBlock", 74, lds},
		{"sharedMemPerBlockOptin", "SharedMemPerBlockOptin", 75, lds},
		{"sharedMemPerMultiprocessor", "SharedMemPerMultiprocessor", 76, lds},
		{"textureAlignment", "TextureAlignment", 81, pitchAlignment},
		{"totalConstMem", "TotalConstantMemory", 83, math.MaxInt32},
		{"unifiedAddressing", "UnifiedAddressing", 85, 1},
		{"warpSize", "WarpSize", 87, wave.Lanes},
		{"", "MemoryPoolsSupported", 88, 0},
		{"", "VirtualMemoryManagementSupported", 89, 0},
		{"clockInstructionRate", "ClockInstructionRate", 10000, 1e6},
		{"maxSharedMemoryPerMultiProcessor", "MaxSharedMemoryPerMultiprocessor", 10002, lds},
		{"", "PhysicalMultiProcessorCount", 10015, int64(d.CUs())},
		{"", "WallClockRate", hip.WallClockRate, 100_000},
		{"", "NumberOfXccs", hip.NumberOfXCCs, int64(d.XCDs)},
	}
}

func (s *session) getProperties(a args) error {
	var p hip.Properties
	p.SetText("name", s.name())
	p.SetText("gcnArchName", s.dev.Arch.String()+":sramecc+:xnack-")
	for _, fact := range properties(s.dev) {
		if fact.member != "" {
			hip.PropertyFields[fact.member].Put(p[:], fact.value)
		}
	}
	return s.putBytes(a[0], p[:])
}

func (s *session) getAttribute(a args) error {
	for _, fact := range properties(s.dev) {
		if fact.attributeName != "" && fact.attribute == hip.Attribute(a[1]) {
			return s.putInt(a[0], int(fact.value))
		}
	}
	return failure(hip.NotSupported, "attribute %d is not supported", int32(a[1]))
}

// reset frees the program's allocations, streams and events. Code and __managed__ variables stay.
func (s *session) reset(args) error {
	for i := len(s.regions) - 1; i >= 0; i-- {
		if r := s.regions[i]; !r.variable {
			if err := s.free(args{r.start}); err != nil {
				return err
			}
		}
	}
	clear(s.streams)
	clear(s.events)
	s.broken = nil
	return nil
}
