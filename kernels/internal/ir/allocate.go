package ir

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// maxSGPRs is how many scalar registers a wave can name.
const maxSGPRs = 102

// group is a range of virtual registers that must get consecutive physical ones.
type group struct {
	span
	owner *Owner
	// The first register's number must leave remainder phase when divided by align.
	align, phase int
}

type allocator struct {
	*Program
	times lifetimes
	// busy holds, for each physical slot, the instructions during which it is taken.
	busy     [firstVirtual]bitset
	assigned []uint16
	used     [3]int
	counts   registerCounts
}

// allocateRegisters replaces virtual registers with physical ones. It spends spare registers to avoid
// hazard padding, but never so many that a SIMD would hold fewer waves.
func allocateRegisters(p *Program) error {
	times, err := findLifetimes(p)
	if err != nil {
		return err
	}
	a, err := assign(p, times)
	if err != nil {
		return err
	}
	if longer, grew := delayReuse(p.Code, times); grew {
		if b, err := assign(p, longer); err == nil && b.counts.wavesPerSIMD() >= a.counts.wavesPerSIMD() {
			a = b
		}
	}
	virtual := effectsOf(p.Code)
	a.rewrite()
	return verifyAllocation(p, virtual)
}

// assign gives each group the lowest registers that are free throughout its life, and leaves the program as it is.
// Pinned groups go first, then the widest, which are the hardest to fit.
func assign(p *Program, times lifetimes) (*allocator, error) {
	a := &allocator{Program: p, times: times, assigned: make([]uint16, p.slots())}
	for slot := range a.busy {
		a.busy[slot] = newBitset(len(p.Code))
		if times[slot] != nil && slot < 2*fileSize+maxSGPRs {
			a.take(slot, times[slot])
		}
	}
	groups := a.groups()
	slices.SortStableFunc(groups, func(g, h group) int {
		return cmp.Or(cmp.Compare(min(h.owner.Pin, 0), min(g.owner.Pin, 0)), cmp.Compare(h.end-h.start, g.end-g.start),
			cmp.Compare(times[g.start].first(), times[h.start].first()))
	})
	for _, g := range groups {
		if !a.place(g) {
			return nil, a.explain(g)
		}
	}
	a.counts = registerCounts{vgprs: max(a.used[0], 1), agprs: a.used[1], sgprs: max(a.used[2], 3)}
	if a.counts.vectorRegisters() > p.VectorBudget {
		return nil, a.pressureError(isa.VGPR, isa.AGPR)
	}
	return a, nil
}

// registerCounts says how many registers of each file a wave uses.
type registerCounts struct{ sgprs, vgprs, agprs int }

// specialSGPRs covers VCC, FLAT_SCRATCH and XNACK_MASK.
const specialSGPRs = 6

func (c registerCounts) accumOffset() int     { return roundUp(c.vgprs, 4) }
func (c registerCounts) vectorRegisters() int { return roundUp(c.accumOffset()+c.agprs, 8) }
func (c registerCounts) scalarRegisters() int { return roundUp(c.sgprs+specialSGPRs, 8) }

// wavesPerSIMD is the occupancy that the registers allow.
func (c registerCounts) wavesPerSIMD() int {
	const slots, vectorFile, scalarFile, scalarGranule = 8, 512, 800, 16
	return min(slots, vectorFile/c.vectorRegisters(), scalarFile/roundUp(c.scalarRegisters(), scalarGranule))
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// groups joins the virtual registers that instructions name as ranges.
func (a *allocator) groups() []group {
	joined := make([]bool, a.slots()+1)
	align := make([]int, a.slots())
	for _, in := range a.Code {
		for _, o := range in.Operands() {
			if s, ok := spanOf(*o); ok && s.start >= firstVirtual {
				align[s.start] = max(align[s.start], alignment(*o))
				for slot := s.start + 1; slot < s.end; slot++ {
					joined[slot] = true
				}
			}
		}
	}
	var groups []group
	for slot := firstVirtual; slot < a.slots(); slot++ {
		if a.times[slot] == nil {
			continue
		}
		if !joined[slot] {
			groups = append(groups, group{span: span{start: slot}, owner: a.owners[slot-firstVirtual], align: 1})
		}
		g := &groups[len(groups)-1]
		g.end = slot + 1
		if n := align[slot]; n > g.align {
			g.align, g.phase = n, (n-(slot-g.start)%n)%n
		}
	}
	return groups
}

func alignment(o isa.Operand) int {
	if o.Kind == isa.SGPR && o.Count > 2 {
		return 4
	}
	return min(int(o.Count), 2)
}

func (a *allocator) limit(kind isa.Kind) int {
	if kind == isa.SGPR {
		return maxSGPRs
	}
	return min(fileSize, a.VectorBudget)
}

func (a *allocator) place(g group) bool {
	first, last := g.phase, a.limit(g.owner.kind)-(g.end-g.start)
	if g.owner.Pin >= 0 {
		first = g.owner.Pin + g.start - g.owner.first
		last = min(first, last)
	}
	file := fileOf(g.owner.kind) * fileSize
	for reg := first; reg <= last && reg%g.align == g.phase; reg += g.align {
		if a.fits(g, file+reg) {
			for i := range g.end - g.start {
				a.take(file+reg+i, a.times[g.start+i])
				a.assigned[g.start+i] = uint16(reg + i)
			}
			return true
		}
	}
	return false
}

func (a *allocator) fits(g group, slot int) bool {
	for i := range g.end - g.start {
		if a.busy[slot+i].intersects(a.times[g.start+i]) {
			return false
		}
	}
	return true
}

func (a *allocator) take(slot int, times bitset) {
	a.busy[slot].merge(times)
	a.used[slot/fileSize] = max(a.used[slot/fileSize], slot%fileSize+1)
}

func (a *allocator) rewrite() {
	a.registerCounts = a.counts
	for _, in := range a.Code {
		for _, o := range in.Operands() {
			if s, ok := spanOf(*o); ok && s.start >= firstVirtual {
				o.Reg = a.assigned[s.start]
			}
		}
	}
}

func (a *allocator) explain(g group) error {
	if g.owner.Pin < 0 {
		return a.pressureError(g.owner.kind)
	}
	return &Error{g.owner.Source, fmt.Sprintf(
		"%s cannot be pinned at register %d: the range must start at a multiple of %d, end below %d, and not overlap "+
			"another pinned tile in use at the same time, or v0 while the thread's index is needed",
		g.owner.Name, g.owner.Pin, g.align, a.limit(g.owner.kind))}
}
