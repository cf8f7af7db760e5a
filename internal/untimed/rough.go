package untimed

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
)

// accessDirectly is access for a Rough executor and an instruction that has a Direct form.
func (e *Executor) accessDirectly(c *Cursor, s *step) bool {
	m, x := s.mem, &e.extent
	if s.direct.Locate(&c.Wave.State, x) && e.buffers[m.Number].Holds(x.Start, x.End) {
		if done, err := s.direct.Execute(&c.Wave.State, x, e.Memory); err != nil {
			e.Fail(c.Wave, m.Index, kernel.MemoryFault, err)
			return false
		} else if done {
			if m.Space != memop.Scalar {
				e.countRoughly(c, m, bits.OnesCount64(x.RunStarts), x.Lanes)
			}
			return true
		}
	}
	ok := e.access(c, s)
	if start := e.BufferOf(m); start != e.buffers[m.Number].Start {
		e.buffers[m.Number], _ = e.memory.Find(start)
	}
	return ok
}

// locateRoughly locates an instruction for a Rough executor, and reports false if that takes the full method.
func (e *Executor) locateRoughly(c *Cursor, s *step) bool {
	m := s.mem
	if s.class == program.LDS {
		m.Locate(&c.Wave.State, &e.Access)
		return true
	}
	if s.class != program.VMEM || m.Action == memop.Atomic {
		return false
	}
	runs, ok := e.Reach(c.Wave, m)
	if ok {
		e.countRoughly(c, m, runs, e.Access.Global|e.Access.Scratch)
	}
	return ok
}

// countRoughly guesses the lines of a load or a store from its lanes and its runs of contiguous bytes.
func (e *Executor) countRoughly(c *Cursor, m *kernel.MemoryOp, runs int, lanes uint64) {
	lines := int64(max(runs, bits.OnesCount64(lanes)*m.Bytes/cache.LineBytes))
	if c.Length += lineCycles * lines; m.Action == memop.Load {
		e.loaded += lines
	} else {
		e.stored += lines
	}
}

// roughSteps gives the memory instructions among some steps their second forms.
func roughSteps(p *program.Program, steps []step) []step {
	steps = slices.Clone(steps)
	for i := range steps {
		if s := &steps[i]; s.run == nil {
			inst := &p.Insts[s.index]
			s.run, s.direct = memop.CompileLocal(&inst.Inst, inst.Mem, p.Layout), memop.CompileDirect(&inst.Inst, inst.Mem, p.Layout)
		}
	}
	return steps
}
