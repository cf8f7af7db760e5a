package matrix

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// factor finds A or B.
type factor struct {
	span
	// from gives the lane that each lane reads, or is nil if each reads itself.
	from *[wave.Lanes]uint8
	// halves is n if the two halves of the registers hold the two halves of K, and otherwise 0.
	halves int
}

// read returns the registers in the general layout, where a lane holds one run along K.
func (f *factor) read(s *wave.State) []wave.Vec {
	if f.from == nil && f.halves == 0 {
		return f.in(s)
	}
	return f.rearrange(s.Temp.Vec[:f.end-f.start], f.in(s))
}

func (f *factor) rearrange(dst, src []wave.Vec) []wave.Vec {
	if f.from != nil {
		for r := range src {
			for lane, from := range f.from {
				dst[r][lane] = src[r][from%wave.Lanes]
			}
		}
		return dst
	}
	n := f.halves
	for r := range src {
		for group := 0; group*n < wave.Lanes; group++ {
			copy(dst[r&3+group&1*4][group>>1*n+r>>2*32:][:n], src[r][group*n:])
		}
	}
	return dst
}

func laneMap(from func(lane int) int) *[wave.Lanes]uint8 {
	var table [wave.Lanes]uint8
	for lane := range table {
		table[lane] = uint8(from(lane))
	}
	return &table
}

// broadcastA applies CBSZ and ABID: in each group of 2^CBSZ blocks, one block of A stands in for the rest.
// This follows AMD's matrix instruction calculator. The manuals agree only when there is a single group.
func (c *compiler) broadcastA() *[wave.Lanes]uint8 {
	if c.inst.CBSZ == 0 {
		return nil
	}
	group, chosen := 1<<(c.inst.CBSZ&7), int(c.inst.ABID)
	if group > c.blocks || chosen >= group {
		c.fail("cbsz:%d abid:%d does not fit its %d blocks", c.inst.CBSZ, chosen, c.blocks)
		return nil
	}
	size := wave.Lanes / c.blocks
	return laneMap(func(lane int) int { return (lane/size&^(group-1)+chosen)*size + lane%size })
}

// broadcastB applies BLGP.
func (c *compiler) broadcastB() *[wave.Lanes]uint8 {
	pattern := int(c.inst.BLGP & 7)
	if pattern == 0 {
		return nil
	}
	return laneMap(func(lane int) int {
		switch pattern {
		case 1, 2:
			return lane%32 + 32*(pattern-1)
		case 3:
			return (lane + 16) % wave.Lanes
		}
		return lane%16 + 16*(pattern-4)
	})
}

// format returns the bits and the unpacker of an element type.
func (c *compiler) format(name string) (int, unpacker) {
	fp, bf := fp8, bf8
	if c.layout.Arch == isa.GFX942 {
		fp, bf = fp8FNUZ, bf8FNUZ
	}
	switch name {
	case "f32":
		return 32, unpackF32
	case "xf32":
		return 32, unpackXF32
	case "f16":
		return 16, c.kernels.f16
	case "bf16":
		return 16, c.kernels.bf16
	case "i8":
		return 8, c.kernels.i8
	case "fp8":
		return 8, fp.unscaled(c.kernels)
	case "bf8":
		return 8, bf.unscaled(c.kernels)
	}
	c.fail("its element type %s is not implemented", name)
	return 32, nil
}

// keepF32Inputs is the bit of MODE that lets f32 denormals in.
const keepF32Inputs = 1 << 4

func (c *compiler) dense() wave.Func {
	bits, unpackA := c.format(c.matrix.A)
	_, unpackB := c.format(c.matrix.B)
	count := c.items() * bits / 32
	a := &factor{span: c.registers(c.inst.Src[0], count), from: c.broadcastA()}
	b := &factor{span: c.registers(c.inst.Src[1], count), from: c.broadcastB()}
	acc, followsMode := c.accumulator(), c.matrix.A == "f32"
	return func(s *wave.State) {
		w, unpackA, unpackB := work(s), unpackA, unpackB
		if followsMode && s.Mode&keepF32Inputs == 0 {
			unpackA, unpackB = unpackFlushedF32, unpackFlushedF32
		}
		unpackA(w.a[:], a.read(s))
		unpackB(w.b[:], b.read(s))
		acc.run(s)
	}
}
