package program

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// Slice marks the instructions that must really execute for timing to be right: those that
// addresses, branches and EXEC depend on. The rest cost time and move nothing.
type Slice struct {
	// Needed is by instruction index.
	Needed []bool
	// All says that every value is computed, stores to device memory included. Otherwise no such store is needed.
	All bool
	// LDS and Scratch say that the contents of those memories are needed.
	LDS, Scratch bool
	// Uninitialized lists the vector registers that needed instructions may read before any write, but for v0, which starts with a value.
	Uninitialized []int
}

// Everything returns the slice that computes every value.
func (p *Program) Everything() *Slice {
	all := &Slice{Needed: slices.Repeat([]bool{true}, len(p.Insts)), All: true, LDS: true, Scratch: true}
	if p.choosesRegisters() {
		for reg := 1; reg < p.Layout.Registers; reg++ {
			all.Uninitialized = append(all.Uninitialized, reg)
		}
		return all
	}
	s := newSlicer(p, false)
	for s.Needed = all.Needed; s.pass(); {
	}
	all.Uninitialized = s.neededAtEntry()
	return all
}

// choosesRegisters reports whether the registers that the program uses, or the order of its instructions, are known only at run time.
func (p *Program) choosesRegisters() bool {
	for i := range p.Insts {
		if inst := &p.Insts[i]; inst.Class < End && (inst.SwitchesVectors() || strings.HasPrefix(inst.Op.Name, "s_movrel")) {
			return true
		}
	}
	return p.Indirect
}

// TimingSlice returns the backward slice. fullWaves says that every wave starts with 64 active lanes.
// Where registers are chosen at run time, or an atomic's result is needed, that is everything.
func (p *Program) TimingSlice(fullWaves bool) *Slice {
	if p.choosesRegisters() {
		return p.Everything()
	}
	s := newSlicer(p, fullWaves)
	for s.pass() {
	}
	if s.All {
		return p.Everything()
	}
	s.Uninitialized = s.neededAtEntry()
	return &s.Slice
}

func (s *slicer) neededAtEntry() (regs []int) {
	entry := &s.demands[s.program.Entry]
	for reg := 1; reg < min(s.program.Layout.Registers, firstSpill); reg++ {
		if entry.active.has(reg) || entry.anyLane.has(reg) {
			regs = append(regs, reg)
		}
	}
	return regs
}

// demand is the registers whose values are needed before an instruction. A vector write leaves inactive
// lanes alone, so it ends the need only where that need is confined to the lanes now active.
type demand struct {
	// active holds the scalar registers, and the vector registers needed in the active lanes only.
	active  registers
	anyLane registers
}

// effect is what the slice needs to know about one instruction.
type effect struct {
	reads, writes registers
	// addresses are read for timing, whether or not the instruction is needed.
	addresses                        registers
	widensExec, crossesLanes, always bool
	// spills says that the instruction moves whole dwords of scratch at a constant address, which reads or writes then hold.
	spills bool
}

type slicer struct {
	Slice
	program *Program
	full    []bool
	effects []effect
	demands []demand
	// anyScratch says that a needed load may read any byte of scratch.
	anyScratch bool
}

func newSlicer(p *Program, fullWaves bool) *slicer {
	n := len(p.Insts)
	s := &slicer{Slice: Slice{Needed: make([]bool, n)}, program: p, full: p.fullExec(fullWaves), effects: make([]effect, n), demands: make([]demand, n)}
	for i := range p.Insts {
		inst, e := &p.Insts[i], &s.effects[i]
		if inst.Class >= End {
			continue
		}
		e.reads.add(p.Layout, inst.Reads()...)
		if inst.Op.Name == "s_getreg_b32" {
			// STATUS shows both.
			e.reads.add(p.Layout, isa.S(isa.VCC, 2), isa.Operand{Kind: isa.Special, Reg: isa.SCC})
		}
		e.writes.add(p.Layout, inst.Writes()...)
		if slots, ok := spillSlotsOf(inst); ok && inst.Mem.Action == memop.Load {
			e.spills = true
			e.reads.merge(&slots)
		} else if ok {
			e.spills = true
			e.writes.merge(&slots)
		}
		e.widensExec, e.crossesLanes = e.writes.hasExec() && !inst.narrowsExec(), inst.crossesLanes()
		e.always = inst.Class == Branch || e.writes.hasExec() || strings.HasPrefix(inst.Op.Name, "s_setreg")
		if inst.Mem != nil && inst.Mem.Action != memop.Shuffle {
			e.addresses.add(p.Layout, inst.Addr, inst.Base, inst.SOffset)
			if inst.Class == LDS && e.reads.has(firstScalar+isa.M0) || inst.Mem.ToLDS {
				e.addresses.add(p.Layout, isa.S(isa.M0, 1))
			}
		}
	}
	return s
}

// pass carries the demands backwards through the program once, and reports whether anything changed.
func (s *slicer) pass() (changed bool) {
	for i := len(s.program.Insts) - 1; i >= 0 && !s.All; i-- {
		inst, e := &s.program.Insts[i], &s.effects[i]
		var d demand
		for _, next := range inst.successors() {
			if next >= 0 {
				d.active.merge(&s.demands[next].active)
				d.anyLane.merge(&s.demands[next].anyLane)
			}
		}
		if !s.Needed[i] && (e.always || e.writes.overlaps(&d.active) || e.writes.overlaps(&d.anyLane) || s.writesNeededMemory(inst, e)) {
			s.Needed[i], changed = true, true
			s.needMemoryOf(inst, e)
		}
		d.before(e, s.Needed[i], s.full[i])
		if d != s.demands[i] {
			s.demands[i], changed = d, true
		}
	}
	return changed
}

func (d *demand) before(e *effect, needed, fullExec bool) {
	if e.widensExec {
		for i := range vectorWords {
			d.anyLane[i] |= d.active[i]
		}
	}
	d.active.remove(&e.writes)
	if fullExec {
		d.anyLane.remove(&e.writes)
	}
	d.active.merge(&e.addresses)
	if !needed {
		return
	}
	d.active.merge(&e.reads)
	if e.crossesLanes {
		for i := range vectorWords {
			d.anyLane[i] |= e.reads[i]
		}
	}
}

func (s *slicer) writesNeededMemory(inst *Inst, e *effect) bool {
	m := inst.Mem
	if m == nil {
		return false
	}
	if m.ToLDS {
		return s.LDS
	}
	if e.spills {
		return s.anyScratch && m.Action == memop.Store
	}
	return (m.Action == memop.Store || m.Action == memop.Atomic) &&
		(s.LDS && (m.Space == memop.LDS || m.Space == memop.Flat) || s.Scratch && (m.Space == memop.Scratch || m.Space == memop.Flat))
}

func (s *slicer) needMemoryOf(inst *Inst, e *effect) {
	m := inst.Mem
	if m == nil || m.Action == memop.Shuffle || m.Action == memop.Control {
		return
	}
	s.LDS = s.LDS || m.Space == memop.LDS || m.Space == memop.Flat
	s.Scratch = s.Scratch || m.Space == memop.Scratch || m.Space == memop.Flat
	s.anyScratch = s.anyScratch || m.Action == memop.Load && !e.spills && (m.Space == memop.Scratch || m.Space == memop.Flat)
	s.All = s.All || m.Action != memop.Load && m.Space != memop.LDS && m.Space != memop.Scratch
}
