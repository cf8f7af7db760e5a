package hipsim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	pitchAlignment = 256
	pageBytes      = 4096
)

// memoryType is a hipMemoryType.
type memoryType int64

const (
	unregistered memoryType = iota
	pinnedMemory
	deviceMemory
	managedMemory
)

// region is an allocation, or a variable of a module.
type region struct {
	start, bytes uint64
	kind         memoryType
	variable     bool
	// file backs pinned and managed memory, which the program has mapped at start.
	file *os.File
	// exposed says that a kernel may know the address. Only then is the file copied in and out around each launch.
	exposed bool
	// uploaded is the file as it was before the running launch.
	uploaded []byte
}

var memoryCalls = []call{
	{"hipMalloc", "void **, size_t", allocating(deviceMemory)},
	{"hipMallocAsync", "void **, size_t, hipStream_t", onStream(2, allocating(deviceMemory))},
	{"hipExtMallocWithFlags", "void **, size_t, unsigned", allocating(deviceMemory)},
	{"hipMallocManaged", "void **, size_t, unsigned", allocating(managedMemory)},
	{"hipHostMalloc", "void **, size_t, unsigned", allocating(pinnedMemory)},
	{"hipHostAlloc", "void **, size_t, unsigned", allocating(pinnedMemory)},
	{"hipMallocHost", "void **, size_t", allocating(pinnedMemory)},
	{"hipMallocPitch", "void **, size_t *, size_t, size_t", (*session).mallocPitch},
	{"hipFree", "void *", (*session).free},
	{"hipFreeAsync", "void *, hipStream_t", onStream(1, (*session).free)},
	{"hipHostFree", "void *", (*session).free},
	{"hipFreeHost", "void *", (*session).free},
	{"hipHostRegister", "void *, size_t, unsigned", accept},
	{"hipHostUnregister", "void *", accept},
	{"hipMemPrefetchAsync", "const void *, size_t, int, hipStream_t", accept},
	{"hipMemAdvise", "const void *, size_t, hipMemoryAdvise, int", accept},
	{"hipHostGetDevicePointer", "void **, void *, unsigned", (*session).hostGetDevicePointer},
	{"hipMemGetInfo", "size_t *, size_t *", (*session).memGetInfo},
	{"hipMemGetAddressRange", "hipDeviceptr_t *, size_t *, hipDeviceptr_t", (*session).getAddressRange},
	{"hipPointerGetAttributes", "hipPointerAttribute_t *, const void *", (*session).pointerAttributes},
}

func allocating(kind memoryType) func(*session, args) error {
	return func(s *session, a args) error {
		if a[0] == 0 || a[1] == 0 {
			return s.putWord(a[0], 0)
		}
		r, err := s.allocate(kind, a[1])
		if err != nil {
			s.putOptional(a[0], 8, 0)
			return err
		}
		return s.putWord(a[0], r.start)
	}
}

func (s *session) allocate(kind memoryType, size uint64) (*region, error) {
	if size > uint64(s.dev.HBM.Bytes) {
		return nil, hip.OutOfMemory
	}
	address, err := s.gpu.Alloc(int64(size))
	if err != nil {
		return nil, failure(hip.OutOfMemory, "%v", err)
	}
	r := &region{start: address, bytes: size, kind: kind, exposed: kind == managedMemory}
	if kind != deviceMemory {
		if err := s.share(r); err != nil {
			return nil, failure(hip.OutOfMemory, "%v", errors.Join(err, s.gpu.Free(address)))
		}
	}
	s.addRegion(r)
	return r, nil
}

// share gives a region a file, and has the program map it.
func (s *session) share(r *region) error {
	file, err := os.CreateTemp(s.server.folder, "memory")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err = file.Truncate(int64(r.bytes)); err == nil && !s.client.mapFile(r.start, r.bytes, file.Name()) {
		err = errors.New("the program could not map host memory at its device address")
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	r.file = file
	return nil
}

func (s *session) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(s.regions, address, func(r *region, address uint64) int { return cmp.Compare(r.start, address) })
}

