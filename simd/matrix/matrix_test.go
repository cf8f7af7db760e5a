package matrix

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Where the tests keep their operands.
const (
	regA, regB, regIndex, regScaleA, regScaleB, regC, regD = 0, 8, 16, 17, 18, 32, 64
	registers                                              = 96
)

func allKernels() []*kernels { return append(vectorKernels(), portable) }

func testLayout(arch isa.Arch) wave.Layout {
	return wave.Layout{Arch: arch, AccumOffset: regD, Registers: registers}
}

func newState() *wave.State {
	return &wave.State{VGPR: make([]wave.Vec, registers), Temp: new(wave.Temp), Mode: 0xf0}
}

func newInst(op *isa.Op) *isa.Inst {
	inst := &isa.Inst{Op: op, Dst: isa.A(0, 1), Src: [3]isa.Operand{isa.V(regA, 1), isa.V(regB, 1), isa.V(regC, 1)}}
	if m, _ := op.Matrix(); m.Sparse {
		inst.Src[2] = isa.V(regIndex, 1)
	} else if m.Scaled {
		inst.Scale = [2]isa.Operand{isa.V(regScaleA, 1), isa.V(regScaleB, 1)}
	}
	return inst
}

func lookup(t testing.TB, arch isa.Arch, name string) *isa.Inst {
	op, ok := isa.Lookup(arch, name)
	require.True(t, ok, name)
	return newInst(op)
}

// randomInst picks any legal modifiers.
func randomInst(op *isa.Op, random *rand.Rand) *isa.Inst {
	inst := newInst(op)
	pick := func(n int) uint8 { return uint8(random.IntN(n)) }
	switch m, _ := op.Matrix(); {
	case m.A == "f8f6f4":
		inst.CBSZ, inst.BLGP, inst.OpSel, inst.OpSelHi = pick(5), pick(5), pick(4), pick(4)
	case m.Sparse:
		inst.CBSZ, inst.ABID = pick(2), pick(4)
	case m.A == "f64":
		inst.BLGP = pick(8)
	default:
		inst.CBSZ, inst.BLGP = pick(int(math.Log2(float64(m.Blocks)))+1), pick(8)
		inst.ABID = pick(1 << inst.CBSZ)
	}
	return inst
}

func eachOp(t *testing.T, test func(t *testing.T, arch isa.Arch, op *isa.Op, random *rand.Rand)) {
	count := 0
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for _, op := range isa.Ops(arch) {
			if _, ok := op.Matrix(); ok {
				count++
				t.Run(arch.String()+"/"+op.Name, func(t *testing.T) { test(t, arch, op, rand.New(rand.NewPCG(1, uint64(count)))) })
			}
		}
	}
	require.Greater(t, count, 100)
}

// execute runs an instruction on a copy of the registers.
func execute(t *testing.T, inst *isa.Inst, arch isa.Arch, k *kernels, s *wave.State) *wave.State {
	run, err := compile(inst, testLayout(arch), k)
	require.NoError(t, err)
	after := *s
	after.VGPR = slices.Clone(s.VGPR)
	run(&after)
	return &after
}

func TestEveryOpcodeMultipliesInItsDocumentedLayout(t *testing.T) {
	eachOp(t, func(t *testing.T, arch isa.Arch, op *isa.Op, random *rand.Rand) {
		for trial := range 6 {
			inst := newInst(op)
			if trial > 0 {
				inst = randomInst(op, random)
			}
			s, want := newProblem(inst, arch, random)
			for _, k := range allKernels() {
				got := execute(t, inst, arch, k, s)
				require.True(t, slices.Equal(want, got.VGPR), "%s, cbsz %d abid %d blgp %d", k.name, inst.CBSZ, inst.ABID, inst.BLGP)
			}
		}
	})
}

// Random bits bring NaNs, infinities and denormals. The masks make runs with none, or with only tiny values.
func TestVectorKernelsGiveTheBitsOfPureGo(t *testing.T) {
	if len(vectorKernels()) == 0 {
		t.Skip("the host has no vector kernels")
	}
	eachOp(t, func(t *testing.T, arch isa.Arch, op *isa.Op, random *rand.Rand) {
		for _, m := range [][2]uint32{{0, 0}, {0x40404040, 0x01010101}, {0x60406040, 0x01010101}, {0x7c787c78, 0x00010001}} {
			inst, s := randomInst(op, random), newState()
			for r := range s.VGPR {
				for lane := range wave.Lanes {
					s.VGPR[r][lane] = random.Uint32()&^m[0] | m[1]
				}
			}
			want := execute(t, inst, arch, portable, s)
			for _, k := range vectorKernels() {
				require.True(t, slices.Equal(want.VGPR, execute(t, inst, arch, k, s).VGPR), "%s, mask %#x", k.name, m[0])
			}
		}
	})
}

func TestSmallFloatsUnpackEveryCode(t *testing.T) {
	for _, f := range []*smallFloat{fp8, bf8, fp8FNUZ, bf8FNUZ, fp4} {
		for code, want := range f.values {
			for _, k := range allKernels() {
				src, dst := make([]wave.Vec, 1), make([]float32, 8*wave.Lanes)
				src[0][37] = uint32(code) << f.bits
				f.unpack(k, dst, src, &ones)
				require.Equal(t, resultBits(want), resultBits(dst[wave.Lanes+37]), "%s, code %#x", k.name, code)
			}
		}
	}
}

func TestAddRoundedRoundsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20000 {
		// Half a unit in the last place, give or take very little.
		sum, e := math.Float32frombits(random.Uint32N(200<<23)), float64(random.IntN(5)-2)*0x1p-23
		half := (float64(math.Nextafter32(sum, math.MaxFloat32)) - float64(sum)) / 2
		product := half * (1 + e) * (1 - e)
		want, _ := new(big.Float).SetPrec(400).Add(big.NewFloat(product), big.NewFloat(float64(sum))).Float32()
		require.Equal(t, want, addRounded(product, sum))
	}
}

func fill(regs []wave.Vec, value uint32) {
	for r := range regs {
		for lane := range wave.Lanes {
			regs[r][lane] = value
		}
	}
}

func TestSpecialCases(t *testing.T) {
	const one, mixed = 0x3f800000, "v_mfma_scale_f32_16x16x128_f8f6f4"
	for _, c := range []struct {
		about, name string
		a, b        uint32
		change      func(*isa.Inst, *wave.State)
		want        float32
	}{
		{"constant C", "v_mfma_f32_16x16x4_f32", one, one, func(i *isa.Inst, _ *wave.State) { i.Src[2] = isa.Bits(one) }, 5},
		{"denormals kept", "v_mfma_f32_16x16x4_f32", 1, one, func(*isa.Inst, *wave.State) {}, 0x4p-149},
		{"denormals flushed", "v_mfma_f32_16x16x4_f32", 1, one, func(_ *isa.Inst, s *wave.State) { s.Mode = 0 }, 0},
		{"C overlaps D", "v_mfma_f32_32x32x2_f32", one, one, func(i *isa.Inst, _ *wave.State) { i.Src[2] = isa.V(regD-4, 16) }, 2},
		{"scales that cancel", mixed, 0x7e7e7e7e, 0x38383838, func(_ *isa.Inst, s *wave.State) { fill(s.VGPR[regScaleA:][:1], 254) }, 448 * 128},
		{"inline scales", mixed, 0x38383838, 0x38383838, func(i *isa.Inst, _ *wave.State) {
			i.Scale = [2]isa.Operand{isa.Bits(0x40000000), isa.Bits(one)}
		}, 256},
		{"infinity that A leaves out", "v_smfmac_f32_16x16x32_f16", 0x3c003c00, 0x3c003c00, func(_ *isa.Inst, s *wave.State) {
			fill(s.VGPR[regIndex:][:1], 0x44)
			fill(s.VGPR[regB+1:][:1], 0x7c007c00)
		}, 16},
	} {
		for _, k := range allKernels() {
			inst, s := lookup(t, isa.GFX950, c.name), newState()
			fill(s.VGPR[regA:regB], c.a)
			fill(s.VGPR[regB:regIndex], c.b)
			c.change(inst, s)
			m, _ := inst.Op.Matrix()
			last := execute(t, inst, isa.GFX950, k, s).VGPR[regD+m.M*m.N/wave.Lanes-1]
			require.Equal(t, c.want, math.Float32frombits(last[63]), "%s, %s", c.about, k.name)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*isa.Inst){
		"outside the kernel's 96":   func(i *isa.Inst) { i.Dst.Reg = 30 },
		"in vector registers":       func(i *isa.Inst) { i.Src[0] = isa.S(0, 2) },
		"does not fit its 1 blocks": func(i *isa.Inst) { i.CBSZ = 1 },
		"format 7 does not exist": func(i *isa.Inst) {
			i.Op, i.BLGP = lookup(t, isa.GFX950, "v_mfma_f32_16x16x128_f8f6f4").Op, 7
		},
	} {
		inst := lookup(t, isa.GFX950, "v_mfma_f32_16x16x16_f16")
		change(inst)
		_, err := Compile(inst, testLayout(isa.GFX950))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, inst.Op.Name)
	}
}

func BenchmarkMFMA(b *testing.B) {
	for _, name := range []string{
		"v_mfma_f32_16x16x16_bf16", "v_mfma_f32_16x16x32_bf16", "v_mfma_f32_32x32x8_f16", "v_mfma_i32_16x16x32_i8",
		"v_mfma_f32_16x16x32_fp8_fp8", "v_mfma_scale_f32_16x16x128_f8f6f4", "v_smfmac_f32_16x16x32_f16", "v_mfma_f64_16x16x4_f64",
	} {
		for _, k := range allKernels() {
			b.Run(fmt.Sprint(name, "/", k.name), func(b *testing.B) {
				inst := lookup(b, isa.GFX950, name)
				s, _ := newProblem(inst, isa.GFX950, rand.New(rand.NewPCG(3, 3)))
				run, err := compile(inst, testLayout(isa.GFX950), k)
				require.NoError(b, err)
				for b.Loop() {
					run(s)
				}
				m, _ := inst.Op.Matrix()
				b.ReportMetric(float64(2*m.M*m.N*m.K*m.Blocks*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
