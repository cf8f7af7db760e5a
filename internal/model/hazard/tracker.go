// Package hazard finds the wait states that software must leave between dependent instructions,
// because the hardware does not. Each instruction is one wait state, and s_nop n is n+1.
//
// The rules ask for what LLVM 22 inserts, and for more in two places: after a wide buffer store whose
// offset is in an SGPR, and in the XNACK clauses that LLVM does not examine whole.
package hazard

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// Hazard is a shortfall of wait states before an instruction.
type Hazard struct {
	// WaitStates is how many are lacking, and Required how many the rule asks for in all.
	WaitStates, Required int
	// Rule names the two roles, such as "an MFMA's result is read by a vector ALU instruction".
	Rule string
	// Advisory marks padding that working code is known to omit, or that the manuals do not ask for.
	// A code generator should add it; a checker should not report it.
	Advisory bool
	// Producer is the earlier instruction, and ID the number that it was issued with.
	Producer *isa.Inst
	ID       uint64
}

// Tracker follows one wave's instructions in the order in which they execute.
type Tracker struct {
	arch isa.Arch
	// now counts the wait states so far.
	now int
	// The first over entries of pending can delay nothing more.
	pending []pending
	over    int
	// xnack turns the clause rule on, and clause holds the memory instructions that the next one would follow directly.
	xnack  bool
	clause []clauseMember
}

// pending is a recent instruction that a later one may have to wait for.
type pending struct {
	profile *Profile
	id      uint64
	// issued is the tracker's time just after the instruction.
	issued int
}

// New returns a tracker with no history. With xnack, it also applies the rule for replayed memory instructions.
func New(arch isa.Arch, xnack bool) *Tracker { return &Tracker{arch: arch, xnack: xnack} }

// Lacks returns the largest shortfall that inst would have if it came next.
func (t *Tracker) Lacks(inst *isa.Inst) (Hazard, bool) { return t.lacks(Describe(t.arch, inst)) }

// Issue records that inst executes. The id, such as its address, comes back in Hazard.
func (t *Tracker) Issue(inst *isa.Inst, id uint64) { t.issue(Describe(t.arch, inst), id) }

// Step is Lacks and then Issue, for an instruction that was described beforehand. It is the fast way through a loop,
// and returns nil if nothing is lacking.
func (t *Tracker) Step(p *Profile, id uint64) (lacking *Hazard) {
	if len(t.clause) > 0 || t.mayLack(p) {
		if h, ok := t.lacks(p); ok {
			lacking = new(h)
		}
	}
	if lacking != nil && !lacking.Advisory {
		// The padding that fixes this would end the clause, so its later members are judged afresh.
		t.clause = t.clause[:0]
	}
	t.issue(p, id)
	return lacking
}

func (t *Tracker) mayLack(next *Profile) bool {
	for i := t.over; i < len(t.pending); i++ {
		if t.pending[i].profile.mayDelay(next) {
			return true
		}
	}
	return false
}

// Skip lets wait states pass, as padding does.
func (t *Tracker) Skip(waitStates int) {
	t.now += waitStates
	if waitStates > 0 {
		t.clause = t.clause[:0]
	}
}

// Reset forgets all history.
func (t *Tracker) Reset() { t.pending, t.over, t.clause = t.pending[:0], 0, t.clause[:0] }

// Clone returns an independent copy, for a fork in control flow.
func (t *Tracker) Clone() *Tracker {
	return &Tracker{arch: t.arch, now: t.now, pending: slices.Clone(t.pending[t.over:]), xnack: t.xnack, clause: slices.Clone(t.clause)}
}

// Merge adds the history of another path that joins this one.
func (t *Tracker) Merge(other *Tracker) {
	for _, p := range other.pending[other.over:] {
		p.issued += t.now - other.now
		if !slices.Contains(t.pending[t.over:], p) {
			t.pending = append(t.pending, p)
		}
	}
	for _, m := range other.clause {
		if !slices.Contains(t.clause, m) {
			t.clause = append(t.clause, m)
		}
	}
}

func (t *Tracker) lacks(next *Profile) (worst Hazard, found bool) {
	if len(t.clause) > 0 {
		worst, found = t.clauseHazard(next)
	}
	for _, earlier := range t.pending[t.over:] {
		if !earlier.profile.mayDelay(next) {
			continue
		}
		for _, cause := range earlier.profile.causes {
			for _, use := range next.uses {
				if !cause.overlaps(use.span) {
					continue
				}
				r := &rules[cause.cause][use.role]
				if r.waitStates == nil {
					continue
				}
				required := r.waitStates(pair{t.arch, earlier.profile, next, cause.span == use.span})
				h := Hazard{required - (t.now - earlier.issued), required, r.text, r.advisory, earlier.profile.inst, earlier.id}
				if h.WaitStates > worst.WaitStates || h.WaitStates == worst.WaitStates && worst.Advisory {
					worst, found = h, true
				}
			}
		}
	}
	return worst, found
}

func (t *Tracker) issue(p *Profile, id uint64) {
	t.now += p.waitStates
	if t.xnack && (p.clause != NoClause || len(t.clause) > 0) {
		t.extendClause(p, id)
	}
	isOver := func(earlier pending) bool { return t.now-earlier.issued >= earlier.profile.reach }
	for t.over < len(t.pending) && isOver(t.pending[t.over]) {
		t.over++
	}
	if len(p.causes) == 0 {
		return
	}
	// The list is compacted only now and then. What it holds for too long lacks no wait states.
	const longest = 32
	if len(t.pending) >= longest {
		t.pending, t.over = slices.DeleteFunc(t.pending, isOver), 0
	}
	t.pending = append(t.pending, pending{p, id, t.now})
}
