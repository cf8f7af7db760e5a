package program

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/matrix"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Class is what an executor has to do with an instruction.
type Class uint8

// The classes.
const (
	// SALU, VALU and MFMA instructions have a Run.
	SALU Class = iota
	VALU
	MFMA
	// SMEM, VMEM and LDS instructions have a Mem.
	SMEM
	VMEM
	LDS
	// Branch instructions go through Program.Branch.
	Branch
	Wait
	Barrier
	// Nop covers s_nop, s_sleep and hints that mean nothing here.
	Nop
	Priority
	End
	// Trap stops the kernel with Err, and is the kernel's fault.
	Trap
	// Invalid cannot be executed, for the reason in Err.
	Invalid
)

// IsVector reports whether s_setvskip turns instructions of the class into no-ops.
func (c Class) IsVector() bool { return c == VALU || c == MFMA || c == VMEM || c == LDS }

// Inst is a compiled instruction. Its Op is nil if its bytes could not be decoded.
type Inst struct {
	isa.Inst
	Class Class
	// PC is the address in the code object.
	PC uint64
	// Next and Target are the indices of the following instruction and of a direct branch's target, or -1.
	Next, Target int32
	Run          wave.Func
	Mem          *memop.Op
	Err          error
	jump         jump
}

// Text returns the instruction as assembly.
func (inst *Inst) Text() string {
	if inst.Op == nil {
		return "(no instruction)"
	}
	return inst.String()
}

// SwitchesVectors reports whether an instruction can change which registers vector instructions use, or whether they run.
func (inst *Inst) SwitchesVectors() bool {
	// Bits 27 and up of MODE do that, and the immediate of s_setreg gives the offset and width of a field.
	const firstBit = 27
	name, lastBit := inst.Op.Name, inst.Imm>>6&31+inst.Imm>>11
	return strings.HasPrefix(name, "s_set_gpr_idx") || name == "s_setvskip" || strings.HasPrefix(name, "s_setreg") && lastBit >= firstBit
}

func (inst *Inst) nextAddr() uint64 { return inst.PC + uint64(inst.Size) }

func (inst *Inst) targetAddr() (uint64, bool) {
	if inst.Class != Branch || inst.jump == throughRegister {
		return 0, false
	}
	return inst.nextAddr() + uint64(4*int64(int16(inst.Imm))), true
}

// FallsThrough reports whether the next instruction can follow this one, at once or after a call.
func (inst *Inst) FallsThrough() bool {
	if inst.Class == Branch && (inst.jump == always || inst.jump == throughRegister) {
		return inst.Dst.Kind != isa.None
	}
	return inst.Class < End
}

// Compile classifies and compiles one instruction that lies at a device address.
func Compile(decoded isa.Inst, layout wave.Layout, pc uint64) Inst {
	inst := Inst{Inst: decoded}
	if inst.Err = checkRegisters(&inst.Inst, layout); inst.Err == nil && !inst.compileControl(pc) {
		inst.Err = inst.compileData(layout)
	}
	if inst.Err != nil && inst.Class != Trap {
		inst.Class = Invalid
	}
	return inst
}

func (inst *Inst) compileData(layout wave.Layout) (err error) {
	switch inst.Op.Encoding {
	case isa.SOP1, isa.SOP2, isa.SOPC, isa.SOPK, isa.SOPP:
		inst.Class = SALU
	case isa.SMEM:
		inst.Class = SMEM
	case isa.DS:
		inst.Class = LDS
	case isa.MUBUF, isa.MTBUF, isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		inst.Class = VMEM
	default:
		inst.Class = VALU
		if _, ok := inst.Op.Matrix(); ok {
			inst.Class = MFMA
		}
	}
	switch inst.Class {
	case SALU, VALU:
		inst.Run, err = alu.Compile(&inst.Inst, layout)
	case MFMA:
		inst.Run, err = matrix.Compile(&inst.Inst, layout)
	default:
		inst.Mem, err = memop.Compile(&inst.Inst, layout)
	}
	return err
}

var internalClasses = map[string]Class{
	"s_waitcnt": Wait, "s_barrier": Barrier, "s_setprio": Priority, "s_endpgm": End,
	"s_nop": Nop, "s_sleep": Nop, "s_wakeup": Nop, "s_icache_inv": Nop,
	"s_incperflevel": Nop, "s_decperflevel": Nop, "s_ttracedata": Nop,
}

// unsupported gives the reason why a control instruction is not executed.
var unsupported = map[string]string{
	"s_sendmsg":                "it interrupts the host, which is not simulated",
	"s_sendmsghalt":            "it interrupts the host, which is not simulated",
	"s_setkill":                "it is for debuggers",
	"s_endpgm_saved":           "it ends a context save, and no trap handler is simulated",
	"s_endpgm_ordered_ps_done": "it is for pixel shaders",
	"s_rfe_b64":                "it returns from a trap handler, and none is simulated",
	"s_rfe_restore_b64":        "it returns from a trap handler, and none is simulated",
	"s_cbranch_g_fork":         "it uses the fork and join stack, which no current compiler emits",
	"s_cbranch_i_fork":         "it uses the fork and join stack, which no current compiler emits",
	"s_cbranch_join":           "it uses the fork and join stack, which no current compiler emits",
}

// compileControl handles the instructions that compute nothing but the program counter, and reports whether this is one.
func (inst *Inst) compileControl(pc uint64) bool {
	name := inst.Op.Name
	if class, ok := internalClasses[name]; ok {
		inst.Class = class
	} else if inst.jump, ok = jumps[name]; ok {
		inst.Class = Branch
		if inst.jump == throughRegister && inst.Src[0].Kind != isa.SGPR {
			inst.Err = fmt.Errorf("%s cannot be executed: its target must be in scalar registers", name)
		}
	} else if reason, ok := unsupported[name]; ok {
		inst.Err = fmt.Errorf("%s cannot be executed: %s", name, reason)
	} else {
		return inst.compileSingular(pc)
	}
	return true
}

// compileSingular handles the control instructions that are each of their own kind, and reports whether this is one.
func (inst *Inst) compileSingular(pc uint64) bool {
	switch inst.Op.Name {
	case "s_getpc_b64":
		dst, after := int(inst.Dst.Reg), pc+uint64(inst.Size)
		inst.Run = func(s *wave.State) { s.SetPair(dst, after) }
	case "s_trap":
		inst.Class, inst.Err = Trap, errors.New("the kernel trapped, as a failed assertion or abort does")
	case "s_sethalt":
		inst.Class = Nop
		if inst.Imm&1 != 0 {
			inst.Class, inst.Err = Trap, errors.New("the wave halted, and nothing can resume it")
		}
	default:
		return false
	}
	return true
}

func checkRegisters(inst *isa.Inst, layout wave.Layout) error {
	for _, o := range append(inst.Reads(), inst.Writes()...) {
		if o.Kind != isa.VGPR && o.Kind != isa.AGPR {
			continue
		}
		if layout.Index(o)+int(o.Count) > layout.Registers {
			prefix := map[isa.Kind]string{isa.VGPR: "v", isa.AGPR: "a"}[o.Kind]
			return fmt.Errorf("%s%d lies outside the %d vector registers that the kernel descriptor asks for: raise .amdhsa_next_free_vgpr",
				prefix, int(o.Reg)+int(o.Count)-1, layout.Registers)
		}
	}
	return nil
}
