package hipsim

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	pitchAlignment = 256
	pageBytes      = 4096
	// defaultPool is the handle of the one memory pool, which keeps nothing back.
	defaultPool = 0x800
)

// memoryType is a hipMemoryType.
type memoryType int64

const (
	unregistered memoryType = iota
	pinnedMemory
	deviceMemory
	managedMemory
)

// region is an allocation, a variable of a module, or host memory that the program has registered.
type region struct {
	start, bytes uint64
	kind         memoryType
	flags        uint64
	variable     bool
	// shared is memory that both the simulator and the program have mapped, the program at start.
	shared []byte
	// registered memory lies where the GPU has no addresses. Kernels use its mirror, whose original it is.
	registered       bool
	mirror, original *region
	// uploaded is what a mirror held when it last agreed with its original.
	uploaded []byte
}

// memory is what the program has allocated.
type memory struct {
	// regions is in the order of addresses.
	regions []*region
	mirrors []*region
	buffer  []byte
	// freed holds the addresses of freed allocations by their size.
	freed map[uint64][]uint64
}

var memoryCalls = []call{
	{"hipMalloc", "void **, size_t", allocating(deviceMemory)},
	{"hipExtMallocWithFlags", "void **, size_t, unsigned", allocating(deviceMemory)},
	{"hipMallocAsync", "void **, size_t, hipStream_t", onStream(2, (*session).mallocAsync)},
	{"hipMallocFromPoolAsync", "void **, size_t, hipMemPool_t, hipStream_t", onStream(3, (*session).mallocAsync)},
	{"hipMallocPitch", "void **, size_t *, size_t, size_t", (*session).mallocPitch},
	{"hipMemAllocPitch", "hipDeviceptr_t *, size_t *, size_t, size_t, unsigned", (*session).mallocPitch},
	{"hipMalloc3D", "hipPitchedPtr *, hipExtent", (*session).malloc3D},
	{"hipFree", "void *", (*session).free},
	{"hipFreeAsync", "void *, hipStream_t", onStream(1, (*session).freeAsync)},
	{"hipDeviceGetDefaultMemPool", "hipMemPool_t *, int", onDevice(1, givePool)},
	{"hipDeviceGetMemPool", "hipMemPool_t *, int", onDevice(1, givePool)},
	{"hipMemPoolCreate", "hipMemPool_t *, const hipMemPoolProps *", givePool},
	{"hipDeviceSetMemPool", "int, hipMemPool_t", onDevice(0, accept)},
	{"hipMemPoolDestroy", "hipMemPool_t", accept},
	{"hipMemPoolSetAttribute", "hipMemPool_t, hipMemPoolAttr, void *", accept},
	{"hipMemPoolTrimTo", "hipMemPool_t, size_t", accept},
	{"hipMemGetInfo", "size_t *, size_t *", (*session).memGetInfo},
	{"hipMemGetAddressRange", "hipDeviceptr_t *, size_t *, hipDeviceptr_t", (*session).getAddressRange},
	{"hipPointerGetAttributes", "hipPointerAttribute_t *, const void *", (*session).pointerAttributes},
	{"hipPointerGetAttribute", "void *, hipPointer_attribute, hipDeviceptr_t", (*session).pointerAttribute},
}

func givePool(s *session, a args) error { return s.putWord(a[0], defaultPool) }

// allocating serves a call that takes the place for a pointer, a size and perhaps flags.
func allocating(kind memoryType) func(*session, args) error {
	return func(s *session, a args) error { return s.allocateFor(a, kind, kind != deviceMemory) }
}

func (s *session) allocateFor(a args, kind memoryType, shared bool) error {
	if a[0] == 0 || a[1] == 0 {
		return s.putWord(a[0], 0)
	}
	r, err := s.allocate(kind, a[1], shared)
	if err != nil {
		s.putOptional(a[0], 8, 0)
		return err
	}
	r.flags = a[2]
	return s.putWord(a[0], r.start)
}

