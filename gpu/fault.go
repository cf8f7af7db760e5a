package gpu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/launch"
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

func (p *Pending) newFault(wave *kernel.Fault) *Fault {
	inst := &p.launch.Kernel.Program.Insts[wave.Index]
	f := &Fault{Kind: MemoryFault, PC: inst.PC, Instruction: inst.Text(), Workgroup: wave.Workgroup, Wave: wave.Wave}
	if wave.Err != nil {
		f.Detail = wave.Err.Error()
	}
	if at, ok := cmp.Or(p.description, &launch.Launch{Code: abi.ModuleOf(p.module).Object}).Position(f.PC); ok {
		f.Source = fmt.Sprintf("%s:%d", at.File, at.Line)
	}
	return f
}

// explain turns the fault of a wave into the error that users see.
func (p *Pending) explain(wave *kernel.Fault) error {
	g, k, f := p.module.gpu, p.launch.Kernel, p.newFault(wave)
	f.Output = p.dispatch.Output()
	loop := "the wave is still running"
	if inst := &k.Program.Insts[wave.Index]; inst.Target >= 0 && inst.Target <= wave.Index {
		loop = fmt.Sprintf("the wave is in the loop from pc 0x%x to this branch", k.Program.Insts[inst.Target].PC)
	}
	switch wave.Kind {
	case kernel.Unsupported:
		return fmt.Errorf("cannot go on %s: %w", f.place(), wave.Err)
	case kernel.Trapped:
		f.Kind, f.Detail = Trap, cmp.Or(p.dispatch.Host.Assertion(), f.Detail)
	case kernel.MemoryFault:
		if strings.HasPrefix(f.Detail, "scratch") && p.dispatch.StackAdvice() != "" {
			f.Detail += "; " + p.dispatch.StackAdvice()
		}
	case kernel.CycleLimit:
		f.Kind, f.Detail = CycleLimit, fmt.Sprintf("after %d cycles %s; if the kernel does end, raise --max-cycles", g.machine.MaxCycles, loop)
	case kernel.Endless:
		f.Kind, f.Detail = CycleLimit, fmt.Sprintf("%s, and will not have left it after %d cycles: check the loop's exit condition or, if it does end, raise --max-cycles", loop, g.machine.MaxCycles)
	case kernel.Deadlock:
		f.Kind, f.Detail = Deadlock, loop+", which changes nothing, and every other wave also spins or waits at a barrier"
		if held := k.GroupsPerDie() * int64(g.device.XCDs); wave.Err != nil {
			f.Detail += "; " + wave.Err.Error()
		} else if k.Workgroups > held {
			f.Detail += fmt.Sprintf("; the GPU holds %d of the %d workgroups at once, so none may wait for those that start later", held, k.Workgroups)
		}
	}
	return f
}
