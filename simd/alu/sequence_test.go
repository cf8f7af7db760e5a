package alu

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// inGo compiles an instruction to the function that takes no steps and no shortcut.
func inGo(inst *isa.Inst, layout wave.Layout) (wave.Func, error) {
	if strings.HasPrefix(inst.Op.Name, "s_") {
		return compileScalar(*inst)
	}
	c, err := compileUnindexed(*inst, layout)
	return withIndexing(c.run, *inst, layout), err
}

// Every instruction is tried alone, and joined to others that change EXEC, MODE and its sources.
func TestStepsAgreeWithGo(t *testing.T) {
	random, layout := rand.New(rand.NewPCG(11, 12)), testLayout(isa.GFX950)
	var all []Compiled
	for _, inst := range randomInstructions(isa.GFX950, random) {
		if run, err := inGo(&inst, layout); err == nil {
			all = append(all, Compiled{&inst, run})
		}
	}
	for _, text := range []string{
		"v_fma_f32 v0, -v1, v0, v2", "v_fma_f32 v0, -s1, v1, v2",
		"v_lshl_add_u64 v[0:1], v[2:3], 0, s[2:3]", "v_ldexp_f64 v[0:1], v[0:1], v2", "v_frexp_mant_f64 v[0:1], v[2:3]", "v_frexp_exp_i32_f32 v0, v1",
	} {
		inst, err := isa.Parse(layout.Arch, text)
		require.NoError(t, err)
		run, err := inGo(&inst, layout)
		require.NoError(t, err)
		all = append(all, Compiled{&inst, run})
	}
	// Some routines leave operands that are not of moderate size to Go.
	starts := []*wave.State{randomState(random), randomState(random), randomState(random), randomState(random)}
	starts[2].SetPair(isa.VCC, 0)
	for n := range starts[2].VGPR {
		for lane := range wave.Lanes {
			starts[2].VGPR[n][lane] = math.Float32bits(float32(random.IntN(200)-100) / 7)
			starts[3].VGPR[n][lane] = choose(n%2 == 0, uint32(random.IntN(2045)-1022), awkward(random))
		}
	}
	for _, inst := range all {
		run, err := Compile(inst.Inst, layout)
		require.NoError(t, err)
		others := []Compiled{all[random.IntN(len(all))], inst, all[random.IntN(len(all))]}
		agreesWith(t, others[1:2], run, starts, random)
		if c, _ := compileUnindexed(*inst.Inst, layout); c.simple != nil {
			agreesWith(t, others[1:2], c.simple.shortcut(inst.Run), starts[:1], random)
		}
		for _, set := range slices.Concat(vectorSets, []routines{nil}) {
			agreesWith(t, others, join(others, layout, set), starts, random)
		}
	}
}

func agreesWith(t *testing.T, insts []Compiled, run wave.Func, starts []*wave.State, random *rand.Rand) {
	for _, start := range starts {
		want := clone(start)
		want.SetPair(isa.EXEC, []uint64{allLanes, allLanes, random.Uint64(), random.Uint64(), 0}[random.IntN(5)])
		got := clone(want)
		for _, inst := range insts {
			inst.Run(want)
		}
		if run(got); !sameRegisters(want, got) || want.Mode != got.Mode {
			t.Fatalf("%v give other results", insts)
		}
	}
}

func TestScalarRoutinesAgreeWithGo(t *testing.T) {
	random, layout := rand.New(rand.NewPCG(13, 14)), testLayout(isa.GFX950)
	for _, op := range isa.Ops(isa.GFX950) {
		if scalarSet[op.Name] == 0 || bestSet == nil {
			continue
		}
		inst := isa.Inst{Op: op, Src: [3]isa.Operand{isa.S(2, scalarWidth(op.Name, 0)), isa.S(4, scalarWidth(op.Name, 1))}}
		if op.Encoding != isa.SOPC {
			inst.Dst = inst.Src[0]
		}
		general, err := inGo(&inst, layout)
		require.NoError(t, err)
		run := alone(translationOf(&inst, layout), nil)
		for range 1000 {
			want := wave.State{SCC: random.IntN(2) == 0, Temp: sharedTemp}
			for _, reg := range []int{2, 3, 4, 5, isa.EXEC} {
				want.SGPR[reg] = choose(random.IntN(3) == 0, 1, awkward(random))
			}
			got := want
			general(&want)
			run(&got)
			require.True(t, sameRegisters(&want, &got), op.Name)
		}
	}
}

func BenchmarkSequence(b *testing.B) {
	for _, text := range []string{
		"s_add_u32 s0, s1, s2", "s_add_u32 s0, s1, s2; s_and_b64 s[4:5], s[6:7], -1; s_add_u32 s0, s1, s2; s_cmp_lt_i32 s0, 64",
		"v_add_u32 v0, v1, v2", "v_add_u32 v0, s1, v2", "v_add_u32 v0, v0, v2", "v_fma_f32 v0, -v0, v1, v2",
		"v_cmp_ge_i32 vcc, v1, v2; v_cndmask_b32 v0, v1, v2, vcc", "v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]",
		"v_lshl_add_u64 v[0:1], v[2:3], 2, s[0:1]", "v_div_scale_f32 v0, vcc, v1, v1, v2", "v_rcp_f32 v0, v1", "v_exp_f32 v0, v1",
	} {
		const length = 32
		layout, lines := testLayout(isa.GFX950), strings.Split(text, "; ")
		var insts []Compiled
		for i := range length {
			inst, err := isa.Parse(isa.GFX950, lines[i%len(lines)])
			require.NoError(b, err)
			insts = append(insts, Compiled{&inst, program(b, isa.GFX950, lines[i%len(lines)])})
		}
		for _, exec := range []uint64{allLanes, 0xffff} {
			b.Run(fmt.Sprintf("%s with %d lanes", text, bits.OnesCount64(exec)), func(b *testing.B) {
				run, s := Join(insts, layout), newState()
				s.SetPair(isa.EXEC, exec)
				for n := range s.VGPR {
					fillGo(&s.VGPR[n], 0x3f913c07+uint32(n))
				}
				for b.Loop() {
					run(s)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*length), "ns/instruction")
			})
		}
	}
}
