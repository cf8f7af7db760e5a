package ir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

// firstValue is the VGPR from which on the registers in a test's text stand for virtual ones.
const firstValue = 100

// virtualProgram parses instructions that are separated by semicolons. "label" is the target of every branch,
// and "masked" before an instruction marks it so.
func virtualProgram(t *testing.T, text string) *Program {
	t.Helper()
	p := &Program{Name: "test", Arch: isa.GFX942, Threads: 64, VectorBudget: 512}
	_, ok := p.NewRegisters(isa.VGPR, 156, &Owner{Name: "x", Pin: -1})
	require.True(t, ok)
	for line := range strings.SplitSeq(text+"; s_endpgm", "; ") {
		in := &Inst{Label: 1}
		if line != "label" {
			line, masked := strings.CutPrefix(line, "masked ")
			inst, err := isa.Parse(p.Arch, line)
			require.NoError(t, err)
			in = &Inst{Inst: inst, Masked: masked}
			if _, branches := inst.BranchOffset(); branches {
				in.Target = 1
			}
		}
		for _, o := range in.Operands() {
			if o.Kind == isa.VGPR && o.Reg >= firstValue {
				o.Reg += firstVirtual - firstValue
			}
		}
		p.Code = append(p.Code, in)
	}
	return p
}

func TestAWrongAllocationIsCaught(t *testing.T) {
	const a, b, useA, useB = "v_mov_b32 v100, 1; ", "v_mov_b32 v101, 2; ", "ds_write_b32 v100, v100", "ds_write_b32 v101, v101"
	// Each program is given v0 for both v100 and v101.
	for name, c := range map[string]struct {
		text  string
		wrong bool
	}{
		"one after the other":   {a + useA + "; " + b + useB, false},
		"in turn in a loop":     {"label; " + a + useA + "; " + b + useB + "; s_cbranch_scc1 0", false},
		"both live":             {a + b + useA, true},
		"on one path":           {a + "s_cbranch_scc1 0; " + b + "label; " + useA, true},
		"on the next trip":      {a + "label; " + useA + "; " + b + "s_cbranch_scc1 0", true},
		"under a masked write":  {a + b + "masked " + a + useA, true},
		"a result and a source": {a + "ds_read_b32 v101, v100", true},
		"the thread's index":    {a + "ds_write_b32 v0, v0", true},
	} {
		p := virtualProgram(t, c.text)
		virtual := effectsOf(p.Code)
		planted := allocator{Program: p, assigned: make([]uint16, p.slots())}
		planted.rewrite()
		if err := verifyAllocation(p, virtual); c.wrong {
			assert.ErrorContains(t, err, "v0 was given to another value", name)
		} else {
			assert.NoError(t, err, name)
		}
		assert.NoError(t, allocateRegisters(virtualProgram(t, c.text)), name)
	}
}