func (s *session) addRegion(r *region) {
	if i, found := s.search(r.start); !found {
		s.regions = slices.Insert(s.regions, i, r)
	}
}

// find returns the region that holds an address, or nil.
func (s *session) find(address uint64) *region {
	i, found := s.search(address)
	if !found {
		i--
	}
	if i < 0 || address-s.regions[i].start >= s.regions[i].bytes {
		return nil
	}
	return s.regions[i]
}

func (s *session) free(a args) error {
	if a[0] == 0 {
		return nil
	}
	i, found := s.search(a[0])
	if !found || s.regions[i].variable {
		return failure(hip.InvalidValue, "%#x is not the start of an allocation, or has been freed", a[0])
	}
	r := s.regions[i]
	s.regions = slices.Delete(s.regions, i, i+1)
	if r.file != nil {
		s.client.command(opUnmap, r.start, r.bytes, "")
		r.file.Close()
	}
	return s.gpu.Free(r.start)
}

func (s *session) closeFiles() {
	for _, r := range s.regions {
		if r.file != nil {
			r.file.Close()
		}
	}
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
	return allocating(deviceMemory)(s, args{a[0], pitch * height})
}

func (s *session) hostGetDevicePointer(a args) error {
	r := s.find(a[1])
	if r == nil || r.file == nil {
		return failure(hip.NotSupported, "kernels reach host memory only if it comes from hipHostMalloc or hipMallocManaged")
	}
	r.exposed = true
	return s.putWord(a[0], a[1])
}

func (s *session) memGetInfo(a args) error {
	free := uint64(s.dev.HBM.Bytes)
	s.putOptional(a[1], 8, free)
	for _, r := range s.regions {
		free -= min(r.bytes, free)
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
	"type": {Offset: 0, Size: 4}, "devicePointer": {Offset: 8, Size: 8}, "hostPointer": {Offset: 16, Size: 8}, "isManaged": {Offset: 24, Size: 4},
}

const pointerBytes = 32

func (s *session) pointerAttributes(a args) error {
	data := make([]byte, pointerBytes)
	if r := s.find(a[1]); r != nil {
		pointerFields["type"].Put(data, int64(r.kind))
		pointerFields["devicePointer"].Put(data, int64(a[1]))
		if r.file != nil {
			pointerFields["hostPointer"].Put(data, int64(a[1]))
		}
		if r.kind == managedMemory {
			pointerFields["isManaged"].Put(data, 1)
		}
	}
	return s.putBytes(a[0], data)
}

// expose notes the pinned regions that data points into. Staging buffers, which no kernel sees, stay free of cost.
func (s *session) expose(data []byte) (found bool) {
	for _, r := range s.regions {
		if r.file == nil || r.exposed {
			continue
		}
		for at := 0; at+8 <= len(data) && !r.exposed; at += 8 {
			r.exposed = binary.LittleEndian.Uint64(data[at:])-r.start <= r.bytes
		}
		found = found || r.exposed
	}
	return found
}

// upload copies the host memory that kernels may reach into the simulator.
func (s *session) upload() error {
	for again := true; again; {
		again = false
		for _, r := range s.regions {
			if !r.exposed || r.uploaded != nil {
				continue
			}
			r.uploaded = make([]byte, r.bytes)
			if _, err := r.file.ReadAt(r.uploaded, 0); err != nil {
				return err
			}
			if err := s.gpu.Write(r.start, r.uploaded); err != nil {
				return err
			}
			again = s.expose(r.uploaded) || again
		}
	}
	return nil
}

// download hands back the pages that a launch changed.
func (s *session) download() error {
	var errs []error
	buffer := make([]byte, pageBytes)
	for _, r := range s.regions {
		for at := 0; at < len(r.uploaded); at += pageBytes {
			page := buffer[:min(pageBytes, len(r.uploaded)-at)]
			err := s.gpu.Read(r.start+uint64(at), page)
			if err == nil && !bytes.HasPrefix(r.uploaded[at:], page) {
				_, err = r.file.WriteAt(page, int64(at))
			}
			if err != nil {
				errs = append(errs, err)
				break
			}
		}
		r.uploaded = nil
	}
	return errors.Join(errs...)
}
