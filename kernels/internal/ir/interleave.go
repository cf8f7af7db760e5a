package ir

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// unit is a run of instructions that moves as one.
type unit struct {
	code []*Inst
	effect
	accesses []*Access
	// fence marks a barrier or a wait, which no memory instruction crosses.
	fence, memory bool
}

// Interleave spreads streams evenly over each other. The result computes what the streams would one
// after another: an instruction never passes one of an earlier stream that it depends on.
func Interleave(streams [][]*Inst) []*Inst {
	m := merger{units: make([][]unit, len(streams)), placed: make([]int, len(streams))}
	for s, code := range streams {
		m.units[s] = unitsOf(code)
	}
	for {
		// The stream that is least far along goes next.
		next := -1
		for s, units := range m.units {
			if m.placed[s] < len(units) && (next < 0 || m.placed[s]*len(m.units[next]) < m.placed[next]*len(units)) {
				next = s
			}
		}
		if next < 0 {
			return m.code
		}
		m.place(next)
	}
}

type merger struct {
	units  [][]unit
	placed []int
	code   []*Inst
}

// place appends the next unit of stream s, after whatever it depends on.
func (m *merger) place(s int) {
	u := &m.units[s][m.placed[s]]
	for earlier, units := range m.units[:s] {
		last := len(units) - 1
		for last >= m.placed[earlier] && !u.dependsOn(&units[last]) {
			last--
		}
		for m.placed[earlier] <= last {
			m.place(earlier)
		}
	}
	m.code = append(m.code, u.code...)
	m.placed[s]++
}

func (u *unit) dependsOn(v *unit) bool {
	if u.fence && v.memory || u.memory && v.fence {
		return true
	}
	for _, access := range u.accesses {
		if slices.ContainsFunc(v.accesses, access.Conflicts) {
			return true
		}
	}
	return anyOverlap(u.reads, v.writes) || anyOverlap(u.writes, v.reads) || anyOverlap(u.writes, v.writes)
}

// unitsOf attaches scalar instructions to the instruction that follows them, so that SCC and M0
// never carry a value from one unit to another.
func unitsOf(code []*Inst) []unit {
	var units []unit
	var u unit
	m0, _ := spanOf(isa.S(isa.M0, 1))
	for i, in := range code {
		e := in.effect()
		u.code = append(u.code, in)
		u.reads = append(u.reads, e.reads...)
		u.writes = append(u.writes, slices.DeleteFunc(e.writes, m0.overlaps)...)
		if in.LDS != nil {
			u.accesses = append(u.accesses, in.LDS)
		}
		u.fence = u.fence || in.Barrier != NoBarrier || in.is("s_waitcnt")
		u.memory = u.memory || u.fence || in.queue() != noQueue
		if i == len(code)-1 || !in.KeepWithNext && !in.isScalarALU() {
			units, u = append(units, u), unit{}
		}
	}
	return units
}

func (in *Inst) isScalarALU() bool {
	return in.Op != nil && slices.Contains([]isa.Encoding{isa.SOP1, isa.SOP2, isa.SOPC, isa.SOPK}, in.Op.Encoding)
}
