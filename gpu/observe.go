package gpu

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
)

// InstructionProfile is what one instruction cost over a launch.
type InstructionProfile struct {
	// PC is the address in the code object.
	PC         uint64
	Inst       isa.Inst
	Executions int64
	// IdleLanes is the mean share of the lanes that EXEC turned off.
	IdleLanes float64
	// Stalls holds the wave cycles spent at this instruction, beyond its issue.
	Stalls map[Stall]int64
	// Blamed is the wave cycles that waits spent on this memory instruction. For a fence it includes
	// the time that other waves waited at the next barrier because of it, which is that barrier's FencedCycles.
	Blamed, FencedCycles int64
	// CodeMissCycles is the part of the fetch stalls that misses in the instruction cache caused.
	CodeMissCycles int64
	// FailedSwaps is the share of a compare-and-swap's lanes that failed. It is 0 unless timing depends on the result.
	FailedSwaps float64
	// ConflictCycles counts LDS bank conflicts. WorstConflict is the execution that had most, or nil.
	ConflictCycles int64
	WorstConflict  *Conflict
	// Arg is the argument of a bound launch whose buffer the instruction touched, or -1. Of several it is one.
	Arg int
	// Lines counts the 128-byte cache lines touched, and Bytes the distinct bytes that the lanes asked for.
	Lines, Bytes int64
	// SetConflictCycles is the time lost because the lines of one access shared an L1 set.
	SetConflictCycles int64
	// FromL1, FromL2, FromLLC and FromHBM split a load's lines by the level that served them.
	FromL1, FromL2, FromLLC, FromHBM int64
}

// Conflict is one execution of an LDS instruction: the Cycles that it lost, its active Lanes and their Addresses.
type Conflict = stats.Conflict

// Trace is a bounded record of a launch. Times are cycles from the first wave's start.
type Trace struct {
	XCD, CU int
	// Issues lists the chosen CU's instructions by time of issue.
	Issues []Issue
	// Workgroups lists workgroups of all XCDs by start time.
	Workgroups []WorkgroupSpan
	// Insts holds the instructions that Issues refer to, by address.
	Insts map[uint64]isa.Inst
	// Truncated says that TraceOptions.MaxEvents cut a list short. Issues then keeps the start of the launch,
	// and the time around each instruction's first execution.
	Truncated bool
	// CUs holds the compute units of each XCD. It comes from counters, so MaxEvents does not affect it.
	CUs [][]CUUse
}

// CUUse is what one compute unit did in a launch.
type CUUse struct {
	// Workgroups counts those that were simulated in detail.
	Workgroups int64
	// Busy is the share of the launch in which the unit held a workgroup.
	Busy float64
}

// Issue is one execution of an instruction by one wave.
type Issue struct {
	PC        uint64
	Workgroup int64
	// Wave is the index within the workgroup; SIMD and Slot are where it ran.
	Wave, SIMD, Slot int
	// The instruction issued at Start. Until Next, when the wave's next instruction issued,
	// any time beyond one issue slot was lost mostly to Stall.
	Start, Next int64
	Stall       Stall
	// Unit names the pipe that worked from Start to End: matrix, valu, lds, vmem, smem, or empty.
	Unit string
	End  int64
}

// WorkgroupSpan is the life of one workgroup.
type WorkgroupSpan struct {
	ID         int64
	XCD, CU    int
	Start, End int64
}

func newProfile(code *program.Program, entries []stats.Profile, buffers []uint64) []InstructionProfile {
	var profile []InstructionProfile
	for i, e := range entries {
		if e.Executions == 0 {
			continue
		}
		p := InstructionProfile{
			PC: code.Insts[i].PC, Inst: code.Insts[i].Inst, Executions: e.Executions, Stalls: map[Stall]int64{},
			IdleLanes: ratio(e.SeenLanes-e.ActiveLanes, e.SeenLanes),
			Blamed:    e.Blamed, ConflictCycles: e.ConflictCycles, Lines: e.Lines, Bytes: e.Bytes, SetConflictCycles: e.SetConflictCycles,
			FencedCycles: e.FencedCycles, CodeMissCycles: e.CodeMissCycles, FailedSwaps: ratio(e.FailedSwaps, e.Swaps), WorstConflict: e.Worst,
			FromL1: e.Served[stats.L1], FromL2: e.Served[stats.L2], FromLLC: e.Served[stats.LLC], FromHBM: e.Served[stats.HBM],
		}
		if p.Arg = -1; e.Buffer != 0 {
			p.Arg = slices.Index(buffers, e.Buffer)
		}
		for cause, cycles := range e.Stalls {
			if cycles > 0 {
				p.Stalls[stallNames[cause]] = cycles
			}
		}
		profile = append(profile, p)
	}
	return profile
}

var unitNames = map[stats.Counter]string{stats.MFMA: "matrix", stats.VALU: "valu", stats.LDS: "lds", stats.VMEM: "vmem", stats.SMEM: "smem"}

func newTrace(options *TraceOptions, code *program.Program, out *engine.Outcome) *Trace {
	t := &Trace{XCD: options.XCD, CU: options.CU, Insts: map[uint64]isa.Inst{}, Truncated: out.Issues.Truncated || out.Spans.Truncated}
	for _, e := range out.Issues.Entries {
		inst := &code.Insts[e.Index]
		t.Insts[inst.PC] = inst.Inst
		t.Issues = append(t.Issues, Issue{
			PC: inst.PC, Workgroup: e.Workgroup, Wave: e.Wave, SIMD: e.SIMD, Slot: e.Slot,
			Start: e.Start, Next: e.Next, Stall: stallNames[e.Stall], Unit: unitNames[e.Unit], End: e.End,
		})
	}
	for _, span := range out.Spans.Entries {
		t.Workgroups = append(t.Workgroups, WorkgroupSpan(span))
	}
	t.CUs = newCUUses(out)
	return t
}

// newCUUses shares the occupied time that was extrapolated among the units, in proportion to what each did in detail.
func newCUUses(out *engine.Outcome) [][]CUUse {
	var simulated int64
	for _, unit := range slices.Concat(out.Units...) {
		simulated += unit.OccupiedCycles
	}
	scale, uses := ratio(out.Counters[stats.OccupiedCycles], simulated), make([][]CUUse, len(out.Units))
	for die, units := range out.Units {
		for _, unit := range units {
			uses[die] = append(uses[die], CUUse{unit.Workgroups, min(scale*ratio(unit.OccupiedCycles, out.Cycles), 1)})
		}
	}
	return uses
}
