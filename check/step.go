package check

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/hazard"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// code is a program with what the checks need to know about each instruction.
type code struct {
	*program.Program
	steps []*step
	// indexed caches the forms that M0 gives to instructions that choose their registers at run time.
	indexed            map[indexedStep]*step
	hasScratch, hasLDS bool
	// anyFlags caches usesFlags.
	anyFlags *bool
}

type indexedStep struct {
	*step
	m0 uint32
}

// step is one instruction.
type step struct {
	*program.Inst
	index   int
	hazards *hazard.Profile
	// uses lists reads followed by writes.
	reads, writes, uses []span
	// address, data and dst are the roles of a memory instruction's registers.
	address, data []span
	dst           span
	// crossesLanes says that it may read or write lanes that are not active.
	crossesLanes, compares, relative bool
	// carries marks arithmetic in which a bit can change all those above it.
	carries bool
	// polls marks a load that waits for a flag in LDS.
	polls bool
	// looksOnce marks a load of wide scope that no loop repeats until its value changes.
	looksOnce bool
	scope     scope
	fence     fence
	// sources and result are the registers of an ALU instruction, and pointerPair those of a memory instruction's base address.
	sources             [3]span
	result, pointerPair span
	pointer             pointerRule
	// scoped marks a flat instruction that the source made atomic or volatile, and atomic any that is known to be atomic.
	scoped, atomic bool
	// section counts the barriers at lower addresses.
	section int
	// cycles is the least time that it takes to issue, and work what it costs to check.
	cycles, work int64

	// These are worked out when they are first needed.
	use        *valueUse
	used       *int
	wrap       *wrapRule
	symbol     pointerTag
	copyNumber int
	// raisesFlag says that it has been seen to write a flag without reading it.
	raisesFlag bool
	// unwrittenAt is the last byte of an undefined buffer that it read too early.
	unwrittenAt uint64
}

func loadCode(m *abi.Module, d *abi.Dispatch) (*code, error) {
	p, err := program.Load(m.Object, d.Layout, d.Entry, m.Base)
	if err != nil {
		return nil, err
	}
	c := &code{Program: p, indexed: map[indexedStep]*step{}, hasScratch: d.ScratchBytes > 0, hasLDS: d.LDSBytes > 0}
	section := 0
	for i := range p.Insts {
		st := &step{Inst: &p.Insts[i], index: i, section: section}
		if st.Class <= program.End {
			c.describe(st, &st.Inst.Inst)
		}
		if st.Class == program.Barrier {
			section++
		}
		c.steps = append(c.steps, st)
	}
	markPolls(c.steps)
	markSingleLooks(c.steps)
	return c, nil
}

func (c *code) describe(st *step, inst *isa.Inst) {
	const issueCycles, vectorWork, memoryWork = 4, 2, 16
	name := inst.Op.Name
	st.hazards = hazard.Describe(c.Layout.Arch, inst)
	st.reads, st.writes = c.spans(sourcesOf(inst)...), c.spans(inst.Writes()...)
	st.crossesLanes = st.Class == program.MFMA || strings.Contains(name, "lane")
	st.compares = strings.HasPrefix(name, "v_cmp") || strings.HasPrefix(name, "s_cmp")
	st.carries = slices.ContainsFunc([]string{"add", "sub", "mul", "mad", "fma"}, func(part string) bool { return strings.Contains(name, part) })
	st.relative = strings.HasPrefix(name, "s_movrel")
	st.sources, st.result = [3]span{c.span(inst.Src[0]), c.span(inst.Src[1]), c.span(inst.Src[2])}, c.span(inst.Dst)
	if inst.Form != isa.FormDPP && inst.Form != isa.FormSDWA && !st.result.empty() {
		st.pointer = pointerRules[name]
	}
	st.cycles, st.work = issueCycles, 1
	switch {
	case st.Class == program.VALU:
		st.work = vectorWork
	case st.Class == program.MFMA:
		st.work = int64(inst.MatrixCycles())
	case st.Mem != nil:
		st.work = memoryWork
		c.describeAccess(st)
	}
	// A DPP source is read in other lanes.
	st.crossesLanes = st.crossesLanes || inst.Form == isa.FormDPP
	st.uses = slices.Concat(st.reads, st.writes)
}

