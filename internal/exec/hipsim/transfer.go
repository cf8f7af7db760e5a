package hipsim

import (
	"bytes"

	"github.com/cdnasim/cdnasim/device"
)

const (
	pieceBytes = 1 << 20
	// hostLinkGBps is the peak of 16 lanes of PCIe 5 in one direction.
	hostLinkGBps = 64
)

// engine is what carries a transfer out. Each does one at a time, beside the others and beside kernels.
type engine int

const (
	toDeviceEngine engine = iota
	toHostEngine
	// withinDevice stands for the runtime's own kernels, which copy and fill device memory.
	withinDevice
	withinHost
	engines
)

// place is one end of a transfer. Its region is nil for pageable memory.
type place struct {
	address, pitch, slicePitch uint64
	region                     *region
}

func (p place) onDevice() bool { return p.region != nil && p.region.kind != pinnedMemory }
func (p place) hostSees() bool { return p.region == nil || p.region.kind != deviceMemory }

// inSimulator says that the bytes are reached through the GPU, and not by asking the program.
func (p place) inSimulator() bool { return p.region != nil && !p.region.registered }

// transfer is a copy or a fill of depth slices of height rows of width bytes.
type transfer struct {
	dst, src             place
	width, height, depth uint64
	// pattern is set for a fill. staged is set for a copy whose source was read when it was queued.
	pattern, staged []byte
}

func (t *transfer) bytes() uint64 { return t.width * t.height * t.depth }

func (t *transfer) engine() engine {
	switch fromDevice := t.pattern != nil || t.src.onDevice(); {
	case fromDevice && t.dst.onDevice():
		return withinDevice
	case fromDevice:
		return toHostEngine
	case t.dst.onDevice():
		return toDeviceEngine
	}
	return withinHost
}

func (t *transfer) name() string {
	if t.pattern != nil {
		return "fill"
	}
	return [engines]string{"copy to device", "copy to host", "copy within device", "copy within host"}[t.engine()]
}

// durationUS gives a transfer the fixed time of a launch, and then the rate of the link or of HBM.
func (t *transfer) durationUS(d *device.Device) float64 {
	gbps := float64(hostLinkGBps)
	if t.engine() == withinDevice {
		if gbps = d.HBM.PeakGBps * d.HBM.WriteEfficiency; t.pattern == nil {
			gbps = d.HBM.PeakGBps * d.HBM.ReadEfficiency / 2
		}
	}
	return d.Launch.StartUS + d.Launch.TailUS + float64(t.bytes())/(gbps*1e3)
}

// move carries a transfer out.
func (s *session) move(t *transfer) error {
	buffer := t.staged
	if size := min(t.width, pieceBytes); t.pattern != nil {
		buffer = bytes.Repeat(t.pattern, int(size)/len(t.pattern))
	} else if buffer == nil {
		buffer = s.scratch(size)
	}
	for row := range t.height * t.depth {
		z, y := row/t.height, row%t.height
		for at := uint64(0); at < t.width; at += uint64(len(buffer)) {
			piece := buffer[:min(t.width-at, uint64(len(buffer)))]
			if t.pattern == nil && t.staged == nil {
				if err := s.load(t.src, z*t.src.slicePitch+y*t.src.pitch+at, piece); err != nil {
					return err
				}
			}
			if err := s.store(t.dst, z*t.dst.slicePitch+y*t.dst.pitch+at, piece); err != nil {
				return err
			}
		}
	}
	if t.engine() == withinDevice {
		s.displaceCaches(t.bytes())
	}
	return nil
}

// displaceCaches empties the caches that some bytes of other data would fill. Benchmarks rely on that to start cold.
func (s *session) displaceCaches(bytes uint64) {
	if bytes >= uint64(s.dev.LLC.Bytes) {
		s.gpu.FlushCaches()
	} else if bytes >= uint64(s.dev.L2.Bytes)*uint64(s.dev.XCDs) {
		s.gpu.FlushL2()
	}
}

// scratch returns a buffer that is good until the next call.
func (m *memory) scratch(size uint64) []byte {
	if uint64(len(m.buffer)) < size {
		m.buffer = make([]byte, size)
	}
	return m.buffer[:size]
}

func (s *session) load(p place, offset uint64, dst []byte) error {
	if p.inSimulator() {
		return s.gpu.Read(p.address+offset, dst)
	}
	s.client.read(p.address+offset, dst)
	return s.client.err
}

func (s *session) store(p place, offset uint64, src []byte) error {
	if p.inSimulator() {
		return s.gpu.Write(p.address+offset, src)
	}
	s.client.write(p.address+offset, src)
	return s.client.err
}
