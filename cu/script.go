package cu

import (
	"math"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
)

// A wave of a kernel that RunsThrough computes all its addresses and branches as it starts, on registers that the die's waves
// share, and keeps only a script of them. That is a few words, where its own registers would be kilobytes that the host
// has to fetch again in every quantum.

// startWave gives a wave its script, or else its registers.
func (c *CU) startWave(l *Launch, w *residentWave, id int64, index int, lds []byte) {
	place := address.Place{Die: c.die.Index, CU: c.index, SIMD: int(w.simd), Slot: int(w.slot), Owner: l.Owner}
	if w.scripted = l.Kernel.RunsThrough && !l.observed && !c.die.writesValues && l.Fault == nil; w.scripted {
		if l.shared == nil {
			shared := l.NewWave()
			l.shared = &shared
		}
		l.shared.Place(c.die.Device, place, l.Kernel.ScratchBytes)
		l.Unit.Start(l.shared, id, index, nil)
		if w.writer.Restart(); c.runThrough(l, &w.writer) {
			w.script, w.computed, w.Workgroup, w.Index = w.writer.Script(), math.MaxInt32, id, index
			return
		}
		// The wave will meet its fault again, at the right time.
		w.scripted, l.Fault = false, nil
	}
	if w.State.Temp == nil {
		w.Wave = l.NewWave()
		w.Place(c.die.Device, place, l.Kernel.ScratchBytes)
	}
	w.computed, w.trips = w.op.Earlier, 0
	w.spin, w.log, w.fenced = spinWatch{loop: -1}, issueLog{last: -1}, fenceLog{}
	l.Unit.Start(&w.Wave, id, index, lds)
}

// runThrough takes the shared wave to its end, and reports whether it got there without a fault.
func (c *CU) runThrough(l *Launch, script *address.ScriptWriter) bool {
	k, w := l.Kernel, l.shared
	for from := k.Entry(); ; {
		o := &k.Ops[k.NextStop[from.Index]]
		compute(k, w, from.Earlier, o.Earlier)
		from = o.Next
		m, execute := o.Mem, o.Mem != nil && o.Mem.Needed
		switch o.Class {
		case program.VMEM:
			p, shift, ok := l.Vector(w, m)
			if !ok {
				return false
			}
			script.AddPattern(p, shift)
		case program.SMEM:
			start, end, ok := l.Scalar(w, m)
			if !ok {
				return false
			}
			script.AddRange(start, end)
		case program.LDS:
			var p *address.Pattern
			p, execute = l.LDS(w, m)
			script.Add(uint64(p.Cycles)<<32 | uint64(p.Conflicts))
		case program.Branch:
			next, taken, err := k.Program.Branch(&k.Program.Insts[o.Index], &w.State)
			if err != nil {
				return false
			}
			if from = &k.Ops[next]; taken {
				script.Add(1)
			} else {
				script.Add(0)
			}
		default:
			return true
		}
		if execute && !l.Execute(w, m, c.die.Stores) {
			return false
		}
		w.Invalidate(o.Clobbers)
	}
}

// compute runs a wave through a kernel's Computations, from one up to another.
func compute(k *kernel.Kernel, w *address.Wave, from, to int32) {
	for from < to {
		next := &k.Computations[from]
		run, clobbers := next.Run, next.Clobbers
		if from++; next.Joined != nil && next.JoinedTo <= to {
			run, clobbers, from = next.Joined, next.JoinedClobbers, next.JoinedTo
		}
		if w.Invalidate(clobbers); run != nil {
			run(&w.State)
		}
	}
}
