package main

import (
	"log"
	"strings"
)

// roleRules name the operands in text order. The first rule whose encoding and name match applies,
// and roles beyond the opcode's operands are dropped. "imm=kind" is an immediate with its own syntax.
var roleRules = []struct{ encodings, names, roles string }{
	{"SOP1", "setpc rfe cbranch_join gpr_idx", "src0"},
	{"SOP2", "cbranch rfe", "src0 src1"},
	{"SOPC", "gpr_idx", "src0 imm=gpridx"},
	{"SOPC", "", "src0 src1"},
	{"SOP1 SOP2", "", "dst src0 src1"},
	{"SOPK", "getreg", "dst imm=hwreg"},
	{"SOPK", "setreg", "imm=hwreg src0"},
	{"SOPK", "call", "dst imm=branch"},
	{"SOPK", "fork", "src0 imm=branch"},
	{"SOPK", "cmpk", "src0 imm=hex"},
	{"SOPK", "", "dst imm=hex"},
	{"SOPP", "branch", "imm=branch"},
	{"SOPP", "waitcnt", "imm=waitcnt"},
	{"SOPP", "sendmsg", "imm=sendmsg"},
	{"SOPP", "gpr_idx", "imm=gpridx"},
	{"SOPP", "", "imm=number"},
	{"SMEM", "atc_probe", "imm=number base soffset"},
	{"SMEM", "discard", "base soffset"},
	{"SMEM", "store atomic", "data base soffset"},
	{"SMEM", "", "dst base soffset"},
	{"DS", "write_addtid", "data"},
	{"DS", "read _rtn swizzle permute consume append", "dst addr data data1"},
	{"DS", "", "addr data data1"},
	{"MUBUF MTBUF", "load", "dst addr base soffset"},
	{"MUBUF MTBUF", "", "data addr base soffset"},
	{"FLAT GLOBAL SCRATCH", "load_lds", "addr base"},
	{"FLAT GLOBAL SCRATCH", "load", "dst addr base"},
	{"FLAT GLOBAL SCRATCH", "store", "addr data base"},
	{"FLAT GLOBAL SCRATCH", "", "dst addr data base"},
	{"VOP3P", "ld_scale", "src0 src1"},
	{"VOP2 VOP3", "_co_ div_scale mad_u64 mad_i64", "dst carry src0 src1 src2"},
	{"VOP1 VOP2 VOPC VOP3 VOP3P", "", "dst src0 src1 src2 scale0 scale1"},
}

func (op *opcode) assignRoles() {
	for _, rule := range roleRules {
		if !strings.Contains(" "+rule.encodings+" ", " "+op.encoding+" ") || rule.names != "" && !op.has(strings.Fields(rule.names)...) {
			continue
		}
		roles := strings.Fields(rule.roles)
		if len(roles) < len(op.operands) {
			log.Fatalf("%s has more operands than roles", op.name)
		}
		for i, o := range op.operands {
			o.role, o.kind, _ = strings.Cut(roles[i], "=")
		}
		break
	}
	if op.name == "s_endpgm" {
		op.operands = []*operand{{role: "imm", kind: "optional", count: 1}}
	}
}

func (op *opcode) isMemory() bool {
	return !strings.HasPrefix(op.encoding, "SOP") && !strings.HasPrefix(op.encoding, "VOP")
}

// classifyMemory fills in operand classes, which are the same throughout a memory encoding.
func (op *opcode) classifyMemory() {
	for _, o := range op.operands {
		switch {
		case o.role == "imm":
		case op.encoding == "SMEM" || o.role == "base":
			o.classes = "s"
			if op.encoding == "GLOBAL" {
				o.count = 2
			}
		case o.role == "soffset":
			o.classes = "sc"
		case o.role == "addr" && !op.has("gws"):
			o.classes = "v"
		default:
			o.classes = "va"
		}
	}
}
