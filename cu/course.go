package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
)

// Course is a kernel prepared for running untimed, where only the slice does anything. Threads may share it.
type Course struct {
	// Kernel leaves unknown every buffer that it stores to, even if it computes all values.
	Kernel *Kernel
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
	to     *op
	length int64
}

// NewCourse prepares a kernel.
func NewCourse(k *Kernel) *Course {
	kernel, slice := *k, *k.Slice
	slice.All, kernel.Slice = false, &slice
	c := &Course{Kernel: &kernel, Costly: k.Slice.All, values: k.hops(false), addresses: k.hops(true)}
	read := make([]bool, k.Program.Layout.Registers)
	for i := range k.Program.Insts {
		inst := &k.Program.Insts[i]
		if !slice.Needed[i] || inst.Class >= program.End {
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

func (k *Kernel) hops(addresses bool) []hop {
	hops := make([]hop, len(k.ops))
	for i := range slices.Backward(k.ops) {
		o := &k.ops[i]
		acts := o.run != nil || o.mem != nil && o.mem.needed || addresses && o.class == program.VMEM
		if hops[i] = (hop{o, 1}); !acts && o.class != program.Branch && o.class != program.Barrier && o.class < program.End {
			hops[i] = hop{hops[o.next.index].to, hops[o.next.index].length + 1}
		}
	}
	return hops
}

// Charge adds to the counters what the executions of each instruction add, apart from time and memory.
func (c *Course) Charge(counters *stats.Counters, executions []int64) {
	for i, n := range executions {
		c.Kernel.tolls[c.Kernel.ops[i].toll].charge(counters, n)
	}
}

// Stores reports whether an instruction can write to device memory.
func (c *Course) Stores(index int) bool {
	m := c.Kernel.ops[index].mem
	return m != nil && (m.Action == memop.Store || m.Action == memop.Atomic) && m.Space != memop.LDS && m.Space != memop.Scratch
}
