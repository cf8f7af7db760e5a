package alu

import (
	"fmt"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Fields of the MODE register. Those for f32 repeat two bits higher for f16 and f64.
const (
	modeRound        = 3
	modeDenormalsIn  = 1 << 4
	modeDenormalsOut = 1 << 5
	modeClampNaN     = 1 << 8
	modeIEEE         = 1 << 9
	modeSaturate     = 1 << 23
	modeIndexing     = 1 << 27
)

// IndexesVectors is the bit of MODE under which vector ALU instructions add M0 to their register numbers.
const IndexesVectors = modeIndexing

// SkipsVectors is the VSKIP bit of MODE. While it is set, whoever runs a wave must pass over its vector
// ALU, matrix, vector memory and LDS instructions, and leave the wait counters alone.
const SkipsVectors = 1 << 28

// modeField moves an f32 field of MODE to where it is for t, or gives 0 if MODE does not govern t.
func (t element) modeField(field uint32) uint32 {
	switch {
	case t.kind != floating:
		return 0
	case t.bits == 32:
		return field
	}
	return field << 2
}

func (t element) rounding(mode uint32) minifloat.Rounding {
	if t.bits != 32 {
		mode >>= 2
	}
	return minifloat.Rounding(mode & modeRound)
}

// Hardware register numbers.
const (
	hwMode        = 1
	hwStatus      = 2
	hwID          = 4
	hwMemoryBases = 15
	hwXCC         = 20
)

var hardwareRegisters = map[uint16]func(*wave.State) uint32{
	hwMode: func(s *wave.State) uint32 { return s.Mode },
	hwStatus: func(s *wave.State) uint32 {
		const valid = 1 << 16
		return uint32(bit(s.SCC) | bit(s.Exec() == 0)<<9 | bit(s.Pair(isa.VCC) == 0)<<10 | valid)
	},
	hwID:          func(s *wave.State) uint32 { return s.HardwareID },
	hwMemoryBases: func(*wave.State) uint32 { return wave.SharedAperture | wave.PrivateAperture>>16 },
	hwXCC:         func(s *wave.State) uint32 { return s.XCD },
}

func hardwareField(imm uint16) (id, offset uint16, mask uint32) {
	return imm & 63, imm >> 6 & 31, 1<<(imm>>11+1) - 1
}

func compileGetRegister(inst isa.Inst) (wave.Func, error) {
	id, offset, mask := hardwareField(inst.Imm)
	read, ok := hardwareRegisters[id]
	if !ok {
		return nil, fmt.Errorf("hardware register %d is not modelled; MODE, STATUS, HW_ID, SH_MEM_BASES and XCC_ID can be read", id)
	}
	dst := inst.Dst.Reg & 127
	return func(s *wave.State) { s.SGPR[dst] = read(s) >> offset & mask }, nil
}

func compileSetRegister(inst isa.Inst) (wave.Func, error) {
	id, offset, mask := hardwareField(inst.Imm)
	if id != hwMode {
		return nil, fmt.Errorf("hardware register %d is not modelled; only MODE can be written", id)
	}
	src, err := newScalarSource(inst.Src[0], 1)
	return func(s *wave.State) {
		s.Mode = s.Mode&^(mask<<offset) | uint32(src.read(s))&mask<<offset
	}, err
}
