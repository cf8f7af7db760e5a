package hipsim

import (
	"cmp"
	"encoding/binary"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	// stagedBytes is the largest copy from pageable memory that ROCm queues without waiting for it.
	stagedBytes = 4 << 20
	// maxExtent keeps the products of sizes and pitches from overflowing.
	maxExtent = 1 << 50
)

const (
	copyParams   = "void *, const void *, size_t, hipMemcpyKind"
	copy2DParams = "void *, size_t, const void *, size_t, size_t, size_t, hipMemcpyKind"
	peerParams   = "void *, int, const void *, int, size_t"
	toSymbol     = "const void *, const void *, size_t, size_t, hipMemcpyKind"
	fromSymbol   = "void *, const void *, size_t, size_t, hipMemcpyKind"
	andStream    = ", hipStream_t"
)

// transferReader checks a call's arguments, and returns the transfer that they ask for.
type transferReader func(*session, args) (*transfer, error)

var copyCalls = transferCalls()

// transferCalls gives each kind of transfer its two calls: one that waits, and one that takes a stream.
func transferCalls() []call {
	calls := []call{{"hipMemcpyWithStream", copyParams + andStream, onStream(4, transferring((*session).readCopy, false))}}
	for _, c := range []struct {
		name, params string
		read         transferReader
	}{
		{"hipMemcpy", copyParams, (*session).readCopy},
		{"hipMemcpyHtoD", "hipDeviceptr_t, const void *, size_t", copying(hip.HostToDevice)},
		{"hipMemcpyDtoH", "void *, hipDeviceptr_t, size_t", copying(hip.DeviceToHost)},
		{"hipMemcpyDtoD", "hipDeviceptr_t, hipDeviceptr_t, size_t", copying(hip.DeviceToDevice)},
		{"hipMemcpyPeer", peerParams, (*session).readPeerCopy},
		{"hipMemcpy2D", copy2DParams, (*session).readCopy2D},
		{"hipMemcpy3D", "const hipMemcpy3DParms *", (*session).readCopy3D},
		{"hipMemcpyToSymbol", toSymbol, symbolAt(0)},
		{"hipMemcpyFromSymbol", fromSymbol, symbolAt(1)},
		{"hipMemset", "void *, int, size_t", filling(1)},
		{"hipMemsetD8", "hipDeviceptr_t, unsigned char, size_t", filling(1)},
		{"hipMemsetD16", "hipDeviceptr_t, unsigned short, size_t", filling(2)},
		{"hipMemsetD32", "hipDeviceptr_t, int, size_t", filling(4)},
		{"hipMemset2D", "void *, size_t, int, size_t, size_t", (*session).readFill2D},
		{"hipMemset3D", "hipPitchedPtr, int, hipExtent", (*session).readFill3D},
	} {
		// A request's words past the call's own are zero, which names the default stream.
		stream := wordsOf(c.params)
		calls = append(calls, call{c.name, c.params, onStream(stream, transferring(c.read, false))},
			call{c.name + "Async", c.params + andStream, onStream(stream, transferring(c.read, true))})
	}
	return calls
}

// transferring serves a copy or a fill. Which of them wait follows ROCm: nothing within the device does,
// and whatever involves pageable memory does, except for a small asynchronous copy to the device.
func transferring(read transferReader, async bool) streamServer {
	return func(s *session, st *stream, a args) error {
		t, err := read(s, a)
		if err != nil || t.bytes() == 0 {
			return cmp.Or(err, s.broken)
		}
		pageable := t.dst.region == nil || t.pattern == nil && t.src.region == nil
		waits := t.engine() != withinDevice || t.dst.hostSees() || t.pattern == nil && t.src.hostSees()
		switch {
		case st.capture != nil && !async:
			return st.capture.invalidate(hip.CaptureUnsupported, "a capturing stream takes only the Async form of this call")
		case st.capture != nil, async && !pageable:
			waits = false
		case async && t.engine() == toDeviceEngine && t.bytes() == t.width && t.width <= stagedBytes:
			t.staged, waits = make([]byte, t.width), false
			s.client.read(t.src.address, t.staged)
		}
		if err := s.submit(st, task{transfer: t}); err != nil || !waits {
			return err
		}
		return s.await(st.last)
	}
}

// locate finds where one end of a transfer lies. As in HIP, the address decides, whatever direction the caller states.
func (s *session) locate(t *transfer, p *place) error {
	p.region = s.find(p.address)
	r := p.region
	if t.height > 1 && t.width > p.pitch {
		return hip.InvalidPitch
	}
	if float64(max(t.width, p.pitch))*float64(t.height)+float64(p.slicePitch)*float64(t.depth) > maxExtent {
		return failure(hip.InvalidValue, "the size is larger than any memory")
	}
	switch size := (t.depth-1)*p.slicePitch + (t.height-1)*p.pitch + t.width; {
	case p.address == 0:
		return failure(hip.InvalidValue, "a pointer is null")
	case r == nil && hbm.InRange(p.address):
		return failure(hip.InvalidValue, "%#x is in no allocation, or has been freed", p.address)
	case r != nil && size > r.start+r.bytes-p.address:
		return failure(hip.InvalidValue, "%d bytes at offset %d run past the end of an allocation of %d", size, p.address-r.start, r.bytes)
	case r != nil && r.original != nil:
		p.address, p.region = r.original.start+p.address-r.start, r.original
	}
	return nil
}

func (t *transfer) isEmpty() bool { return t.width == 0 || t.height == 0 || t.depth == 0 }

