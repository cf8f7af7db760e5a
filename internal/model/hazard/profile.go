package hazard

import (
	"strings"

	"github.com/cdnasim/cdnasim/isa"
)

// pipe groups the MFMAs by how their results are forwarded.
type pipe uint8

const (
	noPipe          pipe = iota
	narrowPipe           // inputs narrower than F32, and XF32
	singlePipe           // F32
	doublePipe           // F64 16x16x4
	smallDoublePipe      // F64 4x4x4
)

// All registers share one numbering: the scalar ones, then these.
const (
	firstVGPR     = 256
	firstAGPR     = 512
	firstHardware = 768
)

// span is a range of registers, without its end.
type span struct{ first, end uint16 }

func (s span) overlaps(o span) bool { return s.first < o.end && o.first < s.end }

var (
	execSpan = span{isa.EXEC, isa.EXEC + 2}
	vccSpan  = span{isa.VCC, isa.VCC + 2}
	m0Span   = span{isa.M0, isa.M0 + 1}
)

func spanOf(o isa.Operand) span {
	switch o.Kind {
	case isa.SGPR:
		return span{o.Reg, o.Reg + uint16(o.Count)}
	case isa.VGPR:
		return span{firstVGPR + o.Reg, firstVGPR + o.Reg + uint16(o.Count)}
	case isa.AGPR:
		return span{firstAGPR + o.Reg, firstAGPR + o.Reg + uint16(o.Count)}
	default:
		return span{}
	}
}

func isVector(o isa.Operand) bool { return o.Kind == isa.VGPR || o.Kind == isa.AGPR }

// Profile is what the rules need to know of one instruction. It is immutable, so waves can share it.
type Profile struct {
	inst   *isa.Inst
	causes []causeOn
	uses   []useOf
	// causeHash and useHash summarize the registers of causes and uses, so that one AND rules out most pairs.
	causeHash, useHash uint64
	// roles has a bit for the role of each use, and ruledRoles for each role that has a rule with one of the causes.
	roles, ruledRoles uint32
	// waitStates is what the instruction itself provides, and reach the most that it can ask for.
	waitStates, reach int
	pipe              pipe
	passes            int
	clause            ClauseKind
}

type causeOn struct {
	span
	cause cause
}

type useOf struct {
	span
	role role
}

// Describe works out an instruction's part in the rules, for Tracker.Step. It keeps inst.
func Describe(arch isa.Arch, inst *isa.Inst) *Profile {
	const longestPlainRule = 5
	p := &Profile{inst: inst, waitStates: 1, reach: longestPlainRule, clause: ClauseOf(inst.Op)}
	switch inst.Op.Encoding {
	case isa.SOP1, isa.SOP2, isa.SOPC, isa.SOPK, isa.SOPP:
		p.describeScalar()
	case isa.SMEM:
	case isa.DS, isa.MUBUF, isa.MTBUF, isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		p.describeMemory()
	default:
		if m, ok := inst.Op.Matrix(); ok {
			p.describeMatrix(arch, m)
		} else {
			p.describeVector()
		}
	}
	return p
}

func (s span) hash() (bits uint64) {
	for r := s.first; r < s.end; r++ {
		bits |= 1 << ((r/4 + r/256*21) % 64)
	}
	return bits
}

func (p *Profile) cause(c cause, s span) {
	if s.end > s.first {
		p.causes = append(p.causes, causeOn{s, c})
		p.causeHash |= s.hash()
		for r := range roleCount {
			if rules[c][r].waitStates != nil {
				p.ruledRoles |= 1 << r
			}
		}
	}
}

func (p *Profile) use(r role, s span) {
	if s.end > s.first {
		p.uses = append(p.uses, useOf{s, r})
		p.useHash, p.roles = p.useHash|s.hash(), p.roles|1<<r
	}
}

// mayDelay rules out most pairs of an instruction and a later one at a glance.
func (p *Profile) mayDelay(later *Profile) bool {
	return p.causeHash&later.useHash != 0 && p.ruledRoles&later.roles != 0
}

func (p *Profile) named(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(p.inst.Op.Name, prefix) {
			return true
		}
	}
	return false
}

func (p *Profile) describeScalar() {
	register := firstHardware + p.inst.Imm&63
	switch {
	case p.named("s_nop"):
		p.waitStates = int(p.inst.Imm&15) + 1
	case p.named("s_setreg"):
		p.cause(setreg, span{register, register + 1})
		p.use(hardwareRegister, span{register, register + 1})
	case p.named("s_getreg"):
		p.use(hardwareRegister, span{register, register + 1})
	case p.named("s_movrel", "s_sendmsg"):
		p.use(m0Read, m0Span)
	}
	if spanOf(p.inst.Dst).overlaps(m0Span) {
		p.cause(saluWrite, m0Span)
	}
}

