package isa

import (
	"slices"
	"strings"
)

// habits gives traits to the opcodes whose names start with a prefix and then hold one of the parts.
var habits = []struct {
	prefix string
	parts  []string
	traits traits
}{
	{"v_", strings.Fields("v_exp_ v_log_ v_rcp_ v_rsq_ v_sqrt_ v_sin_ v_cos_"), transcendental},
	{"v_mfma_", strings.Fields("4x4x 16x16x 32x32x"), matrix},
	{"v_smfmac_", nil, matrix | sparse | keepsDst},
	{"v_mfma_scale_", nil, scaled},
	{"v_mfma_ld_scale", nil, scaleLoad},
	{"v_mfma_", []string{"f8f6f4"}, anyFormat},
	{"v_fma_mix", nil, mixed},
	{"v_", strings.Fields("fmac_ v_mac_ dot2c dot4c dot8c writelane mixlo mixhi pkaccum cvt_sr_ cvt_pk_fp8 cvt_pk_bf8"), keepsDst},
	{"v_cvt_scalef32_", strings.Fields("32_pk_fp8 32_pk_bf8 32_pk_fp4 sr_fp8 sr_bf8 sr_pk_fp4 32_f16_"), keepsDst},
	{"v_", []string{"swap_b32"}, keepsDst | swaps},
	{"v_", strings.Fields("v_readlane v_writelane"), ignoresEXEC},
	{"v_cmpx_", nil, writesEXEC},
	{"v_div_fmas", nil, readsVCC},

	{"", []string{"_atomic_"}, atomic},
	{"", []string{"_load_lds_"}, alwaysLDS},
	{"", strings.Fields("byte_d16 short_d16 load_format_d16_hi 8_d16 16_d16"), keepsDst},
	{"ds_", strings.Fields("read2 write2 wrxchg2"), twoOffsets},
	{"ds_gws", nil, alwaysGDS | readsM0},
	{"ds_", strings.Fields("addtid append consume"), readsM0},

	{"s_", strings.Fields("s_cmov s_addk s_mulk s_bitset"), keepsDst},
	{"s_", strings.Fields("s_cmov s_cselect s_addc s_subb cbranch_scc"), readsSCC},
	{"s_", strings.Fields("s_add s_sub s_min s_max s_and s_or s_xor s_nand s_nor s_xnor s_lshl s_lshr s_ashr s_bfe s_abs s_not s_wqm s_bcnt s_quadmask s_cmp s_bitcmp"), writesSCC},
	{"s_", strings.Fields("saveexec wrexec _fork _join"), readsEXEC | writesEXEC},
	{"s_cbranch_exec", nil, readsEXEC},
	{"s_cbranch_vcc", nil, readsVCC},
	{"s_", strings.Fields("s_movrel s_sendmsg s_ttracedata"), readsM0},
	{"s_set_gpr_idx_", strings.Fields("_on idx_idx _mode"), readsM0 | writesM0},
}

func habitsOf(op *Op) traits {
	var all traits
	for _, h := range habits {
		if strings.HasPrefix(op.Name, h.prefix) &&
			(h.parts == nil || slices.ContainsFunc(h.parts, func(part string) bool { return strings.Contains(op.Name, part) })) {
			all |= h.traits
		}
	}
	if op.Encoding > SMEM && len(op.slots) > 0 && all&ignoresEXEC == 0 {
		all |= readsEXEC
	}
	return all
}

const dstUnusedPreserve = 2

// Reads returns every register that the instruction reads, without modifiers. That includes
// implicit ones, and Dst when it is accumulated or partly kept. SCC is of kind Special;
// VCC, M0 and EXEC are of kind SGPR.
func (inst *Inst) Reads() []Operand {
	op := inst.Op
	reads := make([]Operand, 0, 4)
	for role := src0; role < roleCount; role++ {
		reads = appendRegister(reads, *inst.operand(role))
	}
	if inst.readsDst() {
		reads = appendRegister(reads, inst.Dst)
	}
	return appendImplicit(reads, op.is(readsSCC), op.is(readsVCC), op.is(readsM0|alwaysLDS) || inst.Flags.Has(ToLDS), op.is(readsEXEC))
}

