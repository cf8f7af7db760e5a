package hipsim

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	uuid         = "cdnasim-00000000"
	majorVersion = 9
	// The values of hipDeviceAttribute_t lie in two ranges.
	lastCommonAttribute, firstAMDAttribute, lastAMDAttribute = 91, 10000, 10020
)

var minorVersions = map[isa.Arch]int64{isa.GFX942: 4, isa.GFX950: 5}

// property is a fact about the device: its member of hipDeviceProp_t and its hipDeviceAttribute_t, where it has them.
type property struct {
	member        string
	attributeName string
	attribute     hip.Attribute
	value         int64
}

// properties lists the facts that are not zero. The others concern what is not simulated, such as textures and peers.
func properties(d *device.Device) []property {
	const stackBits = 1024
	// hipDeviceArch_t has a bit for each kind of atomic, doubles, votes, ballots, shuffles, system fences and grids of three dimensions.
	const features = 0b1001_0111_1111_1111
	threads := int64(d.CU.WaveSlots * device.SIMDs * wave.Lanes)
	lds, registers := int64(d.LDS.Bytes), int64(d.CU.VectorRegisters*wave.Lanes*device.SIMDs)
	busBits := int64(d.HBM.Stacks * stackBits)
	return []property{
		{"totalGlobalMem", "TotalGlobalMem", 84, d.HBM.Bytes},
		{"arch", "", 0, features},
		{"ECCEnabled", "EccEnabled", 0, 1},
		{"asyncEngineCount", "AsyncEngineCount", 2, 2},
		{"deviceOverlap", "DeviceOverlap", 12, 1},
		{"globalL1CacheSupported", "GlobalL1CacheSupported", 14, 1},
		{"hostNativeAtomicSupported", "HostNativeAtomicSupported", 15, 1},
		{"localL1CacheSupported", "LocalL1CacheSupported", 20, 1},
		{"maxBlocksPerMultiProcessor", "MaxBlocksPerMultiProcessor", 25, threads / abi.MaxThreads},
		{"persistingL2CacheMaxSize", "PersistingL2CacheMaxSize", 70, int64(d.L2.Bytes)},
		{"streamPrioritiesSupported", "StreamPrioritiesSupported", 78, 1},
		{"surfaceAlignment", "SurfaceAlignment", 79, pitchAlignment},
		{"texturePitchAlignment", "TexturePitchAlignment", 82, pitchAlignment},
		{"hostRegisterSupported", "HostRegisterSupported", 90, 1},
		{"", "FineGrainSupport", 10016, 1},
		{"", "MaxAvailableVgprsPerThread", 10019, int64(d.CU.VectorRegisters)},
		{"canMapHostMemory", "CanMapHostMemory", 3, 1},
		{"clockRate", "ClockRate", 5, int64(d.BoostMHz * 1e3)},
		{"concurrentKernels", "ConcurrentKernels", 8, 1},
		{"concurrentManagedAccess", "ConcurrentManagedAccess", 9, 1},
		{"cooperativeLaunch", "CooperativeLaunch", 10, 1},
		{"l2CacheSize", "L2CacheSize", 19, int64(d.L2.Bytes)},
		{"major", "ComputeCapabilityMajor", 23, majorVersion},
		{"managedMemory", "ManagedMemory", 24, 1},
		{"maxThreadsDim[0]", "MaxBlockDimX", 26, abi.MaxThreads},
		{"maxThreadsDim[1]", "MaxBlockDimY", 27, abi.MaxThreads},
		{"maxThreadsDim[2]", "MaxBlockDimZ", 28, abi.MaxThreads},
		{"maxGridSize[0]", "MaxGridDimX", 29, math.MaxInt32},
		{"maxGridSize[1]", "MaxGridDimY", 30, 1 << 16},
		{"maxGridSize[2]", "MaxGridDimZ", 31, 1 << 16},
		{"maxThreadsPerBlock", "MaxThreadsPerBlock", 56, abi.MaxThreads},
		{"maxThreadsPerMultiProcessor", "MaxThreadsPerMultiProcessor", 57, threads},
		{"memPitch", "MaxPitch", 58, math.MaxInt32},
		{"memoryBusWidth", "MemoryBusWidth", 59, busBits},
		// A pin of HBM3 makes four transfers in a cycle of this clock.
		{"memoryClockRate", "MemoryClockRate", 60, int64(math.Round(d.HBM.PeakGBps * 8e6 / 4 / float64(busBits)))},
		{"minor", "ComputeCapabilityMinor", 61, minorVersions[d.Arch]},
		{"multiProcessorCount", "MultiprocessorCount", 63, int64(d.CUs())},
		{"regsPerBlock", "MaxRegistersPerBlock", 71, registers},
		{"regsPerMultiprocessor", "MaxRegistersPerMultiprocessor", 72, registers},
		{"sharedMemPerBlock", "MaxSharedMemoryPerBlock", 74, lds},
		{"sharedMemPerBlockOptin", "SharedMemPerBlockOptin", 75, lds},
		{"sharedMemPerMultiprocessor", "SharedMemPerMultiprocessor", 76, lds},
		{"textureAlignment", "TextureAlignment", 81, pitchAlignment},
		{"totalConstMem", "TotalConstantMemory", 83, math.MaxInt32},
		{"unifiedAddressing", "UnifiedAddressing", 85, 1},
		{"warpSize", "WarpSize", 87, wave.Lanes},
		{"memoryPoolsSupported", "MemoryPoolsSupported", 88, 1},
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
	copy(p[hip.PropertyFields["uuid"].Offset:], uuid)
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
			return s.putInt(a[0], int(min(fact.value, math.MaxInt32)))
		}
	}
	if a[1] <= lastCommonAttribute || a[1] >= firstAMDAttribute && a[1] <= lastAMDAttribute {
		return s.putInt(a[0], 0)
	}
	return failure(hip.InvalidValue, "%d is no attribute of HIP 7.1", int32(a[1]))
}
