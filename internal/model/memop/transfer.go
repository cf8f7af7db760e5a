package memop

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// load fills registers from whichever memory each lane reaches.
func (c *compiler) load(space Space, e element, locate locator, read transport) *Op {
	dst := c.vector(c.inst.Dst, e.registers())
	shape := Shape{Space: space, Action: Load, Bytes: e.bytes}
	return &Op{shape, locate, func(s *wave.State, a *Access, mem Memory) error {
		if a.LDS != 0 {
			gather(e, s.VGPR[dst:], s.LDS, &a.Addr, a.LDS)
		}
		if a.Scratch != 0 {
			at, err := private(s, a, e.bytes)
			if err != nil {
				return err
			}
			gather(e, s.VGPR[dst:], s.Scratch, at, a.Scratch)
		}
		lanes := a.Global | a.Dropped
		if lanes == 0 {
			return nil
		}
		data := staging(s, e.bytes)
		if err := read(s, a, mem, data, e.bytes); err != nil {
			return err
		}
		if e.bytes == 4 && lanes == allLanes {
			copy(bytesOf(&s.VGPR[dst]), data)
		} else {
			unstage(s, e, dst, lanes)
		}
		return nil
	}}
}

// collect reads the bytes of the lanes that reach device memory or scratch.
func collect(s *wave.State, a *Access, mem Memory, data []byte, bytes int, read transport) error {
	if a.Scratch != 0 {
		at, err := private(s, a, bytes)
		if err != nil {
			return err
		}
		for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			copy(data[lane*bytes:][:bytes], s.Scratch[at[lane]:])
		}
	}
	return read(s, a, mem, data, bytes)
}

// store writes registers to whichever memory each lane reaches.
func (c *compiler) store(space Space, e element, locate locator, write transport) *Op {
	src := c.vector(c.inst.Data, e.registers())
	shape := Shape{Space: space, Action: Store, Bytes: e.bytes}
	return &Op{shape, locate, func(s *wave.State, a *Access, mem Memory) error {
		if a.LDS != 0 {
			scatter(e, s.VGPR[src:], s.LDS, &a.Addr, a.LDS)
		}
		if a.Scratch != 0 {
			at, err := private(s, a, e.bytes)
			if err != nil {
				return err
			}
			scatter(e, s.VGPR[src:], s.Scratch, at, a.Scratch)
		}
		if a.Global == 0 {
			return nil
		}
		return write(s, a, mem, stage(s, e, src, a.Global), e.bytes)
	}}
}

// unstage fills the registers at dst of some lanes from the staging area, all of which vector code may read.
func unstage(s *wave.State, e element, dst int, lanes uint64) {
	gather(e, s.VGPR[dst:], staging(s, widest), &packed[e.bytes], lanes)
}

// stage returns the bytes that some lanes store from the registers at src, lane after lane.
func stage(s *wave.State, e element, src int, lanes uint64) []byte {
	if e.bytes == 4 {
		return bytesOf(&s.VGPR[src])
	}
	data := staging(s, e.bytes)
	scatter(e, s.VGPR[src:], data, &packed[e.bytes], lanes)
	return data
}

// private returns where the access's scratch lanes lie in the wave's scratch.
func private(s *wave.State, a *Access, bytes int) (*wave.Vec, error) {
	// The registers before this one are the staging area.
	at, size := &s.Temp.Vec[widest/4], uint64(len(s.Scratch)/wave.Lanes)
	if lowest, highest := a.Span(a.Scratch); lowest == highest && highest <= size && highest+uint64(bytes) <= size {
		// Spills and arrays with a uniform index are nearly all of scratch's use.
		for lane, place := 0, uint32(lowest); lane < wave.Lanes; lane, place = lane+2, place+2*uint32(size) {
			at[lane], at[lane+1] = place, place+uint32(size)
		}
		return at, nil
	}
	for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		offset := a.Addr[lane]
		if offset > size || offset+uint64(bytes) > size {
			return nil, fmt.Errorf("lane %d touches %d bytes at scratch offset %d, but a lane has %d bytes of scratch",
				lane, bytes, int32(offset), size)
		}
		at[lane] = uint32(uint64(lane)*size + offset)
	}
	return at, nil
}

// loadToLDS lands each lane's bytes in LDS, after the previous lane's. A byte or a short fills a dword,
// and a lane that fails the range check writes zeros.
func (c *compiler) loadToLDS(space Space, e element, locate locator, read transport) *Op {
	stride := landingStride(e.bytes)
	shape := Shape{Space: space, Action: Load, Bytes: e.bytes, ToLDS: true}
	return &Op{shape, c.landing(locate, stride), func(s *wave.State, a *Access, mem Memory) error {
		lanes := a.Global | a.Dropped | a.Scratch
		if e.bytes == stride && lanes == allLanes {
			if tile := window(s.LDS, a.Second[0], uint64(wave.Lanes*stride)); tile != nil {
				return collect(s, a, mem, tile, e.bytes, read)
			}
		}
		data := staging(s, e.bytes)
		if err := collect(s, a, mem, data, e.bytes, read); err != nil {
			return err
		}
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			for at := 0; at < e.bytes; at += 4 {
				value := e.widen(peek(data, uint32(lane*e.bytes+at), min(e.bytes, 4)))
				poke(s.LDS, a.Second[lane]+uint32(at), 4, value)
			}
		}
		return nil
	}}
}

func landingStride(bytes int) int {
	if bytes > 4 {
		return widest
	}
	return 4
}

// landing adds the LDS offsets of a direct load to a locator. The immediate offset moves both addresses.
func (c *compiler) landing(locate locator, stride int) locator {
	mask, offset, pattern := c.m0Mask()&^3, uint32(c.inst.Offset), &packed[stride]
	return func(s *wave.State, a *Access) {
		locate(s, a)
		shift(&a.Second, pattern, s.SGPR[isa.M0]&mask+offset)
	}
}
