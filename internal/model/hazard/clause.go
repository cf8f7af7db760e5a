package hazard

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// A clause is a run of adjacent scalar memory instructions, or of adjacent vector memory instructions.
// With XNACK on, a page fault replays the whole clause, so its inputs must still be as they were.
// Any other instruction ends a clause.

// ClauseKind says which clauses an instruction can be part of.
type ClauseKind uint8

// The kinds of clause. LDS instructions cannot fault, so they are in none.
const (
	NoClause ClauseKind = iota
	ScalarClause
	VectorClause
)

// ClauseOf returns the kind of clause that an instruction joins.
func ClauseOf(op *isa.Op) ClauseKind {
	switch op.Encoding {
	case isa.SMEM:
		return ScalarClause
	case isa.MUBUF, isa.MTBUF, isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		return VectorClause
	default:
		return NoClause
	}
}

const (
	overwrittenInput = "XNACK replays adjacent memory instructions, and one of them overwrites a register that they read"
	storeAfterLoad   = "XNACK replays a load together with the store that follows it"
)

// clauseMember is an instruction of the clause that is still open.
type clauseMember struct {
	profile *Profile
	id      uint64
	// overwritesInput says that its result replaces an input of its own or of an earlier member.
	overwritesInput bool
}

// overwritesInputOf reports whether a memory instruction's result lands in a register that another one reads.
func (p *Profile) overwritesInputOf(other *Profile) bool {
	result, inst := spanOf(p.inst.Dst), other.inst
	return slices.ContainsFunc([]isa.Operand{inst.Addr, inst.Data, inst.Base, inst.SOffset},
		func(input isa.Operand) bool { return result.overlaps(spanOf(input)) })
}

// clauseHazard reports whether the open clause must end before next.
func (t *Tracker) clauseHazard(next *Profile) (Hazard, bool) {
	var conflict, load *clauseMember
	for i := range t.clause {
		m := &t.clause[i]
		if m.profile.clause != next.clause {
			continue
		}
		if m.profile.inst.Dst.Kind != isa.None {
			load = m
		}
		if m.overwritesInput || next.overwritesInputOf(m.profile) || m.profile.overwritesInputOf(next) ||
			conflict == nil && next.overwritesInputOf(next) {
			conflict = m
		}
	}
	switch {
	case conflict != nil:
		// LLVM lets the first load after a run of stores overwrite anything, so compiled code is full of that case.
		return Hazard{1, 1, overwrittenInput, load == nil, conflict.profile.inst, conflict.id}, true
	case load != nil && (next.inst.Data.Kind != isa.None || next.inst.Flags.Has(isa.ToLDS)):
		// This does harm only if the two addresses are the same, which the code does not tell.
		return Hazard{1, 1, storeAfterLoad, true, load.profile.inst, load.id}, true
	default:
		return Hazard{}, false
	}
}

// extendClause adds an instruction to the open clause, or ends the clause.
func (t *Tracker) extendClause(p *Profile, id uint64) {
	t.clause = slices.DeleteFunc(t.clause, func(m clauseMember) bool { return m.profile.clause != p.clause })
	if p.clause != NoClause {
		overwrites := p.overwritesInputOf(p) || slices.ContainsFunc(t.clause, func(m clauseMember) bool { return p.overwritesInputOf(m.profile) })
		t.clause = append(t.clause, clauseMember{p, id, overwrites})
	}
}
