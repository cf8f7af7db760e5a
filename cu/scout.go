package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd/alu"
)

// Scout runs waves of one die untimed: to count their work, to warm the caches, or to take them past loop trips.
// Its stores never reach memory. Its Shared holds the faults and the buffers that it has met.
type Scout struct {
	*Shared
	// Mailbox gathers what warming L2 passes on to the memory side.
	Mailbox fabric.Mailbox
	// Steps counts the instructions that have really been run, and Lines the cache lines that they touched.
	Steps, Lines int64

	course  *Course
	unit    *CU
	crews   []*crew
	loops   []loop
	spare   *waveSlot
	touched []touch
	// fresh holds lines that have been read in this pass over the waves. Reading them again would change next to nothing.
	fresh [passLines / 2]touch
	// taken counts the hops from each instruction, on the course for values and on that for addresses.
	taken [2][]int64
}

// route says how much of a wave's work a scout does.
type route uint8

const (
	valuesOnly route = iota
	withAddresses
	warming
)

// walker is a wave in a scout's hands.
type walker struct {
	wave *waveSlot
	// at is the next instruction. If anchor is set, a wave that has departed from it stops when it has arrived there again.
	at, anchor                   *op
	instructions, laps, barriers int64
	ended, atBarrier             bool
	departed, arrived            bool
}

// NewScout returns a die's scout. Before it can warm, its L2 must be set.
func NewScout(course *Course, die int, memory *hbm.Memory) *Scout {
	k := course.Kernel
	sh := &Shared{
		Die: die, Clock: new(fabric.Clock), Memory: memory, Stores: storebuf.New(memory), Counters: new(stats.Counters),
		kernel: k, regions: make([]hbm.Region, k.memoryOps),
	}
	s := &Scout{Shared: sh, course: course, unit: newCU(sh, 0, nil), taken: [2][]int64{make([]int64, len(k.ops)), make([]int64, len(k.ops))}}
	s.unit.vmem = newVectorPath(k)
	return s
}

// walk runs a wave until it has executed some more instructions or touched some more lines,
// or until it ends, faults, comes to its anchor, or meets a barrier that orders needed values.
func (s *Scout) walk(p *walker, how route, instructions, lines int64) {
	hops, taken := s.course.values, s.taken[0]
	if how != valuesOnly {
		hops, taken = s.course.addresses, s.taken[1]
	}
	k, w := s.kernel, p.wave
	instructions, lines, p.arrived = p.instructions+instructions, s.Lines+lines, false
	for !p.atBarrier && !p.ended {
		h := hops[p.at.index]
		o := h.to
		if p.arrived = o == p.anchor && p.departed; p.arrived || p.instructions >= instructions || s.Lines >= lines {
			p.departed = p.departed && !p.arrived
			return
		}
		p.departed = p.departed || o == p.anchor
		taken[p.at.index]++
		s.Steps++
		p.instructions, p.at = p.instructions+h.length, o.next
		w.valid &^= o.clobbers
		switch {
		case w.state.Mode&alu.SkipsVectors != 0 && o.class.IsVector():
		case o.run != nil:
			o.run(&w.state)
		case o.class == program.Branch:
			next, _, err := k.Program.Branch(&k.Program.Insts[o.index], &w.state)
			if p.at, p.ended = &k.ops[next], err != nil; next <= o.index {
				p.laps++
			}
			if err != nil {
				s.stop(w, o, MemoryFault, err)
			}
		case o.mem != nil:
			p.ended = !s.access(w, o, how)
		case o.class == program.Barrier:
			p.barriers, p.atBarrier = p.barriers+1, k.Slice.LDS
		case o.class == program.End:
			p.ended = true
		default:
			kind := Unsupported
			if p.ended = true; o.class == program.Trap {
				kind = Trapped
			}
			s.stop(w, o, kind, k.Program.Insts[o.index].Err)
		}
	}
}

func (s *Scout) stop(w *waveSlot, o *op, kind FaultKind, err error) {
	w.op = o
	s.unit.fail(w, kind, err)
}

// access runs a memory instruction, and reports whether that worked.
func (s *Scout) access(w *waveSlot, o *op, how route) bool {
	c, m, a := s.unit, o.mem, &s.Shared.access
	w.op = o
	if o.class == program.VMEM {
		p, shift, ok := c.locateVector(w, m)
		if !ok {
			return false
		}
		s.touched = p.appendLines(s.touched[:0], shift)
		if s.Lines += int64(len(s.touched)); how == warming {
			s.warm(m.Action)
		}
		w.valid &^= o.clobbers
	} else {
		m.Locate(&w.state, a)
		if o.class == program.SMEM && a.Global != 0 && a.Dropped == 0 && !c.checkMapped(w, m, a.Addr[0], a.Addr[0]+uint64(m.Bytes)) {
			return false
		}
	}
	return !m.needed || c.execute(w, m)
}

func (s *Scout) warm(action memop.Action) {
	kind := fabric.Read
	switch action {
	case memop.Store:
		kind = fabric.Write
	case memop.Atomic:
		kind = fabric.Atomic
	default:
		s.dropFresh()
	}
	s.prefetchLines(s.touched)
	for _, t := range s.touched {
		s.L2.Warm(t.line(), t.halves(), t.bytes(), kind, &s.Mailbox)
	}
}

func (s *Scout) dropFresh() {
	kept := s.touched[:0]
	for _, t := range s.touched {
		if seen := &s.fresh[t.line()*0x9e3779b97f4a7c15>>32%uint64(len(s.fresh))]; *seen != t {
			*seen, kept = t, append(kept, t)
		}
	}
	s.touched = kept
}

// Executions adds how often each instruction has been passed since the last call, and returns the sum.
func (s *Scout) Executions(counts []int64) (total int64) {
	for i, hops := range [][]hop{s.course.values, s.course.addresses} {
		for from, n := range s.taken[i] {
			for o, left := &s.kernel.ops[from], hops[from].length; n != 0 && left > 0; o, left = o.next, left-1 {
				counts[o.index], total = counts[o.index]+n, total+n
			}
		}
	}
	s.forget()
	return total
}

func (s *Scout) forget() {
	clear(s.taken[0])
	clear(s.taken[1])
}

// Touched reports whether a buffer is the one that some instruction used last.
func (sh *Shared) Touched(buffer uint64) bool {
	return slices.ContainsFunc(sh.regions, func(r hbm.Region) bool { return r.Start == buffer })
}
