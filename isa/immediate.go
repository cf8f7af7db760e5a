package isa

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

var (
	hardwareRegisters = []string{1: "MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS",
		15: "SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI", "XCC_ID",
		"SQ_PERF_SNAPSHOT_DATA", "SQ_PERF_SNAPSHOT_DATA1", "SQ_PERF_SNAPSHOT_PC_LO", "SQ_PERF_SNAPSHOT_PC_HI", 63: ""}
	messages = []string{1: "INTERRUPT", "GS", "GS_DONE", "SAVEWAVE", "STALL_WAVE_GEN", "HALT_WAVES", "ORDERED_PS_DONE",
		"EARLY_PRIM_DEALLOC", "GS_ALLOC_REQ", "GET_DOORBELL", 15: "SYSMSG"}
	geometryOperations = []string{"GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT", 7: ""}
	systemOperations   = []string{1: "SYSMSG_OP_ECC_ERR_INTERRUPT", "SYSMSG_OP_REG_RD", 4: "SYSMSG_OP_TTRACE_PC", 7: ""}
	indexModes         = []string{"SRC0", "SRC1", "SRC2", "DST"}
)

func immediateText(kind valueKind, imm uint16) string {
	switch kind {
	case immOptional:
		if imm == 0 {
			return ""
		}
	case immNumber:
		return smallOrHex(int32(imm), 64)
	case immHex:
		return hex(uint64(imm))
	case immWait:
		return waitText(DecodeWait(imm))
	case immRegister:
		return hardwareRegisterText(imm)
	case immMessage:
		return messageText(imm)
	case immIndexMode:
		return indexModeText(imm)
	}
	return strconv.Itoa(int(imm))
}

type counter struct {
	name  string
	count *int
	most  int
}

func (w *Wait) counters() []counter {
	return []counter{{"vmcnt", &w.VM, MaxVM}, {"expcnt", &w.Exp, MaxExp}, {"lgkmcnt", &w.LGKM, MaxLGKM}}
}

func waitText(w Wait) string {
	var parts []string
	for _, c := range w.counters() {
		if *c.count != c.most || w == (Wait{MaxVM, MaxLGKM, MaxExp}) {
			parts = append(parts, fmt.Sprintf("%s(%d)", c.name, *c.count))
		}
	}
	return strings.Join(parts, " ")
}

func hardwareRegisterText(imm uint16) string {
	id, first, size := imm&63, imm>>6&31, imm>>11+1
	name := strconv.Itoa(int(id))
	if hardwareRegisters[id] != "" {
		name = "HW_REG_" + hardwareRegisters[id]
	}
	if first == 0 && size == 32 {
		return "hwreg(" + name + ")"
	}
	return fmt.Sprintf("hwreg(%s, %d, %d)", name, first, size)
}

func messageText(imm uint16) string {
	id, operation, stream := imm&15, imm>>4&7, imm>>8&3
	name := messages[id]
	geometry := (name == "GS" || name == "GS_DONE") && geometryOperations[operation] != ""
	switch {
	case geometry && operation != 0:
		return fmt.Sprintf("sendmsg(MSG_%s, %s, %d)", name, geometryOperations[operation], stream)
	case name == "GS_DONE" && geometry && stream == 0:
		return "sendmsg(MSG_GS_DONE, GS_OP_NOP)"
	case name == "SYSMSG" && systemOperations[operation] != "" && stream == 0:
		return "sendmsg(MSG_SYSMSG, " + systemOperations[operation] + ")"
	case name != "" && name != "GS" && name != "SYSMSG" && operation == 0 && stream == 0:
		return "sendmsg(MSG_" + name + ")"
	case imm == id|operation<<4|stream<<8:
		return fmt.Sprintf("sendmsg(%d, %d, %d)", id, operation, stream)
	}
	return strconv.Itoa(int(imm))
}

func indexModeText(imm uint16) string {
	if imm>>len(indexModes) != 0 {
		return hex(uint64(imm))
	}
	var modes []string
	for i, mode := range indexModes {
		if imm>>i&1 != 0 {
			modes = append(modes, mode)
		}
	}
	return "gpr_idx(" + strings.Join(modes, ",") + ")"
}

func (p *parser) immediate(kind valueKind) uint16 {
	switch {
	case kind == immOptional && p.atEnd():
		return 0
	case kind == immWait && strings.Contains(strings.ToLower(p.peekWord()), "cnt") && p.callFollows():
		return p.wait().Imm()
	case kind == immRegister && p.acceptCall("hwreg"):
		return p.hardwareRegister()
	case kind == immMessage && p.acceptCall("sendmsg"):
		return p.message()
	case kind == immIndexMode && p.acceptCall("gpr_idx"):
		return p.indexMode()
	case kind == immBranch:
		if n := p.number(false); n.deferred {
			return 0
		}
		p.at = p.token
	}
	return uint16(p.bounded("the immediate", math.MinInt16, math.MaxUint16))
}

func (p *parser) wait() Wait {
	w := Wait{MaxVM, MaxLGKM, MaxExp}
	for counters := w.counters(); !p.atEnd(); _ = p.accept("&") || p.accept(",") {
		name, saturate := strings.CutSuffix(strings.ToLower(p.word()), "_sat")
		i := slices.IndexFunc(counters, func(c counter) bool { return c.name == name })
		if i < 0 {
			p.fail("expected vmcnt, lgkmcnt or expcnt")
			break
		}
		most := int64(counters[i].most)
		if saturate {
			most = math.MaxInt32
		}
		p.expect("(")
		*counters[i].count = int(p.bounded(name, 0, most))
		p.expect(")")
	}
	return w
}

func (p *parser) hardwareRegister() uint16 {
	id, first, size := p.named("HW_REG_", hardwareRegisters), int64(0), int64(32)
	if p.accept(",") {
		first = p.bounded("the first bit", 0, 31)
		p.expect(",")
		size = p.bounded("the width", 1, 32)
	}
	p.expect(")")
	return uint16(id | first<<6 | (size-1)<<11)
}

func (p *parser) message() uint16 {
	imm := p.named("MSG_", messages)
	if p.accept(",") {
		operations := geometryOperations
		if messages[imm] == "SYSMSG" {
			operations = systemOperations
		}
		imm |= p.named("", operations) << 4
	}
	if p.accept(",") {
		imm |= p.bounded("the stream", 0, 3) << 8
	}
	p.expect(")")
	return uint16(imm)
}

func (p *parser) indexMode() (modes uint16) {
	for p.err == nil && !p.accept(")") {
		modes |= 1 << p.named("", indexModes)
		p.accept(",")
	}
	return modes
}
