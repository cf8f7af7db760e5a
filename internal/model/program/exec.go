package program

import (
	"strings"

	"github.com/cdnasim/cdnasim/isa"
)

// onesMask has a bit for each aligned pair of scalar registers, set if the pair is known to hold all ones.
type onesMask uint64

const execPair = onesMask(1) << (isa.EXEC / 2)

// fullExec reports for each instruction whether all 64 lanes are certain to be active there.
// It follows EXEC through the saves and restores that compilers put around divergent code.
func (p *Program) fullExec(fullAtEntry bool) []bool {
	known, reached := make([]onesMask, len(p.Insts)), make([]bool, len(p.Insts))
	if fullAtEntry {
		known[p.Entry] = execPair
	}
	reached[p.Entry] = true
	for pending := []int32{p.Entry}; len(pending) > 0; {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		inst := &p.Insts[index]
		after := known[index].after(inst)
		for _, next := range inst.successors() {
			if next >= 0 && (!reached[next] || known[next]&^after != 0) {
				if reached[next] {
					known[next] &= after
				} else {
					known[next], reached[next] = after, true
				}
				pending = append(pending, next)
			}
		}
	}
	full := make([]bool, len(p.Insts))
	for i, mask := range known {
		full[i] = mask&execPair != 0
	}
	return full
}

func (inst *Inst) successors() [2]int32 {
	if inst.FallsThrough() {
		return [2]int32{inst.Next, inst.Target}
	}
	return [2]int32{-1, inst.Target}
}

func (m onesMask) holds(o isa.Operand) bool {
	return o.Kind == isa.Const && o.Value == ^uint64(0) || o.Kind == isa.SGPR && o.Reg%2 == 0 && m>>(o.Reg/2)&1 != 0
}

func (m onesMask) after(inst *Inst) onesMask {
	if inst.Class >= End {
		return m
	}
	after := m
	for _, o := range inst.Writes() {
		for reg := int(o.Reg); o.Kind == isa.SGPR && reg < int(o.Reg)+int(o.Count); reg++ {
			after &^= 1 << (reg / 2)
		}
	}
	var result bool
	switch name := inst.Op.Name; {
	case name == "s_mov_b64":
		result = m.holds(inst.Src[0])
	case name == "s_or_b64":
		result = m.holds(inst.Src[0]) || m.holds(inst.Src[1])
	case strings.HasSuffix(name, "_saveexec_b64"):
		result = m&execPair != 0
		if name == "s_or_saveexec_b64" && (result || m.holds(inst.Src[0])) {
			after |= execPair
		}
	}
	if result && inst.Dst.Reg%2 == 0 {
		after |= 1 << (inst.Dst.Reg / 2)
	}
	return after
}

// narrowsExec reports whether an instruction that writes EXEC can only turn lanes off.
func (inst *Inst) narrowsExec() bool {
	isExec := func(o isa.Operand) bool { return o.Kind == isa.SGPR && o.Reg == isa.EXEC }
	switch inst.Op.Name {
	case "s_and_saveexec_b64", "s_andn1_saveexec_b64", "s_andn1_wrexec_b64":
		return true
	case "s_and_b64":
		return isExec(inst.Src[0]) || isExec(inst.Src[1])
	case "s_andn2_b64":
		return isExec(inst.Src[0])
	}
	return strings.HasPrefix(inst.Op.Name, "v_cmpx_")
}

// crossesLanes reports whether an instruction can read lanes that are not active.
func (inst *Inst) crossesLanes() bool {
	name := inst.Op.Name
	return inst.Class == MFMA || inst.Form == isa.FormDPP || strings.Contains(name, "lane") ||
		strings.Contains(name, "permute") || name == "ds_swizzle_b32" || strings.Contains(name, "_tr_")
}
