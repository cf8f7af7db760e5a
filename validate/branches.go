package validate

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/report"
)

const issueCycles, fetchBytes = 4, 32

// tracedCycles returns each instruction's cycles as a thread trace counts them. The profile charges the wait for code
// after a branch to the branch. A trace charges it to the instructions that come late.
func tracedCycles(run *report.Run, rows map[uint64]*report.Instruction, dev *device.Device) map[uint64]float64 {
	cycles, sizes, targets, isTarget := map[uint64]float64{}, map[uint64]uint64{}, map[uint64]uint64{}, map[uint64]bool{}
	for _, p := range run.Profile {
		cycles[p.PC], sizes[p.PC] = rows[p.PC].Share*float64(run.WaveCycles), uint64(p.Inst.Size)
		if offset, ok := p.Inst.BranchOffset(); ok {
			targets[p.PC] = p.PC + uint64(int64(p.Inst.Size)+int64(offset))
			isTarget[targets[p.PC]] = true
		}
	}
	for _, p := range run.Profile {
		target, branches := targets[p.PC]
		if !branches {
			continue
		}
		next, left := p.PC+sizes[p.PC], p.Stalls[gpu.StallFetch]
		move := func(to uint64, times int64, each int) {
			delay := min(left, times*int64(max(each, 0)))
			left, cycles[p.PC], cycles[to] = left-delay, cycles[p.PC]-float64(delay), cycles[to]+float64(delay)
		}
		taken := timesTaken(p.Executions, rows[target], rows[next], isTarget[next])
		move(target, taken, dev.Issue.BranchTakenCycles-issueCycles)
		// The second block of code after the target comes later still.
		for pc, wait := target, dev.Issue.RefillCycles; sizes[pc] > 0 && wait > 0; pc, wait = pc+sizes[pc], wait-issueCycles {
			if (pc+sizes[pc]-1)/fetchBytes != target/fetchBytes {
				move(pc, taken, wait)
				break
			}
		}
		// Falling through into a new block costs as much as a jump.
		if next%fetchBytes == 0 {
			move(next, p.Executions-taken, dev.Issue.BranchTakenCycles-issueCycles)
		}
	}
	return cycles
}

// timesTaken works out how often a branch jumped. If other branches lead to the next instruction too,
// that one's count says nothing, and the target's is the best bound. An instruction that never ran is nil.
func timesTaken(executions int64, target, next *report.Instruction, nextIsTarget bool) int64 {
	switch {
	case target == nil:
		return 0
	case next == nil || nextIsTarget:
		return min(executions, target.Executions)
	}
	return max(executions-next.Executions, 0)
}
