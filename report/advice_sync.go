package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

func (r *Run) fenceRule() rule {
	return rule{
		kind: "fence", total: r.WaveCycles, timed: true,
		message: "Fences that write L2 back or invalidate it take %s of the waves' time, counting waves that wait at a barrier for another's fence.",
		fix: "Each XCD's L2 takes fences one at a time, so have fewer: let one wave of a workgroup fence, after a barrier, and keep fences out of loops. " +
			"Make an atomic relaxed where it orders nothing, and use workgroup scope where no other workgroup reads the data.",
		waste: func(in *Instruction) int64 {
			if name := in.inst.Op.Name; name == "buffer_wbl2" || name == "buffer_inv" {
				return in.BlamedCycles
			}
			return 0
		},
		detail: func(in *Instruction) string {
			return fmt.Sprintf("runs %s, and costs waves %s cycles each time", plain.Plural(in.Executions, "time"), plain.Count(in.BlamedCycles/in.Executions))
		},
	}
}

// swapRule names compare-and-swap loops in which most attempts fail. Their retries cost whole trips of the loop.
func (r *Run) swapRule() rule {
	const mostly = 0.5
	return rule{
		kind: "cas-loop", total: r.WaveCycles, timed: true, message: "A compare-and-swap loop mostly retries, for %s of the waves' time.",
		fix: "Use the hardware's own atomic where there is one: unsafeAtomicAdd or -munsafe-fp-atomics for a float sum in HIP. " +
			"Otherwise combine the values of a wave or a workgroup first, so that fewer lanes meet at one address.",
		waste: func(in *Instruction) int64 {
			if loop := r.loopOf(in); loop != nil && in.FailedSwaps > mostly {
				swaps := slices.DeleteFunc(slices.Clone(loop.Instructions), func(other *Instruction) bool { return other.FailedSwaps == 0 })
				return int64(in.FailedSwaps * loop.Share * float64(r.WaveCycles) / float64(len(swaps)))
			}
			return 0
		},
		detail: func(in *Instruction) string {
			return strings.Replace(plain.Percent(in.FailedSwaps), "100%", "nearly all", 1) + " of its lanes' attempts fail"
		},
	}
}

// loopOf returns the innermost loop that holds an instruction, or nil.
func (r *Run) loopOf(in *Instruction) (innermost *Region) {
	for _, region := range r.Listing.Regions {
		if region.Loop && region.Start <= in.PC && in.PC <= region.End && (innermost == nil || region.End-region.Start < innermost.End-innermost.Start) {
			innermost = region
		}
	}
	return innermost
}
