package memop

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var shuffleShape = Shape{Space: LDS, Action: Shuffle, Bytes: 4}

// pull gives each active lane the value of the lane that its address names, or zero if that one is inactive.
func pull(dst, src int) executor {
	return func(s *wave.State, a *Access, _ Memory) error {
		pullLanes(&s.VGPR[dst], &s.VGPR[src], &a.Addr, s.Exec())
		return nil
	}
}

func pullLanesGo(dst, src *wave.Vec, addr *[wave.Lanes]uint64, exec uint64) {
	values := *src
	for lanes := ^exec; lanes != 0; lanes &= lanes - 1 {
		values[first(lanes)] = 0
	}
	for lanes := exec; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		dst[lane] = values[addr[lane]/4%wave.Lanes]
	}
}

// push sends each active lane's value to the lane that its address names. The highest sender wins.
func push(dst, src int) executor {
	return func(s *wave.State, a *Access, _ Memory) error {
		var received wave.Vec
		for lanes := s.Exec(); lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			received[a.Addr[lane]/4%wave.Lanes] = s.VGPR[src][lane]
		}
		for lanes := s.Exec(); lanes != 0; lanes &= lanes - 1 {
			s.VGPR[dst][first(lanes)] = received[first(lanes)]
		}
		return nil
	}
}

func (c *compiler) permute(backward bool) *Op {
	dst, src := c.vector(c.inst.Dst, 1), c.vector(c.inst.Data, 1)
	addr, offset := c.vector(c.inst.Addr, 1), uint32(c.inst.Offset)
	locate := func(s *wave.State, a *Access) { spread(&a.Addr, &s.VGPR[addr], offset, 0) }
	if backward {
		return &Op{shuffleShape, locate, pull(dst, src)}
	}
	return &Op{shuffleShape, locate, push(dst, src)}
}

func (c *compiler) swizzle() *Op {
	source := c.inst.Addr // The value travels in the address field.
	if source.Kind == isa.None {
		source = c.inst.Data
	}
	var addresses [wave.Lanes]uint64
	for lane := range addresses {
		addresses[lane] = 4 * uint64(lane&32|swizzleSource(int(uint16(c.inst.Offset)), lane&31))
	}
	locate := func(_ *wave.State, a *Access) { a.Addr = addresses }
	return &Op{shuffleShape, locate, pull(c.vector(c.inst.Dst, 1), c.vector(source, 1))}
}

// swizzleSource returns the lane, within its half of the wave, from which a lane reads.
func swizzleSource(pattern, lane int) int {
	const fft, rotate, quads, rightwards = 0xe000, 0xc000, 0x8000, 0x400
	kept, middle := pattern&31, pattern>>5&31
	switch {
	case pattern >= fft:
		return int(bits.Reverse8(uint8(lane)))>>(3+bits.OnesCount(uint(kept))) | lane&kept
	case pattern >= rotate:
		if pattern&rightwards != 0 {
			middle = -middle
		}
		return (lane&kept | (lane+middle)&^kept) & 31
	case pattern >= quads:
		return lane&^3 | pattern>>(2*(lane&3))&3
	}
	return (lane&kept | middle) ^ pattern>>10&31
}
