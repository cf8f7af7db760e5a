package hipsim

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	pieceBytes = 1 << 20
	// hostLinkGBps is the peak of 16 lanes of PCIe 5 in one direction.
	hostLinkGBps = 64
)

const (
	copyParams   = "void *, const void *, size_t, hipMemcpyKind"
	copy2DParams = "void *, size_t, const void *, size_t, size_t, size_t, hipMemcpyKind"
	toSymbol     = "const void *, const void *, size_t, size_t, hipMemcpyKind"
	fromSymbol   = "void *, const void *, size_t, size_t, hipMemcpyKind"
	set2DParams  = "void *, size_t, int, size_t, size_t"
	andStream    = ", hipStream_t"
)

var copyCalls = []call{
	{"hipMemcpy", copyParams, (*session).memcpy},
	{"hipMemcpyAsync", copyParams + andStream, onStream(4, (*session).memcpy)},
	{"hipMemcpyWithStream", copyParams + andStream, onStream(4, (*session).memcpy)},
	{"hipMemcpyHtoD", "hipDeviceptr_t, const void *, size_t", copying(hip.HostToDevice)},
	{"hipMemcpyDtoH", "void *, hipDeviceptr_t, size_t", copying(hip.DeviceToHost)},
	{"hipMemcpyDtoD", "hipDeviceptr_t, hipDeviceptr_t, size_t", copying(hip.DeviceToDevice)},
	{"hipMemcpyHtoDAsync", "hipDeviceptr_t, const void *, size_t" + andStream, onStream(3, copying(hip.HostToDevice))},
	{"hipMemcpyDtoHAsync", "void *, hipDeviceptr_t, size_t" + andStream, onStream(3, copying(hip.DeviceToHost))},
	{"hipMemcpyDtoDAsync", "hipDeviceptr_t, hipDeviceptr_t, size_t" + andStream, onStream(3, copying(hip.DeviceToDevice))},
	{"hipMemcpy2D", copy2DParams, (*session).memcpy2D},
	{"hipMemcpy2DAsync", copy2DParams + andStream, onStream(7, (*session).memcpy2D)},
	{"hipMemcpyToSymbol", toSymbol, symbolAt(0)},
	{"hipMemcpyToSymbolAsync", toSymbol + andStream, onStream(5, symbolAt(0))},
	{"hipMemcpyFromSymbol", fromSymbol, symbolAt(1)},
	{"hipMemcpyFromSymbolAsync", fromSymbol + andStream, onStream(5, symbolAt(1))},
	{"hipMemset", "void *, int, size_t", setting(1)},
	{"hipMemsetAsync", "void *, int, size_t" + andStream, onStream(3, setting(1))},
	{"hipMemsetD8", "hipDeviceptr_t, unsigned char, size_t", setting(1)},
	{"hipMemsetD8Async", "hipDeviceptr_t, unsigned char, size_t" + andStream, onStream(3, setting(1))},
	{"hipMemsetD16", "hipDeviceptr_t, unsigned short, size_t", setting(2)},
	{"hipMemsetD16Async", "hipDeviceptr_t, unsigned short, size_t" + andStream, onStream(3, setting(2))},
	{"hipMemsetD32", "hipDeviceptr_t, int, size_t", setting(4)},
	{"hipMemsetD32Async", "hipDeviceptr_t, int, size_t" + andStream, onStream(3, setting(4))},
	{"hipMemset2D", set2DParams, (*session).memset2D},
	{"hipMemset2DAsync", set2DParams + andStream, onStream(5, (*session).memset2D)},
}

// place is one end of a copy.
type place struct {
	address  uint64
	onDevice bool
}

// locate finds where a range lies. As in HIP, the address decides; the caller's claim only catches stale pointers.
func (s *session) locate(address, size uint64, claimsDevice bool) (place, error) {
	r := s.find(address)
	switch {
	case address == 0:
		return place{}, failure(hip.InvalidValue, "a pointer is null")
	case r == nil && claimsDevice:
		return place{}, failure(hip.InvalidValue, "%#x is not in device memory, or has been freed", address)
	case r != nil && size > r.start+r.bytes-address:
		return place{}, failure(hip.InvalidValue, "%d bytes at offset %d run past the end of an allocation of %d", size, address-r.start, r.bytes)
	}
	return place{address, r != nil && r.file == nil}, nil
}

