package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// mixedFormats are the element types that CBSZ and BLGP name in an f8f6f4 instruction.
var mixedFormats = []*smallFloat{fp8, bf8, fp6, bf6, fp4}

// safeScale is the largest scale that cannot make an element overflow. No scale can make one lose bits.
const safeScale = 0x1p111

var scaleValues = func() (values [256]float32) {
	for code := range values {
		values[code] = minifloat.FromE8M0(uint8(code))
	}
	return values
}()

// scaledFactor is A or B of an f8f6f4 instruction. In the general layout, a lane's items share one scale.
type scaledFactor struct {
	factor
	format *smallFloat
	scale  isa.Operand
	// index is the scale's place in State.VGPR, and shift selects its byte.
	index int
	shift uint8
}

func (c *compiler) scaledFactor(which int, code uint8) *scaledFactor {
	if int(code) >= len(mixedFormats) {
		c.fail("element format %d does not exist: use 0 to %d", code, len(mixedFormats)-1)
		return nil
	}
	f := &scaledFactor{format: mixedFormats[code]}
	f.span = c.registers(c.inst.Src[which], f.format.bits)
	if f.format.bits == 8 {
		f.halves = c.n
	}
	if !c.matrix.Scaled {
		return f
	}
	f.scale, f.shift = c.inst.Scale[which], 8*(c.inst.OpSel>>which&1|c.inst.OpSelHi>>which&1<<1)
	switch f.scale.Kind {
	case isa.SGPR:
	case isa.Const:
		if value := int32(f.scale.Value); value < -16 || value > 64 {
			f.shift = 23 // An inline float gives its exponent.
		}
	default:
		f.index = c.registers(f.scale, 1).start
	}
	return f
}

// scales returns each lane's scale, using room, and whether all are safe.
func (f *scaledFactor) scales(s *wave.State, room *[wave.Lanes]float32) (_ *[wave.Lanes]float32, safe bool) {
	word := uint32(f.scale.Value)
	switch f.scale.Kind {
	case isa.None:
		return &ones, true
	case isa.VGPR, isa.AGPR:
		safe = true
		for lane, word := range &s.VGPR[f.index] {
			room[lane] = scaleValues[uint8(word>>(f.shift&31))]
			if room[lane] > safeScale {
				safe = false
			}
		}
		return room, safe
	case isa.SGPR:
		word = s.SGPR[f.scale.Reg&127]
	}
	for lane := range room {
		room[lane] = scaleValues[uint8(word>>f.shift)]
	}
	return room, room[0] <= safeScale || math.IsNaN(float64(room[0]))
}

func (c *compiler) mixed() wave.Func {
	a, b := c.scaledFactor(0, c.inst.CBSZ), c.scaledFactor(1, c.inst.BLGP)
	acc, k := c.accumulator(), c.kernels
	return func(s *wave.State) {
		w := work(s)
		scalesA, safeA := a.scales(s, &w.scales[0])
		scalesB, safeB := b.scales(s, &w.scales[1])
		if safeA && safeB {
			a.format.unpack(k, w.a[:], a.read(s), scalesA)
			b.format.unpack(k, w.b[:], b.read(s), scalesB)
			acc.run(s)
			return
		}
		a.format.unpack(k, w.a[:], a.read(s), &ones)
		b.format.unpack(k, w.b[:], b.read(s), &ones)
		acc.eachTerm(acc.d.in(s), acc.c.read(s), func(i, j int) (float64, bool) {
			scale := float64(scalesA[i%wave.Lanes]) * float64(scalesB[j%wave.Lanes])
			return float64(w.a[i]) * float64(w.b[j]) * scale, true
		})
		acc.clampFloats(s)
	}
}
