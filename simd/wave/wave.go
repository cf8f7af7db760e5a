// Package wave holds the architectural state of a wave, which every executor shares.
package wave

import "github.com/cdnasim/cdnasim/isa"

// Lanes is the number of threads in a wave.
const Lanes = 64

// Flat addresses whose upper half equals one of these reach LDS or scratch instead of device memory.
const (
	SharedAperture  = 0x0001_0000
	PrivateAperture = 0x0002_0000
)

// Vec is one vector register.
type Vec = [Lanes]uint32

// State is what a wave's instructions can read and write.
type State struct {
	// SCC comes first, where the assembly of package alu expects it.
	SCC bool
	// Mode is the MODE hardware register.
	Mode uint32
	// VGPR holds the VGPRs and, from Layout.AccumOffset on, the AGPRs.
	VGPR []Vec
	// SGPR is in hardware numbering, so it includes VCC, M0 and EXEC.
	SGPR [128]uint32
	// LDS is the workgroup's allocation, shared between its waves.
	LDS []byte
	// Scratch holds the lanes' private memory, lane after lane.
	Scratch []byte
	// HardwareID and XCD are what s_getreg_b32 reads from HW_ID and XCC_ID.
	HardwareID, XCD uint32
	// Cycle and Ticks (100 MHz) are set before an instruction that reads a clock.
	Cycle, Ticks uint64
	// Temp is working space for the running instruction. Waves on one host thread may share it.
	Temp *Temp
}

// Temp is working space that spares instructions from allocating or clearing their own.
type Temp struct {
	Vec [20]Vec
	// Floats is large enough for the unpacked A, B and D of any MFMA.
	Floats [12288]float32
}

// Func executes one compiled instruction. It does not depend on, or change, the program counter.
type Func func(*State)

// Layout is what compiling an instruction needs to know about its kernel.
type Layout struct {
	Arch isa.Arch
	// AccumOffset is the index of a0 in State.VGPR, and Registers is that slice's length.
	AccumOffset, Registers int
}

// Index returns the place of a VGPR or AGPR operand in State.VGPR.
func (l Layout) Index(o isa.Operand) int {
	if o.Kind == isa.AGPR {
		return l.AccumOffset + int(o.Reg)
	}
	return int(o.Reg)
}

// Pair reads the 64-bit value in two scalar registers.
func (s *State) Pair(reg int) uint64 {
	return uint64(s.SGPR[reg&127]) | uint64(s.SGPR[(reg+1)&127])<<32
}

// SetPair writes a 64-bit value to two scalar registers.
func (s *State) SetPair(reg int, value uint64) {
	if reg &= 127; reg == 127 {
		s.SGPR[127], s.SGPR[0] = uint32(value), uint32(value>>32)
		return
	}
	// The compiler makes one store of these. After two, the host would stall when it next loads EXEC whole.
	pair := (*[2]uint32)(s.SGPR[reg:])
	pair[0], pair[1] = uint32(value), uint32(value>>32)
}

// Exec returns the mask of active lanes.
func (s *State) Exec() uint64 { return s.Pair(isa.EXEC) }