func (s *session) load(p place, offset uint64, dst []byte) error {
	if p.onDevice {
		return s.gpu.Read(p.address+offset, dst)
	}
	s.client.read(p.address+offset, dst)
	return s.client.err
}

func (s *session) store(p place, offset uint64, src []byte) error {
	if p.onDevice {
		s.expose(src)
		return s.gpu.Write(p.address+offset, src)
	}
	s.client.write(p.address+offset, src)
	return s.client.err
}

// advance charges the GPU's clock for bytes that move at a rate in GB/s.
func (s *session) advance(bytes uint64, gbps float64) { s.nowUS += float64(bytes) / (gbps * 1e3) }

func (s *session) memcpy(a args) error {
	size, kind := a[2], int32(a[3])
	if kind == hip.DeviceToDeviceNoCU {
		kind = hip.DeviceToDevice
	}
	if kind < 0 || kind > hip.CopyDefault {
		return hip.InvalidMemcpyDirection
	}
	if size == 0 || s.broken != nil {
		return s.broken
	}
	dst, dstErr := s.locate(a[0], size, kind == hip.HostToDevice || kind == hip.DeviceToDevice)
	src, srcErr := s.locate(a[1], size, kind == hip.DeviceToHost || kind == hip.DeviceToDevice)
	err := cmp.Or(dstErr, srcErr)
	buffer := make([]byte, min(size, pieceBytes))
	for at := uint64(0); at < size && err == nil; at += pieceBytes {
		piece := buffer[:min(size-at, pieceBytes)]
		if err = s.load(src, at, piece); err == nil {
			err = s.store(dst, at, piece)
		}
	}
	switch {
	case dst.onDevice && src.onDevice:
		s.advance(2*size, s.dev.HBM.PeakGBps*s.dev.HBM.ReadEfficiency)
	case dst.onDevice || src.onDevice:
		s.advance(size, hostLinkGBps)
	}
	return err
}

func copying(kind uint64) func(*session, args) error {
	return func(s *session, a args) error { return s.memcpy(args{a[0], a[1], a[2], kind}) }
}

func (s *session) memcpy2D(a args) error {
	dstPitch, srcPitch, width, height := a[1], a[3], a[4], a[5]
	if width > dstPitch || width > srcPitch {
		return hip.InvalidPitch
	}
	for row := uint64(0); row < height && width > 0; row++ {
		if err := s.memcpy(args{a[0] + row*dstPitch, a[2] + row*srcPitch, width, a[6]}); err != nil {
			return err
		}
	}
	return nil
}

// symbolAt serves a copy in which one of the two ends is a variable's name, with an offset.
func symbolAt(end int) func(*session, args) error {
	return func(s *session, a args) error {
		r, err := s.variable(a[end])
		if err != nil {
			return err
		}
		size, offset := a[2], a[3]
		if offset > r.bytes || size > r.bytes-offset {
			return failure(hip.InvalidValue, "%d bytes at offset %d run past the end of a variable of %d", size, offset, r.bytes)
		}
		a[end], a[3] = r.start+offset, hip.CopyDefault
		return s.memcpy(a)
	}
}

func setting(elementBytes uint64) func(*session, args) error {
	return func(s *session, a args) error {
		if a[2] == 0 || s.broken != nil {
			return s.broken
		}
		size := min(a[2], 1<<60) * elementBytes
		dst, err := s.locate(a[0], size, true)
		element := binary.LittleEndian.AppendUint64(nil, a[1])[:elementBytes]
		pattern := bytes.Repeat(element, int(min(size, pieceBytes)/elementBytes))
		for at := uint64(0); at < size && err == nil; at += pieceBytes {
			err = s.store(dst, at, pattern[:min(size-at, pieceBytes)])
		}
		if err == nil {
			s.advance(size, s.dev.HBM.PeakGBps*s.dev.HBM.WriteEfficiency)
		}
		return err
	}
}

func (s *session) memset2D(a args) error {
	pitch, width, height := a[1], a[3], a[4]
	if width > pitch {
		return hip.InvalidPitch
	}
	for row := uint64(0); row < height && width > 0; row++ {
		if err := setting(1)(s, args{a[0] + row*pitch, a[2], width}); err != nil {
			return err
		}
	}
	return nil
}
