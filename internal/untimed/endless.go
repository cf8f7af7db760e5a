package untimed

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// Endless runs one wave of a workgroup from its start, with the others if it shares needed values with them, to see
// whether its own instructions take it past a number of cycles. If so, it returns a fault at the branch that closes its loop.
// It returns nil if the wave ends, or if its path could depend on what other waves store: written says whether they
// have stored to a buffer.
func Endless(ctx context.Context, k *kernel.Kernel, memory *hbm.Memory, die int, suspect *address.Wave, cycles int64, written func(buffer uint64) bool) *kernel.Fault {
	k = k.TimingOnly()
	if ReadsClock(k) {
		return nil
	}
	e := NewExecutor(k, die, memory)
	g := e.NewWorkgroup()
	if e.Begin(g, suspect.Workgroup); !k.Slice.LDS {
		g.Waves = g.Waves[suspect.Index:][:1]
	}
	for e.Turn(g, Values, turnLength) && ctx.Err() == nil {
		e.TakeWork(nil)
		if e.Polled || slices.ContainsFunc(e.Read, func(buffer uint64) bool { return written(buffer) || slices.Contains(e.Written, buffer) }) {
			return nil
		}
		for i := range g.Waves {
			if c := &g.Waves[i]; c.LeastCycles > cycles && !c.Ended {
				return c.Wave.FaultAt(e.outerLoop(g, c), kernel.Endless, nil)
			}
		}
	}
	return nil
}

// outerLoop runs a workgroup a little further, and returns the last branch in the program that one of its waves takes backwards.
func (e *Executor) outerLoop(g *Workgroup, c *Cursor) (index int32) {
	for live, until := true, c.Length+16*turnLength; live && c.Length < until; {
		from, trips := e.blockAt(c.At).last.Index, c.Trips
		if live = e.Turn(g, Values, 1) && !c.Ended; c.Trips > trips {
			index = max(index, from)
		}
	}
	return index
}

// ReadsClock reports whether a kernel's addresses or branches depend on the time, which an untimed wave does not have.
func ReadsClock(k *kernel.Kernel) bool {
	for i := range k.Ops {
		if m := k.Ops[i].Mem; m != nil && m.Needed && m.Action == memop.Control && k.Program.Insts[i].Dst.Kind == isa.SGPR {
			return true
		}
	}
	return false
}
