package untimed

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd/alu"
)

// Executor runs waves of one die untimed: to count their work, to warm the caches, or to take them past loop trips.
// Its stores never reach memory. Its Unit holds the faults and the buffers that it has met.
type Executor struct {
	*address.Unit
	// L2 must be set before the executor can warm it.
	L2 *l2.Cache
	// Mailbox gathers what warming L2 passes on to the memory side.
	Mailbox fabric.Mailbox
	// Steps counts the instructions that have really been run, and Lines the cache lines that they touched.
	Steps, Lines int64

	program  *Program
	kernel   *kernel.Kernel
	die      int
	memory   *hbm.Memory
	stores   *storebuf.Buffer
	counters stats.Counters
	// earlier holds the trips that each resident wave had made when a window opened.
	earlier map[*address.Wave]int64
	groups  []*workgroup
	loops   []loop
	spare   *address.Wave
	touched []address.Line
	// fresh holds lines that have been read in this pass over the waves. Reading them again would change next to nothing.
	fresh [passLines / 2]address.Line
	// taken counts the hops from each instruction, on the program for values and on that for addresses.
	taken [2][]int64
}

// mode says how much of a wave's work an executor does.
type mode uint8

const (
	valuesOnly mode = iota
	withAddresses
	warming
)

// cursor is a wave in an executor's hands.
type cursor struct {
	wave *address.Wave
	// at is the next instruction. If anchor is set, a wave that has departed from it stops when it has arrived there again.
	at, anchor                    *kernel.Op
	instructions, trips, barriers int64
	ended, atBarrier              bool
	departed, arrived             bool
}

// NewExecutor returns a die's executor.
func NewExecutor(p *Program, die int, memory *hbm.Memory) *Executor {
	k := p.Kernel
	return &Executor{
		Unit: address.NewUnit(k, memory, address.Ideal{}), program: p, kernel: k, die: die, memory: memory, stores: storebuf.New(memory),
		taken: [2][]int64{make([]int64, len(k.Ops)), make([]int64, len(k.Ops))},
	}
}

// walk runs a wave until it has executed some more instructions or touched some more lines,
// or until it ends, faults, comes to its anchor, or meets a barrier that orders needed values.
func (s *Executor) walk(p *cursor, how mode, instructions, lines int64) {
	hops, taken := s.program.values, s.taken[0]
	if how != valuesOnly {
		hops, taken = s.program.addresses, s.taken[1]
	}
	k, w := s.kernel, p.wave
	instructions, lines, p.arrived = p.instructions+instructions, s.Lines+lines, false
	for !p.atBarrier && !p.ended {
		h := hops[p.at.Index]
		o := h.to
		if p.arrived = o == p.anchor && p.departed; p.arrived || p.instructions >= instructions || s.Lines >= lines {
			p.departed = p.departed && !p.arrived
			return
		}
		p.departed = p.departed || o == p.anchor
		taken[p.at.Index]++
		s.Steps++
		p.instructions, p.at = p.instructions+h.length, o.Next
		w.Invalidate(o.Clobbers)
		switch {
		case w.State.Mode&alu.SkipsVectors != 0 && o.Class.IsVector():
		case o.Run != nil:
			o.Run(&w.State)
		case o.Class == program.Branch:
			next, _, err := k.Program.Branch(&k.Program.Insts[o.Index], &w.State)
			if p.at, p.ended = &k.Ops[next], err != nil; next <= o.Index {
				p.trips++
			}
			if err != nil {
				s.Fail(w, o.Index, kernel.MemoryFault, err)
			}
		case o.Mem != nil:
			p.ended = !s.access(w, o, how)
		case o.Class == program.Barrier:
			p.barriers, p.atBarrier = p.barriers+1, k.Slice.LDS
		case o.Class == program.End:
			p.ended = true
		default:
			kind, err := k.Stop(o)
			s.Fail(w, o.Index, kind, err)
			p.ended = true
		}
	}
}

// access runs a memory instruction, and reports whether that worked.
func (s *Executor) access(w *address.Wave, o *kernel.Op, how mode) bool {
	m := o.Mem
	if o.Class == program.VMEM {
		p, shift, ok := s.Vector(w, m)
		if !ok {
			return false
		}
		s.touched = p.AppendLines(s.touched[:0], shift)
		if s.Lines += int64(len(s.touched)); how == warming {
			s.warm(m)
		}
		w.Invalidate(o.Clobbers)
	} else if o.Class == program.LDS {
		m.Locate(&w.State, &s.Access)
	} else if _, _, ok := s.Scalar(w, m); !ok {
		return false
	}
	return !m.Needed || s.Execute(w, m, s.stores)
}

func (s *Executor) warm(m *kernel.MemoryOp) {
	if m.Action == memop.Load {
		s.dropFresh()
	}
	cu.PrefetchLines(s.L2, s.touched)
	for _, t := range s.touched {
		s.L2.Touch(t.Number(), m.Request(t.Halves(), t.Bytes(), 0), &s.counters, &s.Mailbox)
	}
}

func (s *Executor) dropFresh() {
	kept := s.touched[:0]
	for _, t := range s.touched {
		if seen := &s.fresh[t.Number()*0x9e3779b97f4a7c15>>32%uint64(len(s.fresh))]; *seen != t {
			*seen, kept = t, append(kept, t)
		}
	}
	s.touched = kept
}

// Executions adds how often each instruction has been passed since the last call, and returns the sum.
func (s *Executor) Executions(counts []int64) (total int64) {
	for i, hops := range [][]hop{s.program.values, s.program.addresses} {
		for from, n := range s.taken[i] {
			for o, left := &s.kernel.Ops[from], hops[from].length; n != 0 && left > 0; o, left = o.Next, left-1 {
				counts[o.Index], total = counts[o.Index]+n, total+n
			}
		}
	}
	s.forget()
	return total
}

func (s *Executor) forget() {
	clear(s.taken[0])
	clear(s.taken[1])
}
