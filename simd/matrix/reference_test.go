package matrix

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// The reference places matrices element by element from the documented layouts, and shares no
// code with the package. Its values are so small that every order of summation is exact.

// codec stores the values of one element type.
type codec struct {
	bits   int
	encode func(float64) uint64
}

func codecOf(name string, arch isa.Arch, mixed uint8) codec {
	formats := map[string]*minifloat.Format{"f16": minifloat.F16, "bf16": minifloat.BF16, "fp8": minifloat.FP8, "bf8": minifloat.BF8}
	if arch == isa.GFX942 {
		formats["fp8"], formats["bf8"] = minifloat.FP8FNUZ, minifloat.BF8FNUZ
	}
	switch name {
	case "f64":
		return codec{64, math.Float64bits}
	case "f32", "xf32":
		return codec{32, func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }}
	case "i32":
		return codec{32, func(x float64) uint64 { return uint64(int64(x)) }}
	case "i8":
		return codec{8, func(x float64) uint64 { return uint64(int64(x)) }}
	case "f8f6f4":
		formats[name] = []*minifloat.Format{minifloat.FP8, minifloat.BF8, minifloat.FP6, minifloat.BF6, minifloat.FP4}[mixed]
	}
	return codec{formats[name].Bits(), func(x float64) uint64 { return uint64(formats[name].Encode(float32(x))) }}
}

func putBits(regs []wave.Vec, lane, at, bits int, value uint64) {
	for i := range bits {
		word := &regs[(at+i)/32][lane]
		*word = *word&^(1<<((at+i)%32)) | uint32(value>>i&1)<<((at+i)%32)
	}
}

type problem struct {
	isa.Matrix
	inst   *isa.Inst
	arch   isa.Arch
	random *rand.Rand
	regs   []wave.Vec
}

// input returns the lane and item of an element of A or B.
func (p *problem) input(bits, block, row, k int) (lane, item int) {
	run := p.K * p.M * p.Blocks / 64
	if run*bits == 256 {
		run /= 2
		return row + p.M*(k%(p.K/2)/run), k%run + run*(k/(p.K/2))
	}
	return row + p.M*(block+p.Blocks*(k/run)), k % run
}

func (p *problem) output(block, i, j int) (lane, item int) {
	h := 4
	if p.Acc == "f64" {
		if h = 1; p.M == 4 {
			return 16*i + 4*block + j, 0
		}
	}
	bi := (64*h + p.M*p.N - 1) / (p.M * p.N)
	mi := 64 / (bi * p.N)
	return j + p.N*(i/h%mi+mi*(block%bi)), i%h + h*(i/(h*mi)+p.M/(h*mi)*(block/bi))
}

func (p *problem) value() float64 { return []float64{-4, -3, -2, -1, 1, 2, 3, 4}[p.random.IntN(8)] }

// dense fills A (0) or B (1), and returns the element that the instruction sees.
func (p *problem) dense(which int, c codec, from func(lane int) int) func(block, row, k int) float64 {
	var values [64][32]float64
	var scales [64]float64
	selected := int(p.inst.OpSel>>which&1 + 2*(p.inst.OpSelHi>>which&1))
	for lane := range 64 {
		for item := range p.K * p.M * p.Blocks / 64 {
			values[lane][item] = p.value()
			putBits(p.regs[regB*which:], lane, item*c.bits, c.bits, c.encode(values[lane][item]))
		}
		exponent := p.random.IntN(3)
		scales[lane] = math.Ldexp(1, exponent)
		putBits(p.regs[regScaleA+which:], lane, 8*selected, 8, uint64(127+exponent))
	}
	return func(block, row, k int) float64 {
		lane, item := p.input(c.bits, block, row, k)
		if p.Scaled {
			return values[lane][item] * scales[row+p.M*(k/32)]
		}
		return values[from(lane)][item]
	}
}

func (p *problem) sparse(c codec) func(block, row, k int) float64 {
	var values [32][128]float64
	run, set := p.K*p.M/64, 0
	if p.inst.CBSZ == 0 {
		set = int(p.inst.ABID) % (32 / run)
	}
	for row := range p.M {
		for k := 0; k < p.K; k += 4 {
			kept := p.random.Perm(4)[:2]
			slices.Sort(kept)
			for n, position := range kept {
				lane, item := row+p.M*(k/run), k%run/2+n
				values[row][k+position] = p.value()
				putBits(p.regs[regA:], lane, item*c.bits, c.bits, c.encode(values[row][k+position]))
				putBits(p.regs[regIndex:], lane, set*run+2*item, 2, uint64(position))
			}
		}
	}
	return func(_, row, k int) float64 { return values[row][k] }
}

func (p *problem) factors() (a, b func(block, row, k int) float64) {
	same := func(lane int) int { return lane }
	codecA, codecB := codecOf(p.A, p.arch, p.inst.CBSZ), codecOf(p.B, p.arch, p.inst.BLGP)
	switch {
	case p.Sparse:
		return p.sparse(codecA), p.dense(1, codecB, same)
	case p.A == "f8f6f4" || p.A == "f64":
		return p.dense(0, codecA, same), p.dense(1, codecB, same)
	}
	stored := p.dense(0, codecA, same)
	a = func(block, row, k int) float64 {
		return stored(block>>p.inst.CBSZ<<p.inst.CBSZ+int(p.inst.ABID), row, k)
	}
	return a, p.dense(1, codecB, func(l int) int {
		return []int{l, l % 32, 32 + l%32, (l + 16) % 64, l % 16, l%16 + 16, l%16 + 32, l%16 + 48}[p.inst.BLGP]
	})
}

// newProblem returns a wave with random matrices, and the registers that the instruction should leave.
func newProblem(inst *isa.Inst, arch isa.Arch, random *rand.Rand) (*wave.State, []wave.Vec) {
	s := newState()
	m, _ := inst.Op.Matrix()
	p := &problem{m, inst, arch, random, s.VGPR}
	a, b := p.factors()
	acc, c, d := codecOf(m.Acc, arch, 0), s.VGPR[regC:], make([]wave.Vec, registers-regD)
	if m.Sparse {
		c = s.VGPR[regD:]
	}
	sign := func(bit uint8) float64 {
		if m.A == "f64" && inst.BLGP&bit != 0 {
			return -1
		}
		return 1
	}
	for n := range m.Blocks * m.M * m.N {
		block, i, j := n/(m.M*m.N), n/m.N%m.M, n%m.N
		lane, item := p.output(block, i, j)
		sum := p.value()
		putBits(c, lane, item*acc.bits, acc.bits, acc.encode(sum))
		sum *= sign(4)
		for k := range m.K {
			sum += sign(1) * a(block, i, k) * sign(2) * b(block, j, k)
		}
		putBits(d, lane, item*acc.bits, acc.bits, acc.encode(sum))
	}
	return s, append(slices.Clone(s.VGPR[:regD]), d...)
}