func (s *session) mallocAsync(_ *stream, a args) error {
	return s.allocateFor(args{a[0], a[1]}, deviceMemory, false)
}

func (s *session) allocate(kind memoryType, size uint64, shared bool) (*region, error) {
	if size > uint64(s.dev.HBM.Bytes) {
		return nil, hip.OutOfMemory
	}
	address, err := s.reserve(size)
	if err != nil {
		return nil, failure(hip.OutOfMemory, "%v", err)
	}
	r := &region{start: address, bytes: size, kind: kind}
	if shared {
		if err := s.share(r); err != nil {
			return nil, failure(hip.OutOfMemory, "%v", errors.Join(err, s.gpu.Free(address)))
		}
	}
	s.addRegion(r)
	return r, nil
}

// reserve gives the address of a freed allocation to the next of its size, as ROCm tends to. A loop that allocates
// and frees then finds its data in the caches, and its launches are seen to repeat.
func (s *session) reserve(size uint64) (uint64, error) {
	spare := s.freed[size]
	if len(spare) == 0 {
		return s.gpu.Alloc(int64(size))
	}
	i := slices.Index(spare, slices.MinFunc(spare, func(a, b uint64) int { return cmp.Compare(hbm.Offset(a), hbm.Offset(b)) }))
	address := spare[i]
	s.freed[size] = slices.Delete(spare, i, i+1)
	return s.gpu.Memory().AllocAgain(address, int64(size))
}

func (m *memory) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(m.regions, address, func(r *region, address uint64) int { return cmp.Compare(r.start, address) })
}

func (m *memory) addRegion(r *region) {
	if i, found := m.search(r.start); !found {
		m.regions = slices.Insert(m.regions, i, r)
	}
}

func (m *memory) removeRegion(r *region) {
	if i, found := m.search(r.start); found {
		m.regions = slices.Delete(m.regions, i, i+1)
	}
}

// find returns the region that holds an address, or nil.
func (m *memory) find(address uint64) *region {
	i, found := m.search(address)
	if !found {
		i--
	}
	if i < 0 || address-m.regions[i].start >= m.regions[i].bytes {
		return nil
	}
	return m.regions[i]
}

func (m *memory) allocationAt(address uint64) (*region, error) {
	r := m.find(address)
	if r == nil || r.start != address || r.variable || r.registered || r.original != nil {
		return nil, failure(hip.InvalidValue, "%#x is not the start of an allocation, or has been freed", address)
	}
	return r, nil
}

// free waits for the device first, as HIP does.
func (s *session) free(a args) error {
	if a[0] == 0 {
		return nil
	}
	waitErr := s.awaitAll()
	r, err := s.allocationAt(a[0])
	if err != nil {
		return err
	}
	return cmp.Or(s.release(r), waitErr)
}

func (s *session) freeAsync(st *stream, a args) error {
	r, err := s.allocationAt(a[0])
	switch {
	case a[0] == 0:
		return nil
	case err != nil:
		return err
	case st.capture != nil:
		// Every launch of the graph uses the same address, so the memory stays.
		return nil
	}
	return s.submit(st, task{free: r})
}

func (s *session) release(r *region) error {
	s.removeRegion(r)
	const mostRemembered = 64
	if len(s.freed[r.bytes]) < mostRemembered {
		s.freed[r.bytes] = append(s.freed[r.bytes], r.start)
	}
	err := s.gpu.Free(r.start)
	if r.shared != nil {
		s.client.command(opUnmap, r.start, r.bytes, 0)
		unmap(r.shared)
		r.shared = nil
	}
	return err
}

func (s *session) mallocPitch(a args) error {
	width, height := a[2], a[3]
	if width >= 1<<31 || height >= 1<<32 {
		return hip.OutOfMemory
	}
	pitch := (width + pitchAlignment - 1) / pitchAlignment * pitchAlignment
	if err := s.putWord(a[1], pitch); err != nil {
		return err
	}
	return s.allocateFor(args{a[0], pitch * height}, deviceMemory, false)
}