func (p *Profile) describeMemory() {
	inst := p.inst
	for _, o := range []isa.Operand{inst.Addr, inst.Data, inst.Data1} {
		p.use(memoryRead, spanOf(o))
	}
	p.use(memoryOverwrite, spanOf(inst.Dst))
	p.use(memoryScalar, spanOf(inst.Base))
	p.use(memoryScalar, spanOf(inst.SOffset))
	if inst.Op.Encoding != isa.DS {
		p.use(memoryExec, execSpan)
	}
	if inst.Flags.Has(isa.ToLDS) && p.named("buffer_load") {
		p.use(m0BufferLoad, m0Span)
	} else if inst.Flags.Has(isa.ToLDS) || p.named("ds_read_addtid", "ds_write_addtid") {
		p.use(m0Read, m0Span)
	}
	if StoreDataWaitStates(inst) > 0 {
		p.cause(wideStoreData, spanOf(inst.Data))
	}
}

func (p *Profile) describeMatrix(arch isa.Arch, m isa.Matrix) {
	inst := p.inst
	p.passes = inst.MatrixCycles() / 4
	switch {
	case m.A == "f32":
		p.pipe = singlePipe
	case m.A == "f64" && m.M == 4:
		p.pipe, p.passes = smallDoublePipe, 4
	case m.A == "f64":
		p.pipe = doublePipe
	default:
		p.pipe = narrowPipe
	}
	self := pair{arch: arch, earlier: p}
	p.reach = max(resultReady(self), resultReadyForMemory(self))

	c := inst.Src[2]
	if m.Sparse {
		p.use(mfmaAB, spanOf(c))
		c = inst.Dst
	}
	for _, o := range []isa.Operand{inst.Src[0], inst.Src[1], inst.Scale[0], inst.Scale[1]} {
		p.use(mfmaAB, spanOf(o))
	}
	p.use(mfmaC, spanOf(c))
	p.use(mfmaOverwrite, spanOf(inst.Dst))
	p.use(mfmaExec, execSpan)
	p.cause(mfmaWrite, spanOf(inst.Dst))
	if p.pipe == narrowPipe && c != inst.Dst {
		p.cause(mfmaReadC, spanOf(c))
	}
}

func (p *Profile) describeVector() {
	p.describeVectorWrites()
	p.describeVectorSources()
	for _, o := range p.inst.Reads() {
		if isVector(o) {
			p.describeVectorRead(o)
		}
	}
	switch {
	case p.inst.Form == isa.FormDPP:
		p.use(dppExec, execSpan)
	case p.named("v_readlane", "v_readfirstlane", "v_writelane", "v_permlane"):
		p.use(laneAccessExec, execSpan)
	case p.named("v_div_fmas"):
		p.use(divFmasFlag, vccSpan)
	}
}

func (p *Profile) describeVectorWrites() {
	for _, o := range p.inst.Writes() {
		s := spanOf(o)
		p.cause(valuWrite, s)
		if !isVector(o) {
			continue
		}
		p.use(valuOverwrite, s)
		switch {
		case p.named("v_dot"):
			p.cause(dotWrite, s)
		case p.inst.Op.Transcendental():
			p.cause(transcendentalWrite, s)
		case p.placesResult():
			p.cause(partialWrite, s)
		}
	}
}

// placesResult reports whether the result goes through the shifter that picks a byte or half of the destination.
func (p *Profile) placesResult() bool {
	const dword, destination = 6, 1 << 3
	if p.inst.Form == isa.FormSDWA {
		return p.inst.SDWA.DstSel != dword
	}
	if p.named("v_cvt_sr_fp8", "v_cvt_sr_bf8") {
		// These choose one of four bytes, with the next lower bit as well.
		return p.inst.OpSel&(destination|destination>>1) != 0
	}
	return p.inst.Op.Encoding != isa.VOP3P && p.inst.OpSel&destination != 0
}

func (p *Profile) describeVectorSources() {
	for i, o := range p.inst.Src {
		switch {
		case o.Kind == isa.Special && o.Reg == isa.VCCZ:
			p.use(zeroFlag, vccSpan)
		case o.Kind == isa.Special && o.Reg == isa.EXECZ:
			p.use(zeroFlag, execSpan)
		case o.Kind != isa.SGPR:
		case i == 1 && p.named("v_readlane", "v_writelane"):
			p.use(laneSelect, spanOf(o))
		case i == 2 && p.named("v_cndmask", "v_addc", "v_subb"):
			p.use(laneMask, spanOf(o))
		default:
			p.use(scalarOperand, spanOf(o))
		}
	}
}

func (p *Profile) describeVectorRead(o isa.Operand) {
	s, src := spanOf(o), p.inst.Src
	if p.named("v_dot") && s != spanOf(src[0]) && s != spanOf(src[1]) {
		p.use(dotAccumulator, s)
	} else if p.readsAsSource(s) {
		p.use(valuRead, s)
	}
	switch {
	case p.inst.Form == isa.FormDPP && s == spanOf(src[0]):
		p.use(dppRead, s)
	case p.named("v_permlane"):
		p.use(permlaneRead, s)
	case p.named("v_readlane", "v_readfirstlane"):
		p.use(readlaneRead, s)
	}
}

// readsAsSource leaves out a destination that is read only because part of it is kept.
func (p *Profile) readsAsSource(s span) bool {
	for _, o := range p.inst.Src {
		if spanOf(o) == s {
			return true
		}
	}
	return p.named("v_fmac", "v_mac", "v_pk_fmac", "v_swap", "v_permlane")
}
