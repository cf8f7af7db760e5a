package program

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// jump says when a branch is taken.
type jump uint8

const (
	never jump = iota
	always
	throughRegister
	ifSCC0
	ifSCC1
	ifVCCZero
	ifVCCNotZero
	ifExecZero
	ifExecNotZero
)

var jumps = map[string]jump{
	"s_branch": always, "s_call_b64": always, "s_setpc_b64": throughRegister, "s_swappc_b64": throughRegister,
	"s_cbranch_scc0": ifSCC0, "s_cbranch_scc1": ifSCC1, "s_cbranch_vccz": ifVCCZero, "s_cbranch_vccnz": ifVCCNotZero,
	"s_cbranch_execz": ifExecZero, "s_cbranch_execnz": ifExecNotZero,
	// No debugger is ever attached.
	"s_cbranch_cdbgsys": never, "s_cbranch_cdbguser": never, "s_cbranch_cdbgsys_or_user": never, "s_cbranch_cdbgsys_and_user": never,
}

// Branch executes a Branch instruction. It returns the index of the next instruction and whether the branch was taken.
func (p *Program) Branch(inst *Inst, s *wave.State) (next int32, taken bool, err error) {
	next = inst.Target
	switch inst.jump {
	case always, throughRegister:
		if inst.jump == throughRegister {
			target := s.Pair(int(inst.Src[0].Reg))
			if next, taken = p.Find(target - p.Base); !taken {
				return 0, false, fmt.Errorf("the jump goes to 0x%x, where there is no instruction", target)
			}
		}
		if inst.Dst.Kind == isa.SGPR {
			s.SetPair(int(inst.Dst.Reg), p.Base+inst.nextAddr())
		}
		return next, true, nil
	case ifSCC0, ifSCC1:
		taken = s.SCC == (inst.jump == ifSCC1)
	case ifVCCZero, ifVCCNotZero:
		taken = (s.Pair(isa.VCC) == 0) == (inst.jump == ifVCCZero)
	case ifExecZero, ifExecNotZero:
		taken = (s.Exec() == 0) == (inst.jump == ifExecZero)
	}
	if !taken {
		next = inst.Next
	}
	return next, taken, nil
}
