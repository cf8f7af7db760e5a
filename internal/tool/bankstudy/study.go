package bankstudy

import (
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/lds/banks"
)

// Study is the answer to a Question.
type Study struct {
	GPU     string `json:"gpu"`
	Subject string `json:"subject"`
	Outcome
	// Swizzle and Padding are the best of their kinds. Each is nil unless it beats the given layout.
	Swizzle *Outcome `json:"swizzle"`
	Padding *Outcome `json:"padding"`
}

// Outcome is how the accesses fare under one layout.
type Outcome struct {
	Layout string `json:"layout"`
	// Expression gives the stored position of the row-major byte offset o.
	Expression string `json:"expression"`
	ExtraBytes int    `json:"extra_bytes"`
	// Cycles and ConflictCycles add up one instruction of each access.
	Cycles         int      `json:"cycles"`
	ConflictCycles int      `json:"conflict_cycles"`
	Accesses       []Access `json:"accesses"`
}

// Access is one instruction at the place in the tile where it does worst.
type Access struct {
	Instruction     string  `json:"instruction"`
	Pattern         string  `json:"pattern"`
	Banks           int     `json:"banks"`
	Basis           string  `json:"basis"`
	Source          string  `json:"source"`
	Cycles          int     `json:"cycles"`
	ConflictCycles  int     `json:"conflict_cycles"`
	Addresses       []int   `json:"addresses"`
	MisalignedLanes []int   `json:"misaligned_lanes"`
	Phases          []Phase `json:"phases"`

	model     *banks.Instruction
	explained banks.Explanation
}

// Phase is a group of lanes that are served together.
type Phase struct {
	Lanes      []int       `json:"lanes"`
	Turns      int         `json:"turns"`
	Collisions []Collision `json:"collisions"`
}

// Collision is a run of banks that is wanted at several addresses. Lanes has a list for each address.
type Collision struct {
	Bank  int     `json:"bank"`
	Banks int     `json:"banks"`
	Lanes [][]int `json:"lanes"`
}

// Answer works out the conflicts and looks for layouts with fewer.
func (q Question) Answer(dev *device.Device) (*Study, error) {
	if q.Granule < 0 || q.Granule > 256 || bits.OnesCount(uint(q.Granule)) > 1 {
		return nil, fmt.Errorf("--granule %d: want a power of two up to 256", q.Granule)
	}
	if q.RowBytes < 0 || q.RowBytes > dev.LDS.Bytes {
		return nil, fmt.Errorf("--row-bytes %d: want a length from 1 to %d", q.RowBytes, dev.LDS.Bytes)
	}
	s, err := q.subject(dev)
	if err != nil {
		return nil, err
	}
	layout, err := banks.ParseLayout(q.Layout, s.rowBytes)
	if err != nil {
		return nil, err
	}
	study := &Study{GPU: dev.Name, Subject: s.title, Outcome: s.under(layout)}
	if study.ConflictCycles == 0 {
		return study, nil
	}
	problem := banks.Problem{Bytes: s.bytes, RowBytes: s.rowBytes, Granule: q.Granule}
	for _, one := range s.series {
		problem.Accesses = append(problem.Accesses, one.places...)
	}
	if o := s.under(problem.Swizzle().Layout); o.ConflictCycles < study.ConflictCycles {
		study.Swizzle = &o
	}
	if o := s.under(problem.Padding().Layout); o.ConflictCycles < study.ConflictCycles && o.ExtraBytes > 0 {
		study.Padding = &o
	}
	return study, nil
}

// remedy returns the better of the two proposals, or nil.
func (s *Study) remedy() *Outcome {
	if s.Swizzle == nil || s.Padding != nil && s.Padding.ConflictCycles < s.Swizzle.ConflictCycles {
		return s.Padding
	}
	return s.Swizzle
}

func (s subject) under(l banks.Layout) Outcome {
	o := Outcome{Layout: l.String(), Expression: l.Expression("o"), ExtraBytes: l.Size(s.bytes) - s.bytes}
	for _, one := range s.series {
		a := one.worst(l)
		o.Cycles += a.Cycles
		o.ConflictCycles += a.ConflictCycles
		o.Accesses = append(o.Accesses, a)
	}
	return o
}

func (s series) worst(l banks.Layout) Access {
	in := s.places[0].Instruction
	addr, lanes := s.places[0].Addresses(l)
	for i := range s.places {
		if other, _ := s.places[i].Addresses(l); in.Cost(&other, lanes).Cycles > in.Cost(&addr, lanes).Cycles {
			addr = other
		}
	}
	e := in.Explain(&addr, lanes)
	a := Access{
		Instruction: in.Name, Pattern: s.name, Banks: in.Banks, Basis: in.Basis, Source: in.Source,
		Cycles: e.Cycles, ConflictCycles: e.Conflicts, MisalignedLanes: banks.Lanes(e.Misaligned), model: in, explained: e,
	}
	for lane, address := range addr {
		if a.Addresses = append(a.Addresses, int(address)); lanes>>lane&1 == 0 {
			a.Addresses[lane] = -1
		}
	}
	for _, p := range e.Phases {
		a.Phases = append(a.Phases, describePhase(p))
	}
	return a
}

func describePhase(p banks.Phase) Phase {
	phase := Phase{Lanes: banks.Lanes(p.Lanes), Turns: p.Turns, Collisions: []Collision{}}
	for _, use := range p.Collisions() {
		c := Collision{Bank: use.Bank, Banks: use.Banks}
		for _, turn := range use.Turns {
			c.Lanes = append(c.Lanes, banks.Lanes(turn))
		}
		phase.Collisions = append(phase.Collisions, c)
	}
	return phase
}
