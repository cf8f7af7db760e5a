package ir

import (
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// NoWait is the s_waitcnt that waits for nothing.
var NoWait = isa.Wait{VM: isa.MaxVM, LGKM: isa.MaxLGKM, Exp: isa.MaxExp}

// queue is the way in which a memory instruction completes.
type queue uint8

const (
	noQueue     queue = iota
	vectorQueue       // vmcnt, in order
	ldsQueue          // lgkmcnt, in order
	scalarQueue       // lgkmcnt, in any order
	flatQueue         // both counters, in any order
)

func (in *Inst) queue() queue {
	if in.Op == nil {
		return noQueue
	}
	switch in.Op.Encoding {
	case isa.MUBUF, isa.MTBUF, isa.GLOBAL, isa.SCRATCH:
		return vectorQueue
	case isa.DS:
		return ldsQueue
	case isa.SMEM:
		return scalarQueue
	case isa.FLAT:
		return flatQueue
	default:
		return noQueue
	}
}

// covering returns the loosest wait that completes an instruction with this many younger ones in its queue.
func (q queue) covering(younger int) isa.Wait {
	wait := NoWait
	switch q {
	case vectorQueue:
		wait.VM = min(younger, isa.MaxVM-1)
	case ldsQueue:
		wait.LGKM = min(younger, isa.MaxLGKM-1)
	case scalarQueue:
		wait.LGKM = 0
	default:
		wait.VM, wait.LGKM = 0, 0
	}
	return wait
}

func stricter(a, b isa.Wait) isa.Wait {
	return isa.Wait{VM: min(a.VM, b.VM), LGKM: min(a.LGKM, b.LGKM), Exp: min(a.Exp, b.Exp)}
}

// inFlight maps the index of each instruction that may be unfinished to the least number of
// instructions that followed it into its queue.
type inFlight map[int]int

func (f inFlight) merge(other inFlight) (changed bool) {
	for i, younger := range other {
		if old, ok := f[i]; !ok || younger < old {
			f[i], changed = younger, true
		}
	}
	return changed
}

type waitPlanner struct {
	code    []*Inst
	effects []effect
	// guarded holds, for each barrier, the LDS accesses that rely on it.
	guarded map[int][]*Access
	waits   []isa.Wait
}

// insertWaits puts the loosest safe s_waitcnt before each instruction that needs one: before the
// first use of a loaded register, and before the barrier that hands a part of the LDS to other waves.
func insertWaits(p *Program) error {
	blocks := flowGraph(p.Code)
	w := waitPlanner{p.Code, effectsOf(p.Code), guardedAccesses(p.Code, blocks), make([]isa.Wait, len(p.Code))}
	entry := make([]inFlight, len(blocks))
	for b := range entry {
		entry[b] = inFlight{}
	}
	for changed := true; changed; {
		changed = false
		for b, block := range blocks {
			state := maps.Clone(entry[b])
			for i := block.start; i < block.end; i++ {
				w.step(state, i)
			}
			for _, next := range block.next {
				changed = entry[next].merge(state) || changed
			}
		}
	}
	code := make([]*Inst, 0, len(p.Code))
	for i, in := range p.Code {
		if w.waits[i] != NoWait {
			code = append(code, p.control("s_waitcnt", w.waits[i].Imm(), in))
		}
		code = append(code, in)
	}
	p.Code = code
	return nil
}

// step chooses the wait before instruction i and moves the state past it.
func (w *waitPlanner) step(state inFlight, i int) {
	in, wait := w.code[i], NoWait
	for earlier, younger := range state {
		if !in.Manual && w.dependsOn(i, earlier) {
			wait = stricter(wait, w.code[earlier].queue().covering(younger))
		}
	}
	w.waits[i] = wait
	if in.is("s_waitcnt") {
		wait = isa.DecodeWait(in.Imm)
	}
	joins := in.queue()
	for earlier, younger := range state {
		q := w.code[earlier].queue()
		if stricter(wait, q.covering(younger)) == wait {
			delete(state, earlier)
		} else if q == joins {
			state[earlier] = min(younger+1, isa.MaxVM)
		}
	}
	if joins != noQueue && (in.LDS != nil || len(w.effects[i].writes) > 0) {
		state[i] = 0
	}
}

// dependsOn reports whether an earlier memory instruction must have finished before instruction i.
func (w *waitPlanner) dependsOn(i, earlier int) bool {
	in, before := w.code[i], w.code[earlier]
	switch {
	case in.Barrier == Divergent:
		return before.LDS != nil
	case in.Barrier != NoBarrier:
		return slices.ContainsFunc(w.guarded[i], before.LDS.Conflicts)
	case in.queue() != before.queue() && in.LDS.Conflicts(before.LDS):
		return true
	}
	loaded := w.effects[earlier].writes
	return anyOverlap(loaded, w.effects[i].reads) || anyOverlap(loaded, w.effects[i].writes)
}

// guardedAccesses finds, for each LDS access, the last barriers that every other wave is sure to
// have reached when it happens. That is the barrier just before it or, when other waves lag, an
// earlier one. Whatever conflicts with the access must finish before those barriers.
func guardedAccesses(code []*Inst, blocks []block) map[int][]*Access {
	// laterAccess is an access later in the program, with the number of barriers that the backward walk must still pass.
	type laterAccess struct {
		access *Access
		lag    int
	}
	guarded := map[int][]*Access{}
	entry := make([]map[laterAccess]bool, len(blocks))
	for changed := true; changed; {
		changed = false
		for b, block := range slices.Backward(blocks) {
			state := map[laterAccess]bool{}
			for _, next := range block.next {
				maps.Copy(state, entry[next])
			}
			for i := block.end - 1; i >= block.start; i-- {
				if access := code[i].LDS; access != nil {
					state[laterAccess{access, access.Lag}] = true
				}
				if code[i].Barrier == NoBarrier {
					continue
				}
				before := map[laterAccess]bool{}
				guarded[i] = nil
				for a := range state {
					guarded[i] = append(guarded[i], a.access)
					if code[i].Barrier != Common {
						before[a] = true
					} else if a.lag > 0 {
						before[laterAccess{a.access, a.lag - 1}] = true
					}
				}
				state = before
			}
			changed = changed || len(state) != len(entry[b])
			entry[b] = state
		}
	}
	return guarded
}
