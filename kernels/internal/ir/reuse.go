package ir

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/hazard"
)

// delayReuse returns lifetimes in which the inputs of memory instructions last until they can be overwritten
// without an s_nop. It reports whether any lifetime grew.
func delayReuse(code []*Inst, times lifetimes) (longer lifetimes, grew bool) {
	longer = make(lifetimes, len(times))
	for slot := range times {
		longer[slot] = slices.Clone(times[slot])
	}
	keep := func(s span, from, to int) {
		for slot := s.start; slot < s.end; slot++ {
			for i := from; i < min(to, len(code)); i++ {
				grew = grew || !longer[slot].has(i)
				longer[slot].add(i)
			}
		}
	}
	clauseEnd, later := len(code), hazard.NoClause
	for i, in := range slices.Backward(code) {
		if in.Op == nil {
			continue
		}
		kind := hazard.ClauseOf(in.Op)
		if kind != later {
			clauseEnd, later = i+1, kind
		}
		if kind == hazard.NoClause {
			continue
		}
		for _, s := range in.effect().reads {
			keep(s, i+1, clauseEnd)
		}
		if data, ok := spanOf(in.Data); ok {
			keep(data, i+1, i+1+hazard.StoreDataWaitStates(&in.Inst))
		}
	}
	return longer, grew
}
