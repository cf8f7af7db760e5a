package gpu

import "github.com/cdnasim/cdnasim/isa"

// InstructionProfile is what one instruction cost over a launch.
type InstructionProfile struct {
	// PC is the address in the code object.
	PC         uint64
	Inst       isa.Inst
	Executions int64
	// Stalls holds the wave cycles spent at this instruction, beyond its issue.
	Stalls map[Stall]int64
	// Blamed is the wave cycles that waits spent on this memory instruction.
	Blamed int64
	// ConflictCycles counts LDS bank conflicts.
	ConflictCycles int64
	// Lines counts the 128-byte cache lines touched, and Bytes the distinct bytes that the lanes asked for.
	Lines, Bytes int64
	// SetConflictCycles is the time lost because the lines of one access shared an L1 set.
	SetConflictCycles int64
	// FromL1, FromL2, FromLLC and FromHBM split a load's lines by the level that served them.
	FromL1, FromL2, FromLLC, FromHBM int64
}

// Trace is a bounded record of a launch. Times are cycles from the first wave's start.
type Trace struct {
	XCD, CU int
	// Issues lists the chosen CU's instructions by time of issue.
	Issues []Issue
	// Workgroups lists workgroups of all XCDs by start time.
	Workgroups []WorkgroupSpan
	// Insts holds the instructions that Issues refer to, by address.
	Insts map[uint64]isa.Inst
	// Truncated says that TraceOptions.MaxEvents cut a list short.
	Truncated bool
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
	// Unit names the pipe that worked from Start to End: matrix, valu, lds, vmem, smem, or none.
	Unit string
	End  int64
}

// WorkgroupSpan is the life of one workgroup.
type WorkgroupSpan struct {
	ID         int64
	XCD, CU    int
	Start, End int64
}
