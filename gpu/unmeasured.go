package gpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
)

// A launch leans on a unit that is busy for this share of the time.
const leaningShare = 0.3

// lowestPublishedMHz is the lowest clock that a source gives or implies for each architecture.
var lowestPublishedMHz = map[isa.Arch]float64{isa.GFX942: 914, isa.GFX950: 1555}

// unmeasured names what a launch's time depends on that no published measurement covers.
// An instruction counts if the kernel has it and the unit that runs it is busy.
func (g *GPU) unmeasured(r *Result, k *kernel.Kernel) []string {
	has := func(class program.Class, words ...string) bool {
		return slices.ContainsFunc(k.Program.Insts, func(inst program.Inst) bool {
			return inst.Class == class && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(inst.Op.Name, word) })
		})
	}
	ldsAtomics := slices.ContainsFunc(k.Program.Insts, func(inst program.Inst) bool {
		return inst.Class == program.LDS && inst.Mem.Action == memop.Atomic
	})
	waits := func(causes ...Stall) bool {
		var cycles int64
		for _, cause := range causes {
			cycles += r.Stalls[cause]
		}
		return ratio(cycles, r.WaveCycles) > leaningShare
	}
	busy, matrix, memory := r.Utilization, r.MFMAUtilization > leaningShare, waits(StallVMEMWait, StallVMEMIssue, StallDrain)
	throttled, lowest := g.machine.ClockMHz == 0 && r.ClockMHz < 0.97*g.device.BoostMHz, lowestPublishedMHz[g.device.Arch]
	var found []string
	for _, c := range []struct {
		leans bool
		what  string
	}{
		{throttled && r.ClockMHz < 0.97*lowest, fmt.Sprintf("a clock below any that is published (%.0f MHz)", lowest)},
		{throttled && matrix && has(program.MFMA, "_f64", "xf32", "x1_f32", "x2_f32", "x4_f32", "b_f32"), "the power of F32, XF32 and F64 MFMAs"},
		{matrix && has(program.MFMA, "smfmac"), "sparse MFMAs"},
		{busy.VALU > leaningShare && has(program.VALU, "rcp_f64", "rsq_f64", "sqrt_f64", "trig_preop"), "F64 transcendentals"},
		{busy.VALU > leaningShare && has(program.VALU, "pk32_", "2xpk16_"), "conversions of 32 values"},
		{busy.LDS > leaningShare && ldsAtomics, "LDS atomics"},
		{memory && has(program.VMEM, "flat_"), "flat accesses"},
		{memory && has(program.VMEM, "_format_"), "formatted buffer accesses"},
		{memory && g.device.Arch == isa.GFX942 && has(program.VMEM, "buffer_wbl2", "buffer_inv"), "fences on gfx942"},
		{busy.Atomics > leaningShare && has(program.VMEM, "cmpswap"), "compare-and-swap under contention"},
		{k.Fetches && waits(StallFetch), "instruction cache misses"},
	} {
		if c.leans {
			found = append(found, c.what)
		}
	}
	return found
}
