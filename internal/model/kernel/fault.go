package kernel

import "github.com/cdnasim/cdnasim/internal/model/program"

// FaultKind says why a wave stopped.
type FaultKind uint8

// The kinds of fault.
const (
	MemoryFault FaultKind = iota
	Trapped
	// Unsupported is an instruction that the simulator cannot execute, which is no mistake of the kernel's.
	Unsupported
	// Deadlock is a wave in a loop that changes nothing, while no other wave can free it.
	Deadlock
	// CycleLimit is a wave that was still running at the launch's cycle limit.
	CycleLimit
	// Endless is a wave whose own instructions are enough to take it past that limit.
	Endless
)

// Fault is a wave that cannot go on.
type Fault struct {
	Kind FaultKind
	// Index is that of the instruction in the program. For a wave in a loop, it is the branch that closes the loop.
	Index     int32
	Workgroup int64
	Wave      int
	Err       error
}

// Error lets a Fault end a launch. Package gpu words the message that users see.
func (*Fault) Error() string { return "a wave could not go on" }

// Stop returns the kind and cause of the fault of a wave that reaches a Trap or an Invalid instruction.
func (k *Kernel) Stop(o *Op) (FaultKind, error) {
	if o.Class == program.Trap {
		return Trapped, k.Program.Insts[o.Index].Err
	}
	return Unsupported, k.Program.Insts[o.Index].Err
}
