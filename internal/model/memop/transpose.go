package memop

import (
	"errors"

	"github.com/cdnasim/cdnasim/simd/wave"
)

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
		switch t.bits {
		case 16:
			transposeShorts((*[2]wave.Vec)(out), (*[2]wave.Vec)(read))
		case 8:
			transposeBytes((*[2]wave.Vec)(out), (*[2]wave.Vec)(read))
		default:
			transposeBits(out, read, t.bits)
		}
		return nil
	}}
}

// transposeShortsGo is transposeBits for the width that attention and GEMM kernels use.
func transposeShortsGo(out, in *[2]wave.Vec) {
	for lane := 0; lane < wave.Lanes; lane += 2 {
		src, from := &in[lane>>1&1], lane&48|lane>>2&3
		for r := range out {
			x, y := src[(from+8*r)&63], src[(from+8*r+4)&63]
			out[r][lane&63], out[r][(lane+1)&63] = x&0xffff|y<<16, x>>16|y&^0xffff
		}
	}
}

// transposeBytes is transposeBits for FP8 and INT8. It turns blocks of 4 by 4 bytes.
func transposeBytes(out, in *[2]wave.Vec) {
	const even = 0x00ff00ff
	for lane := 0; lane < wave.Lanes; lane += 4 {
		for r := range out {
			rows := in[lane>>2&1][lane&48+8*r+lane>>3&1:]
			a, b := rows[0]&even|rows[2]&even<<8, rows[0]>>8&even|rows[2]&^even
			c, d := rows[4]&even|rows[6]&even<<8, rows[4]>>8&even|rows[6]&^even
			columns := out[r][lane:][:4]
			columns[0], columns[2] = a&0xffff|c<<16, a>>16|c&^0xffff
			columns[1], columns[3] = b&0xffff|d<<16, b>>16|d&^0xffff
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
