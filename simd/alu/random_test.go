package alu

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// randomCode returns bytes that begin like an ALU instruction, with few modifier bits set.
func randomCode(random *rand.Rand) []byte {
	sparse := func() uint32 { return random.Uint32() & random.Uint32() & random.Uint32() }
	first, second := random.Uint32(), random.Uint32()
	switch random.IntN(8) {
	case 0:
		first = first&0x3fffffff | 0x80000000
	case 1:
		first = first&0x7f3fff | 0xbe800000 + random.Uint32N(2)<<23
	case 2, 3:
		first = choose(random.IntN(2) == 0, first>>1, first&0x3ffffff|0x7c000000)
		first = first&^0x1ff | []uint32{first & 0x1ff, 0xf9, 0xfa}[random.IntN(3)]
		second &= sparse() | 0xff01ffff
	default:
		first = first&0x3ff00fe | sparse()&0xff00 | 0xd0000000
		second = second&(0x7fbfdfe>>(9*random.IntN(3))) | sparse()&0xf8000000 | random.Uint32()&0x100
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(second)<<32|uint64(first))
}

// randomInstructions returns a few decodable instances of each ALU opcode in each form.
func randomInstructions(arch isa.Arch, random *rand.Rand) (all []isa.Inst) {
	seen := map[[2]any]int{}
	for range 400_000 {
		inst, err := isa.Decode(arch, randomCode(random))
		if err != nil || strings.Contains(inst.Op.Name, "mfma") || inst.Op.Encoding == isa.SOPP {
			continue
		}
		key := [2]any{inst.Op, inst.Form}
		if seen[key]++; seen[key] > 4 {
			continue
		}
		for _, o := range []*isa.Operand{&inst.Dst, &inst.Src[0], &inst.Src[1], &inst.Src[2]} {
			if isVector(*o) {
				o.Reg %= 8 // so that operands often overlap
			}
		}
		all = append(all, inst)
	}
	return all
}

// copyRegisters copies the listed registers from one state to another.
func copyRegisters(to, from *wave.State, registers []isa.Operand, layout wave.Layout) {
	for _, o := range registers {
		switch first, n := layout.Index(o), int(o.Count); {
		case isVector(o):
			copy(to.VGPR[first:first+n], from.VGPR[first:])
		case o.Kind == isa.SGPR:
			copy(to.SGPR[first:], from.SGPR[first:min(first+n, 128)])
		case o.Reg == isa.SCC:
			to.SCC = from.SCC
		}
	}
}

func sameRegisters(a, b *wave.State) bool {
	return a.SCC == b.SCC && a.SGPR == b.SGPR && slices.Equal(a.VGPR, b.VGPR)
}

func randomState(random *rand.Rand) *wave.State {
	s := newState()
	scramble(s.VGPR, random)
	for i := range s.SGPR {
		s.SGPR[i] = awkward(random)
	}
	s.SCC = random.IntN(2) == 0
	s.SetPair(isa.EXEC, allLanes)
	return s
}

func TestRandomInstructions(t *testing.T) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		random, layout := rand.New(rand.NewPCG(5, uint64(arch))), testLayout(arch)
		start, other := randomState(random), randomState(random)
		other.SCC = !start.SCC
		instructions := randomInstructions(arch, random)
		require.Greater(t, len(instructions), 4000)
		for _, inst := range instructions {
			run, err := Compile(&inst, layout)
			if err != nil {
				require.ErrorContains(t, err, inst.Op.Name)
				continue
			}
			if !strings.Contains(inst.Op.Name, "movrel") {
				checkEffects(t, &inst, run, start, other)
			}
			checkMasking(t, &inst, run, start, random.Uint64())
			// Any MODE, VGPR indexing included, must be safe.
			s := clone(start)
			s.Mode, s.SGPR[isa.M0] = random.Uint32(), random.Uint32()&0xf07f
			run(s)
		}
	}
}

// checkEffects holds an instruction to the registers that isa says it reads and writes, on which
// leaving out values that timing does not need depends.
func checkEffects(t *testing.T, inst *isa.Inst, run wave.Func, start, other *wave.State) {
	t.Helper()
	layout, a, b := testLayout(inst.Op.Arch()), clone(start), clone(other)
	copyRegisters(b, start, inst.Reads(), layout)
	run(a)
	run(b)
	want := clone(start)
	copyRegisters(want, b, inst.Writes(), layout)
	if !sameRegisters(want, a) && inst.Op.Name != "s_getreg_b32" {
		t.Errorf("%v uses a register that is not among its reads and writes", inst)
	}
}

// checkMasking compares a run under a partial EXEC, which takes other paths, with a full one.
func checkMasking(t *testing.T, inst *isa.Inst, run wave.Func, start *wave.State, exec uint64) {
	t.Helper()
	_, crosses := crossLaneOps[strings.TrimPrefix(inst.Op.Name, "v_")]
	if crosses || inst.Form == isa.FormDPP || strings.Contains(inst.String(), "exec") {
		return
	}
	full, partial := clone(start), clone(start)
	partial.SetPair(isa.EXEC, exec)
	run(full)
	run(partial)
	for n := range full.VGPR {
		commit(&full.VGPR[n], &start.VGPR[n], 1, ^exec)
	}
	if !slices.Equal(full.VGPR, partial.VGPR) {
		t.Errorf("%v gives other results under a partial EXEC", inst)
	}
}

func TestFastScalarsAgreeWithTheTable(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, op := range isa.Ops(isa.GFX950) {
		a, _ := newScalarSource(isa.S(2, 2), scalarWidth(op.Name, 0))
		b, _ := newScalarSource(isa.S(4, 2), scalarWidth(op.Name, 1))
		fast := fastScalar(op.Name, 2, a, b)
		if fast == nil {
			continue
		}
		dst := choose(op.Encoding == isa.SOPC, isa.Operand{}, isa.S(2, scalarWidth(op.Name, 0)))
		general, err := generalScalar(op.Name, isa.Inst{Op: op, Dst: dst}, a, b)
		require.NoError(t, err)
		for range 1000 {
			x := wave.State{SCC: random.IntN(2) == 0}
			for _, reg := range []int{2, 3, 4, 5, isa.EXEC} {
				x.SGPR[reg] = awkward(random)
			}
			y := x
			fast(&x)
			general(&y)
			require.True(t, sameRegisters(&x, &y), op.Name)
		}
	}
}

func TestCommonInstructionsDoNotAllocate(t *testing.T) {
	run, s := program(t, isa.GFX950, `s_add_u32 s0, s1, 1; v_fma_f32 v0, s0, -v1, 1.0; v_pk_fma_f16 v0, v1, v2, v3;
		v_cvt_pk_fp8_f32 v0, v1, v2; v_add_f32_dpp v0, v1, v2 row_shr:1; v_sin_f32 v0, v1;
		s_set_gpr_idx_on s0, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off`), newState()
	require.Zero(t, testing.AllocsPerRun(10, func() { run(s) }))
}
