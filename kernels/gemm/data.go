package gemm

import (
	"sync"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// The rows of A and of B are random, but repeat after so many. C then has few different values, and
// every element can be checked at any size. The periods are prime, so no mistaken tile offset is a multiple.
const (
	periodA = 251
	periodB = 241
)

// levels is the number of values from which elements are drawn.
const levels = 1 << 12

// operand generates the contents of A or B.
type operand struct {
	plan
	rows, period int
	// codes holds the elements to draw from, evenly spaced over a range about zero.
	codes func() []uint16
}

func (p plan) operand(rows, period int) operand {
	return operand{p, rows, period, sync.OnceValue(func() []uint16 {
		format, span := p.floats(p.element), float32(1)
		if p.element == tile.FP4 {
			span = 6
		}
		codes := make([]uint16, levels)
		for i := range codes {
			if codes[i] = uint16(format.Encode(span * float32(2*i+1-levels) / levels)); p.element == tile.I8 {
				codes[i] = uint16(i % 256)
			}
		}
		return codes
	})}
}

func (p plan) floats(t tile.Type) *minifloat.Format {
	switch {
	case t == tile.BF16:
		return minifloat.BF16
	case t == tile.F16:
		return minifloat.F16
	case t == tile.FP4:
		return minifloat.FP4
	case p.dev.Arch == isa.GFX942:
		return minifloat.FP8FNUZ
	default:
		return minifloat.FP8
	}
}

func (p plan) attachData(l *launch.Launch) {
	a, b := p.operand(p.M, periodA), p.operand(p.N, periodB)
	generate := func(arg int, f func([]byte, int64)) {
		l.Args[arg].Buffer.Fill, l.Args[arg].Buffer.Generate = launch.Generated, f
	}
	generate(argA, a.fill)
	generate(argB, b.fill)
	if p.scaled {
		generate(argAScales, a.fillScales)
		generate(argBScales, b.fillScales)
	}
	if p.Type == INT8 {
		l.Args[argAScales].Buffer, l.Args[argBScales].Buffer = a.rowScales(), b.rowScales()
	}
	l.Verify = func(read func(arg int) ([]byte, error)) error {
		c, err := read(l.ArgIndex("c"))
		if err != nil {
			return err
		}
		return p.verify(c, a, b)
	}
}

// hash mixes a row and a column, with the finaliser of SplitMix64.
func (o *operand) hash(row, col int) uint64 {
	x := uint64(o.period)<<56 + uint64(row)<<32 + uint64(col)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// code returns an element's bits, for a row within the first period.
func (o *operand) code(codes []uint16, row, col int) uint16 {
	if col >= o.K {
		return 0
	}
	return codes[o.hash(row, col)%levels]
}

// scale returns the E8M0 bits of a scale from 1/4 to 2.
func (o *operand) scale(row, block int) uint8 { return 125 + uint8(o.hash(row, block)>>62) }

// rowScale returns the scale of an INT8 row, which brings its elements to within 1/2 to 1.
func (o *operand) rowScale(row int) float64 { return float64(8+o.hash(row%o.period, -1)%8) / 2048 }

func (o *operand) rowScales() *launch.Buffer {
	return launch.FromFunc(launch.F32, int64(roundUp(o.rows, 4)), func(row int64) float64 { return o.rowScale(int(row)) })
}

func (o *operand) fill(dst []byte, offset int64) {
	codes, bits := o.codes(), o.element.Bits()
	pitch := o.pitch() * bits / 8
	row, at := int(offset)/pitch%o.period, int(offset)%pitch
	for i := 0; i < len(dst); i++ {
		switch bits {
		case 16:
			code := o.code(codes, row, at>>1)
			if dst[i] = byte(code >> (at & 1 * 8)); at&1 == 0 && i+1 < len(dst) {
				i, at, dst[i+1] = i+1, at+1, byte(code>>8)
			}
		case 8:
			dst[i] = byte(o.code(codes, row, at))
		default:
			dst[i] = byte(o.code(codes, row, 2*at) | o.code(codes, row, 2*at+1)<<4)
		}
		if at++; at == pitch {
			row, at = (row+1)%o.period, 0
		}
	}
}

func (o *operand) fillScales(dst []byte, offset int64) {
	const perMFMA = scaleDepth / scaleBlock
	for i := range dst {
		at := int(offset) + i
		dst[i] = o.scale(at/perMFMA%o.rows%o.period, at/perMFMA/o.rows*perMFMA+at%perMFMA)
	}
}
