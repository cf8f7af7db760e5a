package memop

import (
	"errors"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/wave"
	"github.com/cdnasim/cdnasim/isa"
)

var shuffleShape = Shape{Space: LDS, Action: Shuffle, Bytes: 4}

// pull gives each active lane the value of the lane that its address names, or zero if that one is inactive.
func pull(dst, src int) executor {
	return func(s *wave.State, a *Access, _ Memory) error {
		exec, values, out := s.Exec(), s.VGPR[src], &s.VGPR[dst]
		for lanes := ^exec; lanes != 0; lanes &= lanes - 1 {
			values[first(lanes)] = 0
		}
		for lanes := exec; lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			out[lane] = values[a.Addr[lane]/4%wave.Lanes]
		}
		return nil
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

// transposes gives the bytes that a lane reads and the bits of an element.
var transposes = map[string]struct{ bytes, bits int }{
	"b64_tr_b16": {8, 16}, "b64_tr_b8": {8, 8}, "b64_tr_b4": {8, 4}, "b96_tr_b6": {12, 6},
}

// transposingRead reads at each lane's address. Each group of 16 lanes then holds a matrix
// with rows of 16 elements, lane after lane, of which each lane takes one column.
func (c *compiler) transposingRead(name string) *Op {
	t, ok := transposes[name]
	if !ok {
		return c.fail(errUnknown)
	}
	e := element{bytes: t.bytes}
	dst := c.vector(c.inst.Dst, e.registers())
	shape := Shape{Space: LDS, Action: Load, Bytes: e.bytes}
	return &Op{shape, c.ldsAddress(), func(s *wave.State, a *Access, _ Memory) error {
		switch a.LDS {
		case 0:
			return nil
		case allLanes:
		default:
			return errors.New("a transposing LDS read needs all 64 lanes to be active")
		}
		read, out := s.Temp.Vec[:e.registers()], s.VGPR[dst:][:e.registers()]
		gather(e, read, s.LDS, &a.Addr, allLanes)
		if t.bits == 16 {
			transposeShorts((*[2]wave.Vec)(out), (*[2]wave.Vec)(read))
		} else {
			transposeBits(out, read, t.bits)
		}
		return nil
	}}
}

// transposeShorts is transposeBits for the width that attention and GEMM kernels use.
func transposeShorts(out, in *[2]wave.Vec) {
	for lane := 0; lane < wave.Lanes; lane += 2 {
		src, from := &in[lane>>1&1], lane&48|lane>>2&3
		for r := range out {
			x, y := src[(from+8*r)&63], src[(from+8*r+4)&63]
			out[r][lane&63], out[r][(lane+1)&63] = x&0xffff|y<<16, x>>16|y&^0xffff
		}
	}
}

func transposeBits(out, in []wave.Vec, width int) {
	perLane := 32 * len(in) / width
	clear(out)
	for lane := range wave.Lanes {
		for row := range perLane {
			position := 16*row + lane%16
			from, bit := lane&^15+position/perLane, position%perLane*width
			pair := uint64(in[bit/32][from]) | uint64(in[min(bit/32+1, len(in)-1)][from])<<32
			to := row * width
			value := pair >> (bit % 32) & (1<<width - 1) << (to % 32)
			out[to/32][lane] |= uint32(value)
			out[min(to/32+1, len(out)-1)][lane] |= uint32(value >> 32)
		}
	}
}
