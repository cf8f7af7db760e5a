package alu

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var errNotALU = errors.New("it is not an ALU instruction")

// scalarSource reads a register or a constant without a branch: a constant keeps no register bits.
type scalarSource struct {
	keep, constant uint64
	reg            uint8
	// condition is SCC, VCCZ or EXECZ if the source is one of those.
	condition uint8
}

func newScalarSource(o isa.Operand, dwords int) (scalarSource, error) {
	width := uint64(math.MaxUint64)
	if dwords < 2 {
		width = math.MaxUint32
	}
	switch o.Kind {
	case isa.None, isa.Const:
		return scalarSource{constant: o.Value & width}, nil
	case isa.SGPR:
		return scalarSource{reg: uint8(o.Reg), keep: width}, nil
	case isa.Special:
		if o.Reg == isa.SCC || o.Reg == isa.VCCZ || o.Reg == isa.EXECZ {
			return scalarSource{condition: uint8(o.Reg)}, nil
		}
		if value, ok := apertures[o.Reg]; ok {
			return scalarSource{constant: value & width}, nil
		}
		return scalarSource{}, fmt.Errorf("special source %d is not modelled", o.Reg)
	}
	return scalarSource{}, errors.New("it has a vector register where a scalar is needed")
}

var apertures = map[uint16]uint64{
	isa.SharedBase: wave.SharedAperture << 32, isa.SharedLimit: wave.SharedAperture<<32 | math.MaxUint32,
	isa.PrivateBase: wave.PrivateAperture << 32, isa.PrivateLimit: wave.PrivateAperture<<32 | math.MaxUint32,
}

func (o scalarSource) word(s *wave.State) uint32 {
	return s.SGPR[o.reg&127]&uint32(o.keep) | uint32(o.constant)
}

func (o scalarSource) pair(s *wave.State) uint64 { return s.Pair(int(o.reg))&o.keep | o.constant }

// read also handles conditions, which word and pair do not.
func (o scalarSource) read(s *wave.State) uint64 {
	switch o.condition {
	case 0:
		return o.pair(s)
	case isa.SCC:
		return bit(s.SCC)
	case isa.VCCZ:
		return bit(s.Pair(isa.VCC) == 0)
	}
	return bit(s.Exec() == 0)
}

func compileScalar(inst isa.Inst) (wave.Func, error) {
	name := inst.Op.Name
	switch {
	case name == "s_getreg_b32":
		return compileGetRegister(inst)
	case strings.HasPrefix(name, "s_setreg"):
		return compileSetRegister(inst)
	case inst.Op.Encoding == isa.SOPK:
		name = expandImmediate(&inst)
	}
	a, errA := newScalarSource(inst.Src[0], scalarWidth(name, 0))
	b, errB := newScalarSource(inst.Src[1], scalarWidth(name, 1))
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	dst := int(inst.Dst.Reg)
	if a.condition == 0 && b.condition == 0 {
		if run := fastScalar(name, dst, a, b); run != nil {
			return run, nil
		}
	}
	return generalScalar(name, inst, a, b)
}

// expandImmediate rewrites a SOPK instruction as the one that takes its immediate as a constant.
func expandImmediate(inst *isa.Inst) (name string) {
	name = strings.Replace(inst.Op.Name, "k_", "_", 1)
	value := isa.Bits(uint32(int16(inst.Imm)))
	if strings.HasSuffix(name, "u32") {
		value = isa.Bits(uint32(inst.Imm))
	}
	if strings.Contains(name, "mov") {
		inst.Src[0] = value
		return strings.Replace(name, "i32", "b32", 1)
	}
	inst.Src[1] = value
	return name
}

// scalarWidth returns the dwords of a source, which the mnemonic's last type gives.
func scalarWidth(name string, source int) int {
	if !strings.HasSuffix(name, "64") {
		return 1
	}
	verb := strings.TrimRight(strings.Split(name, "_")[1], "01")
	switch verb {
	case "bfm", "bitset":
		return 1
	case "lshl", "lshr", "ashr", "bfe", "bitcmp":
		return 2 - source
	}
	return 2
}

func generalScalar(name string, inst isa.Inst, a, b scalarSource) (wave.Func, error) {
	if run := scalarStateOp(name, inst, a, b); run != nil {
		return run, nil
	}
	op, ok := scalarOps[name]
	if !ok {
		return nil, errNotALU
	}
	dst, wide := int(inst.Dst.Reg), inst.Dst.Count > 1
	if inst.Dst.Kind == isa.None {
		return func(s *wave.State) { _, s.SCC = op(a.read(s), b.read(s), 0, s.SCC) }, nil
	}
	return func(s *wave.State) {
		var result uint64
		result, s.SCC = op(a.read(s), b.read(s), s.Pair(dst), s.SCC)
		setScalar(s, dst, result, wide)
	}, nil
}

func setScalar(s *wave.State, reg int, value uint64, wide bool) {
	if wide {
		s.SetPair(reg, value)
	} else {
		s.SGPR[reg&127] = uint32(value)
	}
}

// scalarStateOp compiles the instructions that involve EXEC, M0 or MODE, and gives nil for others.
func scalarStateOp(name string, inst isa.Inst, a, b scalarSource) wave.Func {
	dst, wide := int(inst.Dst.Reg), inst.Dst.Count > 1
	verb, _, _ := strings.Cut(strings.TrimPrefix(name, "s_"), "_")
	switch {
	case strings.HasSuffix(name, "exec_b64"):
		combine, saves := bitwise[verb], strings.Contains(name, "save")
		return func(s *wave.State) {
			old := s.Exec()
			exec := combine(a.read(s), old)
			if !saves {
				old = exec
			}
			s.SetPair(isa.EXEC, exec)
			s.SetPair(dst, old)
			s.SCC = exec != 0
		}
	case verb == "setvskip":
		return func(s *wave.State) {
			s.Mode = s.Mode&^SkipsVectors | uint32(a.read(s)>>(b.read(s)&31)&1)*SkipsVectors
		}
	case verb == "movrels":
		return func(s *wave.State) { setScalar(s, dst, s.Pair(int(a.reg)+int(s.SGPR[isa.M0])), wide) }
	case verb == "movreld":
		return func(s *wave.State) { setScalar(s, dst+int(s.SGPR[isa.M0]), a.read(s), wide) }
	case strings.HasPrefix(name, "s_set_gpr_idx_"):
		return compileIndexControl(name, a, uint32(inst.Imm)|uint32(b.constant))
	}
	return nil
}