func (s *session) checkCopy(t *transfer, kind int32) (*transfer, error) {
	if t.isEmpty() {
		return t, nil
	}
	if (kind < 0 || kind > hip.CopyDefault) && kind != hip.DeviceToDeviceNoCU {
		return nil, hip.InvalidMemcpyDirection
	}
	if err := cmp.Or(s.locate(t, &t.dst), s.locate(t, &t.src)); err != nil {
		return nil, err
	}
	if t.dst.region == nil && t.src.region == nil && kind != hip.HostToHost && kind != hip.CopyDefault {
		return nil, failure(hip.InvalidValue, "neither %#x nor %#x is in device memory", t.dst.address, t.src.address)
	}
	return t, nil
}

func (s *session) readCopy(a args) (*transfer, error) {
	return s.checkCopy(&transfer{dst: place{address: a[0]}, src: place{address: a[1]}, width: a[2], height: 1, depth: 1}, int32(a[3]))
}

func copying(kind uint64) transferReader {
	return func(s *session, a args) (*transfer, error) { return s.readCopy(args{a[0], a[1], a[2], kind}) }
}

func (s *session) readPeerCopy(a args) (*transfer, error) {
	if a[1] != 0 || a[3] != 0 {
		return nil, hip.InvalidDevice
	}
	return s.readCopy(args{a[0], a[2], a[4], hip.DeviceToDevice})
}

func (s *session) readCopy2D(a args) (*transfer, error) {
	dst, src := place{address: a[0], pitch: a[1]}, place{address: a[2], pitch: a[3]}
	return s.checkCopy(&transfer{dst: dst, src: src, width: a[4], height: a[5], depth: 1}, int32(a[6]))
}

// copy3DEnd is the source or the destination in a hipMemcpy3DParms.
type copy3DEnd struct{ Array, X, Y, Z, Pointer, Pitch, Width, Height uint64 }

func (e copy3DEnd) place() place {
	return place{address: e.Pointer + (e.Z*e.Height+e.Y)*e.Pitch + e.X, pitch: e.Pitch, slicePitch: e.Pitch * e.Height}
}

// copy3DParams is a hipMemcpy3DParms.
type copy3DParams struct {
	Src, Dst             copy3DEnd
	Width, Height, Depth uint64
	Kind                 int32
}

func (s *session) readCopy3D(a args) (*transfer, error) {
	if a[0] == 0 {
		return nil, errNullParams
	}
	p := decode[copy3DParams](s.client, a[0])
	if p.Src.Array != 0 || p.Dst.Array != 0 {
		return nil, failure(hip.NotSupported, "texture arrays are not supported")
	}
	return s.checkCopy(&transfer{dst: p.Dst.place(), src: p.Src.place(), width: p.Width, height: p.Height, depth: p.Depth}, p.Kind)
}

// symbolAt serves a copy in which one of the two ends is a variable's name, with an offset.
func symbolAt(end int) transferReader {
	return func(s *session, a args) (*transfer, error) {
		r, err := s.variable(a[end])
		if err != nil {
			return nil, err
		}
		size, offset := a[2], a[3]
		if offset > r.bytes || size > r.bytes-offset {
			return nil, failure(hip.InvalidValue, "%d bytes at offset %d run past the end of a variable of %d", size, offset, r.bytes)
		}
		a[end], a[3] = r.start+offset, hip.CopyDefault
		return s.readCopy(a)
	}
}

// checkFill describes a fill whose width counts elements.
func (s *session) checkFill(dst place, value, elementBytes, width, height, depth uint64) (*transfer, error) {
	t := &transfer{
		dst: dst, width: min(width, maxExtent) * elementBytes, height: height, depth: depth,
		pattern: binary.LittleEndian.AppendUint64(nil, value)[:elementBytes],
	}
	if t.isEmpty() {
		return t, nil
	}
	if err := s.locate(t, &t.dst); err != nil {
		return nil, err
	}
	if t.dst.region == nil {
		return nil, failure(hip.InvalidValue, "%#x is not in device memory", dst.address)
	}
	return t, nil
}

func filling(elementBytes uint64) transferReader {
	return func(s *session, a args) (*transfer, error) {
		return s.checkFill(place{address: a[0]}, a[1], elementBytes, a[2], 1, 1)
	}
}

func (s *session) readFill2D(a args) (*transfer, error) {
	return s.checkFill(place{address: a[0], pitch: a[1]}, a[2], 1, a[3], a[4], 1)
}

func (s *session) readFill3D(a args) (*transfer, error) {
	return s.checkFill(place{address: a[0], pitch: a[1], slicePitch: a[1] * a[3]}, a[4], 1, a[5], a[6], a[7])
}

// fillParams is a hipMemsetParams.
type fillParams struct {
	Dst             uint64
	ElementBytes, _ uint32
	Height, Pitch   uint64
	Value, _        uint32
	Width           uint64
}

func (s *session) readFillParams(a args) (*transfer, error) {
	if a[0] == 0 {
		return nil, errNullParams
	}
	p := decode[fillParams](s.client, a[0])
	if p.ElementBytes != 1 && p.ElementBytes != 2 && p.ElementBytes != 4 {
		return nil, failure(hip.InvalidValue, "an element has 1, 2 or 4 bytes, not %d", p.ElementBytes)
	}
	return s.checkFill(place{address: p.Dst, pitch: p.Pitch}, uint64(p.Value), uint64(p.ElementBytes), p.Width, p.Height, 1)
}
