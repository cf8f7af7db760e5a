package gpu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/engine"
)

// FaultKind says how a kernel failed.
type FaultKind string

// The kinds.
const (
	MemoryFault FaultKind = "memory fault"
	Trap        FaultKind = "trap"
	Deadlock    FaultKind = "deadlock"
	CycleLimit  FaultKind = "cycle limit"
)

// Fault is the error of a launch that the kernel itself could not finish.
type Fault struct {
	Kind FaultKind
	// PC is the address in the code object of the Instruction. Source is its file and line, if known.
	PC                  uint64
	Instruction, Source string
	// Workgroup is a flat id, with x running fastest, and Wave the index within it.
	Workgroup int64
	Wave      int
	Detail    string
	// Output is what the kernel had printed.
	Output []Message
}

// Error gives the cause and the place.
func (f *Fault) Error() string { return fmt.Sprintf("%s %s: %s", f.Kind, f.place(), f.Detail) }

func (f *Fault) place() string {
	source := ""
	if f.Source != "" {
		source = ", " + f.Source
	}
	return fmt.Sprintf("at `%s` (pc 0x%x%s) in workgroup %d, wave %d", f.Instruction, f.PC, source, f.Workgroup, f.Wave)
}

func newFault(wave *cu.Fault, k *cu.Kernel) *Fault {
	inst := &k.Program.Insts[wave.Index]
	f := &Fault{Kind: MemoryFault, PC: inst.PC, Instruction: inst.Text(), Workgroup: wave.Workgroup, Wave: wave.Wave}
	if wave.Err != nil {
		f.Detail = wave.Err.Error()
	}
	return f
}

func (g *GPU) explain(stopped *engine.Stopped, k *cu.Kernel) error {
	f := newFault(stopped.Fault, k)
	f.Output = k.Dispatch.Host.Output()
	loop := "the wave is still running"
	if inst := &k.Program.Insts[stopped.Index]; inst.Target >= 0 && inst.Target <= stopped.Index {
		loop = fmt.Sprintf("the wave is in the loop from pc 0x%x to this branch", k.Program.Insts[inst.Target].PC)
	}
	switch {
	case stopped.Kind == cu.Unsupported:
		return fmt.Errorf("cannot go on %s: %w", f.place(), stopped.Err)
	case stopped.Kind == cu.Trapped:
		f.Kind, f.Detail = Trap, cmp.Or(k.Dispatch.Host.Assertion(), f.Detail)
	case strings.HasPrefix(f.Detail, "scratch") && k.Dispatch.StackAdvice() != "":
		f.Detail += "; " + k.Dispatch.StackAdvice()
	case stopped.Limit:
		f.Kind, f.Detail = CycleLimit, fmt.Sprintf("after %d cycles %s; if the kernel does end, raise --max-cycles", g.settings().MaxCycles, loop)
	case stopped.Kind == cu.Spinning:
		f.Kind, f.Detail = Deadlock, loop+", which changes nothing, and every other wave also spins or waits at a barrier"
		if held := int64(k.Occupancy.GroupsPerCU * g.device.CUs()); k.Dispatch.Workgroups > held {
			f.Detail += fmt.Sprintf("; the GPU holds %d of the %d workgroups at once, so none may wait for those that start later", held, k.Dispatch.Workgroups)
		}
	}
	return f
}