func (inst *Inst) readsDst() bool {
	switch inst.Form {
	case FormDPP:
		return inst.Op.is(keepsDst) || !inst.DPP.writesEveryLane()
	case FormSDWA:
		return inst.Op.is(keepsDst) || inst.Op.is(hasDstSel) && inst.SDWA.DstUnused == dstUnusedPreserve && inst.SDWA.DstSel != selectDword
	}
	// A 16-bit result with op_sel goes to one half of its register and keeps the other.
	half := inst.Op.opSelBits != "" && (inst.OpSel&8 != 0 || inst.Op.hasHalfResult())
	return half || inst.Op.is(keepsDst)
}

func (op *Op) hasHalfResult() bool {
	return strings.HasSuffix(op.Name, "16") && !strings.Contains(op.Name, "32") && !strings.Contains(op.Name, "_pk") ||
		strings.HasPrefix(op.Name, "v_ashr_pk")
}

// Writes returns every register that the instruction writes, implicit ones too.
func (inst *Inst) Writes() []Operand {
	op := inst.Op
	writes := appendRegister(appendRegister(make([]Operand, 0, 2), inst.Dst), inst.Carry)
	if op.is(swaps) {
		writes = appendRegister(writes, inst.Src[0])
	}
	return appendImplicit(writes, op.is(writesSCC), false, op.is(writesM0), op.is(writesEXEC))
}

func appendImplicit(list []Operand, scc, vcc, m0, exec bool) []Operand {
	if scc {
		list = appendRegister(list, Operand{Kind: Special, Reg: SCC})
	}
	if vcc {
		list = appendRegister(list, S(VCC, 2))
	}
	if m0 {
		list = appendRegister(list, S(M0, 1))
	}
	if exec {
		list = appendRegister(list, S(EXEC, 2))
	}
	return list
}

// appendRegister adds the register behind an operand, unless it is listed already.
func appendRegister(list []Operand, o Operand) []Operand {
	register := Operand{Kind: o.Kind, Reg: o.Reg, Count: o.Count}
	switch {
	case o.Kind == None || o.Kind == Const:
		return list
	case o.Kind == Special && o.Reg == VCCZ:
		register = S(VCC, 2)
	case o.Kind == Special && o.Reg == EXECZ:
		register = S(EXEC, 2)
	case o.Kind == Special && o.Reg == SCC:
		register.Count = 1
	}
	if slices.Contains(list, register) {
		return list
	}
	return append(list, register)
}

// BranchOffset returns the distance in bytes from the next instruction to the target
// of a branch or call that carries its own offset.
func (inst *Inst) BranchOffset() (int, bool) {
	if s := inst.Op.slot(imm); s == nil || s.kind != immBranch {
		return 0, false
	}
	return 4 * int(int16(inst.Imm)), true
}

// Wait holds the counts of an s_waitcnt. The largest value of a counter means no wait.
type Wait struct{ VM, LGKM, Exp int }

// The largest value of each counter.
const (
	MaxVM   = 63
	MaxLGKM = 15
	MaxExp  = 7
)

// DecodeWait unpacks the immediate of an s_waitcnt.
func DecodeWait(imm uint16) Wait {
	return Wait{VM: int(imm&15 | imm>>14<<4), LGKM: int(imm >> 8 & MaxLGKM), Exp: int(imm >> 4 & MaxExp)}
}

// Imm packs the counts, limiting each to its range.
func (w Wait) Imm() uint16 {
	limit := func(count, most int) uint16 { return uint16(max(0, min(count, most))) }
	vm := limit(w.VM, MaxVM)
	return vm&15 | vm>>4<<14 | limit(w.Exp, MaxExp)<<4 | limit(w.LGKM, MaxLGKM)<<8
}
