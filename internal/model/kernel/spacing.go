package kernel

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// The hardware keeps some instructions of one wave apart, whether or not one needs the other's result. Such gaps are a few
// slots at most and depend only on the code, so they are worked out here once, for a wave that nothing else holds up.

// fetchBytes is the size of the aligned blocks in which a wave fetches its instructions.
const fetchBytes = 32

// space sets each instruction's Gap and Refill.
func (k *Kernel) space() {
	issue, insts := &k.Device.Issue, k.Program.Insts
	// Times count along the code. The others are when a scalar, a memory or any instruction but a vector one may issue.
	var now, scalarFrom, memoryFrom, anyFrom int64
	for i := range k.Ops {
		o, inst := &k.Ops[i], &insts[i]
		from := anyFrom
		switch o.Class {
		case program.SALU, program.SMEM:
			from = max(from, scalarFrom)
		case program.Branch:
			if slices.ContainsFunc(inst.Reads(), isSGPR) {
				from = max(from, scalarFrom)
			}
		case program.LDS, program.VMEM:
			from = max(from, memoryFrom)
		default:
		}
		if o.GapCause = stats.StallVALU; from <= now && i > 0 && waitsForScalar(&insts[i-1], inst) {
			if from, o.GapCause = now+simd.Slot, stats.StallVMEMIssue; o.Class == program.Branch {
				o.GapCause = stats.StallFetch
			}
		}
		now += int64(o.Delay)
		if o.Class == program.VALU || o.Class == program.MFMA {
			// These wait for the vector ALU when they issue.
			now, from = max(now, anyFrom), 0
		}
		o.Gap = uint8(min(simd.NextSlot(max(from-now, 0)), 252))
		now += int64(o.Gap)
		switch {
		case o.Class == program.VALU:
			anyFrom, memoryFrom = now+int64(o.Timing.Cycles), now+int64(issue.MemoryAfterVectorCycles)
			if slices.ContainsFunc(inst.Writes(), isSGPR) {
				scalarFrom = now + int64(issue.ScalarAfterVectorCycles)
			}
		case o.Class == program.Wait || o.Class == program.Barrier || o.Class == program.MFMA || !inst.FallsThrough():
			// These usually hold the wave for longer than any gap.
			scalarFrom, memoryFrom = 0, 0
		}
		now += simd.Slot + int64(o.Pause)
	}
	for i := range k.Ops {
		k.Ops[i].Refill = k.refill(&k.Ops[i])
	}
}

func isSGPR(o isa.Operand) bool { return o.Kind == isa.SGPR }

// waitsForScalar reports whether an instruction loses a slot to the scalar one just before it.
// A vector memory instruction always does, and a branch if its condition has just been written.
func waitsForScalar(before, inst *program.Inst) bool {
	if before.Class != program.SALU || inst.Op == nil {
		return false
	}
	if inst.Class != program.Branch {
		return inst.Class == program.VMEM
	}
	return slices.ContainsFunc(inst.Reads(), func(read isa.Operand) bool {
		return slices.ContainsFunc(before.Writes(), func(to isa.Operand) bool { return to.Kind == read.Kind && to.Reg == read.Reg })
	})
}

// refill returns how long a wave that has jumped to an instruction waits for the second block of code.
func (k *Kernel) refill(target *Op) uint8 {
	block, left := k.Program.Insts[target.Index].PC/fetchBytes, simd.NextSlot(int64(k.Device.Issue.RefillCycles))
	for o := target; o != nil && left > 0; o = o.Next {
		inst := &k.Program.Insts[o.Index]
		if left -= int64(o.Delay); o != target {
			left -= int64(o.Gap)
		}
		if (inst.PC+uint64(inst.Size)-1)/fetchBytes != block {
			return uint8(max(left, 0))
		}
		if o.Class == program.Wait || o.Class == program.Barrier || o.Class == program.Branch {
			break
		}
		left -= simd.Slot + int64(o.Pause)
	}
	return 0
}
