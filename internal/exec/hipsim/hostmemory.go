package hipsim

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

var hostMemoryCalls = []call{
	{"hipMallocManaged", "void **, size_t, unsigned", (*session).mallocManaged},
	{"hipHostMalloc", "void **, size_t, unsigned", (*session).hostMalloc},
	{"hipHostAlloc", "void **, size_t, unsigned", (*session).hostMalloc},
	{"hipMallocHost", "void **, size_t", allocating(pinnedMemory)},
	{"hipMemAllocHost", "void **, size_t", allocating(pinnedMemory)},
	{"hipHostFree", "void *", (*session).free},
	{"hipFreeHost", "void *", (*session).free},
	{"hipHostRegister", "void *, size_t, unsigned", (*session).hostRegister},
	{"hipHostUnregister", "void *", (*session).hostUnregister},
	{"hipHostGetDevicePointer", "void **, void *, unsigned", (*session).hostGetDevicePointer},
	{"hipHostGetFlags", "unsigned *, void *", (*session).hostGetFlags},
	{"hipMemPrefetchAsync", "const void *, size_t, int, hipStream_t", accept},
	{"hipMemAdvise", "const void *, size_t, hipMemoryAdvise, int", accept},
	{"hipStreamAttachMemAsync", "hipStream_t, void *, size_t, unsigned", accept},
}

func (s *session) mallocManaged(a args) error {
	const attachGlobal, attachHost = 1, 2
	if a[1] == 0 || a[2] != attachGlobal && a[2] != attachHost {
		return failure(hip.InvalidValue, "the size is 0, or the flags are neither hipMemAttachGlobal nor hipMemAttachHost")
	}
	return s.allocateFor(a, managedMemory, true)
}

func (s *session) hostMalloc(a args) error {
	const coherentAndNot = 3 << 30
	if a[2]&coherentAndNot == coherentAndNot {
		return failure(hip.InvalidValue, "memory cannot be both coherent and non-coherent")
	}
	return s.allocateFor(a, pinnedMemory, true)
}

// share backs a region with memory that the program maps at the region's device address, so that one pointer serves both.
func (s *session) share(r *region) error {
	data, err := mapShared(int(r.bytes+pageBytes-1)/pageBytes*pageBytes, func(path string) bool { return s.client.mapFile(r.start, r.bytes, path) })
	if err == nil {
		r.shared = data
		s.gpu.Share(r.start, data)
	}
	return err
}

func (m *memory) unmapAll() {
	for _, r := range m.regions {
		if r.shared != nil {
			unmap(r.shared)
		}
	}
}

func (s *session) hostRegister(a args) error {
	start, size := a[0], a[1]
	const knownFlags = 15
	if start == 0 || size == 0 || size > maxExtent || a[2] > knownFlags {
		return failure(hip.InvalidValue, "the pointer is null, the size is 0, or a flag is unknown")
	}
	if i, _ := s.search(start); s.find(start) != nil || i < len(s.regions) && s.regions[i].start < start+size {
		return hip.AlreadyRegistered
	}
	s.addRegion(&region{start: start, bytes: size, kind: pinnedMemory, flags: a[2], registered: true})
	return nil
}

func (s *session) hostUnregister(a args) error {
	r := s.find(a[0])
	if r == nil || r.start != a[0] || !r.registered {
		return hip.NotRegistered
	}
	err := s.awaitAll()
	if s.removeRegion(r); r.mirror != nil {
		s.mirrors = slices.DeleteFunc(s.mirrors, func(m *region) bool { return m == r.mirror })
		err = cmp.Or(s.release(r.mirror), err)
	}
	return err
}

func (s *session) hostRegion(address uint64) (*region, error) {
	if r := s.find(address); r != nil && r.kind != deviceMemory {
		return r, nil
	}
	return nil, failure(hip.InvalidValue, "%#x is not in memory from hipHostMalloc, hipHostRegister or hipMallocManaged", address)
}

func (s *session) hostGetFlags(a args) error {
	r, err := s.hostRegion(a[1])
	if err != nil {
		return err
	}
	return s.putInt(a[0], int(r.flags))
}

func (s *session) hostGetDevicePointer(a args) error {
	if a[2] != 0 {
		return failure(hip.InvalidValue, "the flags must be 0")
	}
	r, err := s.hostRegion(a[1])
	if err != nil {
		return err
	}
	address, err := s.deviceAddress(r, a[1])
	if err != nil {
		return err
	}
	return s.putWord(a[0], address)
}

// deviceAddress returns the address by which kernels reach a byte of a region.
func (s *session) deviceAddress(r *region, address uint64) (uint64, error) {
	if !r.registered {
		return address, nil
	}
	if r.mirror == nil {
		mirror, err := s.allocate(pinnedMemory, r.bytes, false)
		if err != nil {
			return 0, err
		}
		r.mirror, mirror.original, s.mirrors = mirror, r, append(s.mirrors, mirror)
	}
	return r.mirror.start + address - r.start, nil
}

// translateArgs points a kernel's arguments at the mirrors of registered memory.
// It reports whether any of them points into memory that the host can see.
func (s *session) translateArgs(data []byte) (hostSees bool, err error) {
	for at := 0; at+8 <= len(data) && err == nil; at += 8 {
		address := binary.LittleEndian.Uint64(data[at:])
		if r := s.find(address); r != nil && r.kind != deviceMemory {
			address, err = s.deviceAddress(r, address)
			binary.LittleEndian.PutUint64(data[at:], address)
			hostSees = true
		}
	}
	return hostSees, err
}

// changes calls a function for each run of bytes in which two slices differ.
func changes(before, after []byte, changed func(from, to int)) {
	for from := 0; from < len(after); from++ {
		to := from
		for to < len(after) && before[to] != after[to] {
			to++
		}
		if to > from {
			changed(from, to)
			from = to
		}
	}
}

// uploadMirrors brings the host's writes to registered memory to the GPU, before a kernel starts.
func (s *session) uploadMirrors() (err error) {
	for _, m := range s.mirrors {
		if m.uploaded == nil {
			m.uploaded = make([]byte, m.bytes)
		}
		now := s.scratch(m.bytes)
		s.client.read(m.original.start, now)
		changes(m.uploaded, now, func(from, to int) { err = cmp.Or(err, s.gpu.Write(m.start+uint64(from), now[from:to])) })
		copy(m.uploaded, now)
	}
	return err
}

// downloadMirrors hands back the bytes that a kernel changed, and no others, since the host may have written to those.
func (s *session) downloadMirrors() error {
	for _, m := range s.mirrors {
		now := s.scratch(uint64(len(m.uploaded)))
		if err := s.gpu.Read(m.start, now); err != nil {
			return err
		}
		changes(m.uploaded, now, func(from, to int) { s.client.write(m.original.start+uint64(from), now[from:to]) })
		copy(m.uploaded, now)
	}
	return nil
}