func (s *session) malloc3D(a args) error {
	result, width, height, depth := a[0], a[1], a[2], a[3]
	if result == 0 {
		return errNullResult
	}
	s.putOptional(result+16, 8, width)
	s.putOptional(result+24, 8, height)
	return s.mallocPitch(args{result, result + 8, width, min(height, 1<<32) * min(depth, 1<<31)})
}

func (s *session) memGetInfo(a args) error {
	free := uint64(s.dev.HBM.Bytes)
	s.putOptional(a[1], 8, free)
	for _, r := range s.regions {
		if r.kind != pinnedMemory {
			free -= min(r.bytes, free)
		}
	}
	s.putOptional(a[0], 8, free)
	return nil
}

func (s *session) getAddressRange(a args) error {
	r := s.find(a[2])
	if r == nil {
		return hip.NotFound
	}
	s.putOptional(a[0], 8, r.start)
	s.putOptional(a[1], 8, r.bytes)
	return nil
}

// pointerFields and pointerBytes describe hipPointerAttribute_t.
var pointerFields = map[string]hip.Field{
	"type": {Offset: 0, Size: 4}, "device": {Offset: 4, Size: 4}, "devicePointer": {Offset: 8, Size: 8}, "hostPointer": {Offset: 16, Size: 8},
	"isManaged": {Offset: 24, Size: 4}, "allocationFlags": {Offset: 28, Size: 4},
}

const pointerBytes = 32

// pointerFact is a fact about an address: its member of hipPointerAttribute_t and its hipPointer_attribute, where it has them.
type pointerFact struct {
	member, attributeName string
	attribute, size       int
	value                 uint64
}

func pointerFacts(r *region, address, onDevice uint64) []pointerFact {
	var onHost, managed uint64
	if r.kind != deviceMemory {
		onHost = address
	}
	if r.kind == managedMemory {
		managed = 1
	}
	return []pointerFact{
		{"type", "MEMORY_TYPE", 2, 4, uint64(r.kind)},
		{"devicePointer", "DEVICE_POINTER", 3, 8, onDevice},
		{"hostPointer", "HOST_POINTER", 4, 8, onHost},
		{"isManaged", "IS_MANAGED", 8, 4, managed},
		{"", "DEVICE_ORDINAL", 9, 4, 0},
		{"", "RANGE_START_ADDR", 11, 8, r.start},
		{"", "RANGE_SIZE", 12, 8, r.bytes},
		{"allocationFlags", "", 0, 4, r.flags},
	}
}

func (s *session) pointerAttributes(a args) error {
	const invalidDevice = -2
	data := make([]byte, pointerBytes)
	if r := s.find(a[1]); a[1] == 0 {
		return failure(hip.InvalidValue, "the pointer is null")
	} else if r == nil {
		pointerFields["device"].Put(data, invalidDevice)
	} else {
		onDevice, err := s.deviceAddress(r, a[1])
		if err != nil {
			return err
		}
		for _, fact := range pointerFacts(r, a[1], onDevice) {
			pointerFields[fact.member].Put(data, int64(fact.value))
		}
	}
	return s.putBytes(a[0], data)
}

func (s *session) pointerAttribute(a args) error {
	r := s.find(a[2])
	if r == nil {
		return hip.InvalidValue
	}
	onDevice, err := s.deviceAddress(r, a[2])
	if err != nil {
		return err
	}
	for _, fact := range pointerFacts(r, a[2], onDevice) {
		if fact.attributeName != "" && uint64(fact.attribute) == a[1] {
			return s.put(a[0], fact.size, fact.value)
		}
	}
	return failure(hip.NotSupported, "attribute %d is not supported", int32(a[1]))
}
