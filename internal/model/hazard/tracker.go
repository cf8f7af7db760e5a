// Package hazard finds the wait states that software must leave between dependent instructions,
// because the hardware does not. Each instruction is one wait state, and s_nop n is n+1.
//
// For the code that LLVM 22 can generate, no rule asks for more than LLVM inserts.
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
	// Advisory marks padding that LLVM inserts although the manuals do not ask for it.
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
	now     int
	pending []pending
}

// pending is a recent instruction that a later one may have to wait for.
type pending struct {
	profile *Profile
	id      uint64
	// issued is the tracker's time just after the instruction.
	issued int
}

// New returns a tracker with no history.
func New(arch isa.Arch) *Tracker { return &Tracker{arch: arch} }

// Lacks returns the largest shortfall that inst would have if it came next.
func (t *Tracker) Lacks(inst *isa.Inst) (Hazard, bool) { return t.lacks(Describe(t.arch, inst)) }

// Issue records that inst executes. The id, such as its address, comes back in Hazard.
func (t *Tracker) Issue(inst *isa.Inst, id uint64) { t.issue(Describe(t.arch, inst), id) }

// Step is Lacks and then Issue, for an instruction that was described beforehand. It is the fast way through a loop.
func (t *Tracker) Step(p *Profile, id uint64) (Hazard, bool) {
	h, ok := t.lacks(p)
	t.issue(p, id)
	return h, ok
}

// Skip lets wait states pass, as padding does.
func (t *Tracker) Skip(waitStates int) { t.now += waitStates }

// Reset forgets all history.
func (t *Tracker) Reset() { t.pending = t.pending[:0] }

// Clone returns an independent copy, for a fork in control flow.
func (t *Tracker) Clone() *Tracker {
	return &Tracker{arch: t.arch, now: t.now, pending: slices.Clone(t.pending)}
}

// Merge adds the history of another path that joins this one.
func (t *Tracker) Merge(other *Tracker) {
	for _, p := range other.pending {
		p.issued += t.now - other.now
		if !slices.Contains(t.pending, p) {
			t.pending = append(t.pending, p)
		}
	}
}

func (t *Tracker) lacks(next *Profile) (worst Hazard, found bool) {
	for _, earlier := range t.pending {
		if earlier.profile.threatens&next.exposed == 0 {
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
	kept := t.pending[:0]
	for _, earlier := range t.pending {
		if t.now-earlier.issued < earlier.profile.reach {
			kept = append(kept, earlier)
		}
	}
	if len(p.causes) > 0 {
		kept = append(kept, pending{p, id, t.now})
	}
	t.pending = kept
}
