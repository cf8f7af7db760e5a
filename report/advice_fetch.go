package report

import (
	"fmt"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

const (
	fetchBytes = 32
	// hidden is the busy share of the ALUs or matrix units from which other waves fill the time that one spends on fetching.
	hidden = 0.9
)

func (r *Run) fetchIsHidden() bool { return max(r.Utilization.VALU, r.MFMAUtilization) >= hidden }

// codeRule names misses in the instruction cache. rows are in the order of their addresses.
func (r *Run) codeRule(rows []*Instruction) rule {
	bytesIn := func(start, end uint64) (bytes int) {
		for _, in := range rows {
			if start <= in.PC && in.PC <= end {
				bytes += in.inst.Size
			}
		}
		return bytes
	}
	what, bytes := "The code that runs has", bytesIn(0, ^uint64(0))
	for _, region := range r.Listing.Regions {
		if size := bytesIn(region.Start, region.End); region.Loop && size > r.dev.ICache.Bytes {
			what, bytes = fmt.Sprintf("The loop at 0x%x has", region.Start), size
			break
		}
	}
	return rule{
		kind: "instruction-cache", total: r.WaveCycles, timed: true,
		message: fmt.Sprintf("%s %s, and the instruction cache holds %s: its misses take %%s of the waves' time.", what, plain.Size(bytes), plain.Size(r.dev.ICache.Bytes)),
		fix:     "Unroll and inline less, or split the loop into passes that each fit. Two CUs share the cache.",
		waste: func(in *Instruction) int64 {
			if r.fetchIsHidden() {
				return 0
			}
			return in.CodeMissCycles
		},
		detail: func(in *Instruction) string {
			return fmt.Sprintf("waits %.0f cycles for its code each time", ratio(in.CodeMissCycles, in.Executions))
		},
	}
}

// alignmentRule names runs of 8-byte instructions that start 4 bytes off. The padding that aligns a run
// takes about as long as one crossing, so the first crossing of each is not counted as waste.
func (r *Run) alignmentRule(rows []*Instruction) rule {
	avoidable, crossed := map[*Instruction]bool{}, false
	for _, in := range rows {
		_, matrix := in.inst.Op.Matrix()
		if crosses := int(in.PC%fetchBytes)+8 > fetchBytes; in.inst.Size%8 != 0 {
			crossed = false
		} else if crosses && !matrix {
			// An MFMA's fetch overlaps with its wait for the matrix unit.
			avoidable[in], crossed = crossed && !r.fetchIsHidden(), true
		}
	}
	waste := func(in *Instruction) int64 {
		if !avoidable[in] || r.loopOf(in) == nil {
			return 0
		}
		return in.Stalls[gpu.StallFetch] - in.CodeMissCycles
	}
	return rule{
		kind: "fetch-alignment", total: r.WaveCycles, timed: true, waste: waste,
		message: "Runs of 8-byte instructions in a loop start 4 bytes off, so every fourth crosses a 32-byte fetch boundary. That takes %s of the waves' time.",
		fix:     "Start each run on a multiple of 8 bytes: put .p2align 3 before it, or use the _e64 form of the 4-byte instruction before it.",
		detail: func(in *Instruction) string {
			return fmt.Sprintf("loses %.0f cycles each time", ratio(waste(in), in.Executions))
		},
	}
}
