package hipsim

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	activeParams = ", int, size_t"
	andFlags     = ", unsigned"
)

var functionCalls = []call{
	{"hipFuncSetAttribute", "const void *, hipFuncAttribute, int", byStub(0, (*session).setFunctionAttribute)},
	{"hipFuncSetCacheConfig", "const void *, hipFuncCache_t", accept},
	{"hipFuncSetSharedMemConfig", "const void *, hipSharedMemConfig", accept},
	{"hipFuncGetAttributes", "struct hipFuncAttributes *, const void *", byStub(1, (*session).functionAttributes)},
	{"hipFuncGetAttribute", "int *, hipFunction_attribute, hipFunction_t", byHandle(2, (*session).functionAttribute)},
	{"hipOccupancyMaxActiveBlocksPerMultiprocessor", "int *, const void *" + activeParams, byStub(1, (*session).activeBlocks)},
	{"hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "int *, const void *" + activeParams + andFlags, byStub(1, (*session).activeBlocks)},
	{"hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", "int *, hipFunction_t" + activeParams, byHandle(1, (*session).activeBlocks)},
	{"hipOccupancyMaxPotentialBlockSize", "int *, int *, const void *, size_t, int", byStub(2, (*session).bestBlock)},
	{"hipModuleOccupancyMaxPotentialBlockSize", "int *, int *, hipFunction_t, size_t, int", byHandle(2, (*session).bestBlock)},
	{"hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "int *, hipFunction_t" + activeParams + andFlags, byHandle(1, (*session).activeBlocks)},
	{"hipModuleOccupancyMaxPotentialBlockSizeWithFlags", "int *, int *, hipFunction_t, size_t, int" + andFlags, byHandle(2, (*session).bestBlock)},
}

// functionFact is a fact about a kernel: its member of hipFuncAttributes and its hipFunction_attribute.
type functionFact struct {
	member string
	hip.Field
	attributeName string
	attribute     int
	value         int
}

const functionAttributesBytes = 56

func (f *function) maxThreads() int {
	if f.kernel.MaxThreads > 0 {
		return f.kernel.MaxThreads
	}
	return abi.MaxThreads
}

func functionFacts(dev *device.Device, f *function) []functionFact {
	k := f.kernel
	return []functionFact{
		{"maxThreadsPerBlock", hip.Field{Offset: 28, Size: 4}, "MAX_THREADS_PER_BLOCK", 0, f.maxThreads()},
		{"sharedSizeBytes", hip.Field{Offset: 48, Size: 8}, "SHARED_SIZE_BYTES", 1, k.Descriptor.LDSBytes},
		{"constSizeBytes", hip.Field{Offset: 8, Size: 8}, "CONST_SIZE_BYTES", 2, 0},
		{"localSizeBytes", hip.Field{Offset: 16, Size: 8}, "LOCAL_SIZE_BYTES", 3, k.Descriptor.ScratchBytes},
		{"numRegs", hip.Field{Offset: 32, Size: 4}, "NUM_REGS", 4, k.VGPRs + k.AGPRs},
		{"maxDynamicSharedSizeBytes", hip.Field{Offset: 24, Size: 4}, "MAX_DYNAMIC_SHARED_SIZE_BYTES", 8, dev.LDS.Bytes - k.Descriptor.LDSBytes},
	}
}

func (s *session) functionAttributes(f *function, a args) error {
	data := make([]byte, functionAttributesBytes)
	for _, fact := range functionFacts(s.dev, f) {
		fact.Put(data, int64(fact.value))
	}
	return s.putBytes(a[0], data)
}

func (s *session) functionAttribute(f *function, a args) error {
	for _, fact := range functionFacts(s.dev, f) {
		if uint64(fact.attribute) == a[1] {
			return s.putInt(a[0], fact.value)
		}
	}
	return failure(hip.NotSupported, "attribute %d is not supported", int32(a[1]))
}

// setFunctionAttribute only checks its value: on these GPUs a kernel may have all of the LDS without asking.
func (s *session) setFunctionAttribute(f *function, a args) error {
	const maxDynamicLDS = 8
	if value, most := int(int32(a[2])), s.dev.LDS.Bytes-f.kernel.Descriptor.LDSBytes; a[1] == maxDynamicLDS && (value < 0 || value > most) {
		return failure(hip.InvalidValue, "%s can have at most %d bytes of dynamic LDS, not %d", f.name, most, value)
	}
	return nil
}

// resident is how many workgroups of a shape a CU holds: none if the shape does not fit.
func (s *session) resident(f *function, threads int, lds uint64) int {
	if threads > f.maxThreads() || lds > uint64(s.dev.LDS.Bytes) {
		return 0
	}
	occupancy, err := s.dev.Occupancy(device.ResourcesOf(f.kernel, threads, int(lds)))
	if err != nil {
		return 0
	}
	return occupancy.GroupsPerCU
}

func (s *session) activeBlocks(f *function, a args) error {
	threads := int(int32(a[2]))
	if threads < 1 {
		return hip.InvalidValue
	}
	return s.putInt(a[0], s.resident(f, threads, a[3]))
}

// bestBlock finds the largest workgroup that keeps the most threads on a CU.
func (s *session) bestBlock(f *function, a args) error {
	limit := f.maxThreads()
	if asked := int(int32(a[4])); asked > 0 {
		limit = min(limit, asked)
	}
	best, groups := limit, s.resident(f, limit, a[3])
	for threads := (limit - 1) / wave.Lanes * wave.Lanes; threads > 0; threads -= wave.Lanes {
		if n := s.resident(f, threads, a[3]); n*threads > groups*best {
			best, groups = threads, n
		}
	}
	if err := s.putInt(a[0], groups*s.dev.CUs()); err != nil {
		return err
	}
	return s.putInt(a[1], best)
}
