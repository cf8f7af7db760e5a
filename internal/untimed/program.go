// Package untimed runs waves without timing them. It executes only a kernel's slice, the instructions that
// addresses and branches depend on, and so finds out what a launch will do at a fraction of the cost of simulating it.
package untimed

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
)

// Program is a kernel prepared for running untimed, where only the slice does anything. Threads may share it.
type Program struct {
	Kernel *kernel.Kernel
	// Costly says that the slice has so much in it that running untimed saves little.
	Costly bool
	// ReadsClock says that the kernel's path depends on the time.
	ReadsClock bool
	// values leads from each instruction to the next that the slice needs; addresses also stops at vector memory.
	values, addresses []hop
	// carried lists the vector registers that the slice reads.
	carried []int
}

// hop leads to the first instruction, from its own on, that has to be run. length counts that one too.
type hop struct {
	to     *kernel.Op
	length int64
}

// NewProgram prepares a kernel.
func NewProgram(k *kernel.Kernel) *Program {
	c := &Program{Kernel: k, Costly: k.Slice.All, values: hopsOf(k, false), addresses: hopsOf(k, true)}
	read := make([]bool, k.Program.Layout.Registers)
	for i := range k.Program.Insts {
		inst := &k.Program.Insts[i]
		if !k.Slice.Needed[i] || inst.Class >= program.End {
			continue
		}
		c.Costly = c.Costly || inst.Class == program.MFMA
		c.ReadsClock = c.ReadsClock || inst.Mem != nil && inst.Mem.Action == memop.Control && inst.Dst.Kind == isa.SGPR
		for _, o := range inst.Reads() {
			for part := 0; part < int(o.Count) && (o.Kind == isa.VGPR || o.Kind == isa.AGPR); part++ {
				read[k.Program.Layout.Index(o)+part] = true
			}
		}
	}
	for reg := range read {
		if read[reg] {
			c.carried = append(c.carried, reg)
		}
	}
	return c
}

func hopsOf(k *kernel.Kernel, addresses bool) []hop {
	hops := make([]hop, len(k.Ops))
	for i := range slices.Backward(k.Ops) {
		o := &k.Ops[i]
		acts := o.Run != nil || o.Mem != nil && o.Mem.Needed || addresses && o.Class == program.VMEM
		if hops[i] = (hop{o, 1}); !acts && o.Class != program.Branch && o.Class != program.Barrier && o.Class < program.End {
			hops[i] = hop{hops[o.Next.Index].to, hops[o.Next.Index].length + 1}
		}
	}
	return hops
}

// Charge adds to the counters what the executions of each instruction add, apart from time and memory.
func (c *Program) Charge(counters *stats.Counters, executions []int64) {
	for i, n := range executions {
		c.Kernel.Costs[c.Kernel.Ops[i].Cost].Charge(counters, n)
	}
}

// Stores reports whether an instruction can write to device memory.
func (c *Program) Stores(index int) bool {
	m := c.Kernel.Ops[index].Mem
	return m != nil && (m.Action == memop.Store || m.Action == memop.Atomic) && m.Space != memop.LDS && m.Space != memop.Scratch
}