// sourcesOf leaves out the half of a register pair that a packed operation does not select.
func sourcesOf(inst *isa.Inst) []isa.Operand {
	if !strings.HasPrefix(inst.Op.Name, "v_pk_") {
		return inst.Reads()
	}
	sources := slices.Clone(inst.Src[:])
	for i := range sources {
		low, high := inst.OpSel>>i&1, inst.OpSelHi>>i&1
		if sources[i].Count == 2 && (low == high || inst.Op.Name == "v_pk_mov_b32") {
			sources[i].Reg, sources[i].Count = sources[i].Reg+uint16(low), 1
		}
	}
	if strings.Contains(inst.Op.Name, "fmac") {
		sources = append(sources, inst.Dst)
	}
	return sources
}

func (c *code) describeAccess(st *step) {
	st.address, st.data, st.dst = c.spans(st.Addr, st.Base, st.SOffset), c.spans(st.Data, st.Data1), c.span(st.Dst)
	if slices.Contains(st.reads, m0) && !slices.Contains(st.data, m0) {
		st.address = append(st.address, m0)
	}
	st.reads = slices.Concat(st.address, st.data)
	if st.pointerPair = c.span(st.Base); st.pointerPair.empty() {
		st.pointerPair = c.span(st.Addr)
	}
	st.describeScope()
	// Unoptimised code reaches LDS through flat instructions. One scope bit shows that the source was atomic, and both that it was volatile.
	st.scoped = st.Mem.Space == memop.Flat && (st.Flags.Has(isa.SC0) || st.Flags.Has(isa.SC1))
	st.atomic = st.Mem.Action == memop.Atomic || st.scoped && st.Flags.Has(isa.SC0) != st.Flags.Has(isa.SC1)
	// The loops of such code are too long for markPolls, so each of its swaps counts as a poll.
	st.polls = st.scoped && strings.Contains(st.Op.Name, "swap")
}

// lanesOf returns the lanes of a register that the instruction may touch.
func (st *step) lanesOf(r register, exec uint64) uint64 {
	if r >= firstScalar || st.crossesLanes {
		return allLanes
	}
	return exec
}

// lanesWritten returns the lanes of its vector results that an instruction is certain to write.
func (st *step) lanesWritten(exec uint64) uint64 {
	if st.Class == program.MFMA {
		return allLanes
	}
	return exec
}

func (st *step) isVector() bool {
	return st.Class == program.VALU || st.Class == program.MFMA || st.Class == program.VMEM || st.Class == program.LDS
}

func (st *step) writesLDS() bool { return st.Mem.ToLDS || st.Mem.Action != memop.Load }

// resolve returns the instruction with the registers that M0 makes it use, after s_set_gpr_idx_on or in s_movrel.
func (c *code) resolve(st *step, s *wave.State) *step {
	const indexingOn = 1 << 27
	if !st.relative && (st.Class != program.VALU || s.Mode&indexingOn == 0) {
		return st
	}
	key := indexedStep{st, s.SGPR[isa.M0] & 0xffff}
	if c.indexed[key] == nil {
		inst, offset, moved, kind := st.Inst.Inst, uint16(key.m0&0xff), key.m0>>12, isa.VGPR
		if st.relative {
			const source, destination = 1, 8
			if moved, kind = destination, isa.SGPR; strings.HasPrefix(inst.Op.Name, "s_movrels") {
				moved = source
			}
		}
		for i, o := range []*isa.Operand{&inst.Src[0], &inst.Src[1], &inst.Src[2], &inst.Dst} {
			if moved>>i&1 != 0 && (o.Kind == kind || kind == isa.VGPR && o.Kind == isa.AGPR) {
				o.Reg += offset
			}
		}
		resolved := *st
		c.describe(&resolved, &inst)
		c.indexed[key] = &resolved
	}
	return c.indexed[key]
}
