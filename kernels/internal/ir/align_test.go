package ir

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

func TestLoopsAreMovedOffFetchBoundaries(t *testing.T) {
	const short, long = "v_add_u32 v1, v0, v0", "v_fma_f32 v1, v0, v0, v0"
	// Wherever this loop starts, one of its two runs of long instructions is misaligned.
	body := []string{long, long, long, long, long, short, long, long, long, long, long, "s_cbranch_scc1 0"}
	for prologue := range 8 {
		p := &Program{Name: "loop", Arch: isa.GFX942, Threads: 64, VectorBudget: 512}
		add := func(text string) {
			inst, err := isa.Parse(p.Arch, text)
			require.NoError(t, err)
			p.Code = append(p.Code, &Inst{Inst: inst})
		}
		for range prologue {
			add(short)
		}
		p.Code = append(p.Code, &Inst{Label: 1})
		for _, text := range body {
			add(text)
		}
		p.Code[len(p.Code)-1].Target = 1
		add("s_endpgm")
		object, _, err := Compile(p)
		require.NoError(t, err)

		code, starts := object.Kernels[0].Code, map[int]string{}
		for at := 0; at < len(code); {
			inst, err := isa.Decode(p.Arch, code[at:])
			require.NoError(t, err)
			assert.LessOrEqual(t, at%fetchBytes+inst.Size, fetchBytes, "%s at %d", inst, at)
			starts[at], at = inst.Op.Name, at+inst.Size
			if offset, ok := inst.BranchOffset(); ok {
				assert.Equal(t, "v_fma_f32", starts[at+offset], "the padding must stay outside the loop")
			}
		}
	}
}
