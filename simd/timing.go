package simd

import (
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
)

// Timing is how a vector or matrix instruction uses the pipes.
type Timing struct {
	// Cycles is the time that it holds its unit.
	Cycles uint16
	// closed is how long an MFMA keeps out plain and packed F32 instructions.
	closed [2]uint16
	// slack lets a half-slot instruction use the half that another wave's left free.
	slack  uint8
	packed uint8
}

// simple holds the opcodes that may need only half a slot.
var simple = map[string]bool{
	"v_add_f32": true, "v_sub_f32": true, "v_subrev_f32": true, "v_mul_f32": true, "v_fma_f32": true, "v_fmac_f32": true,
	"v_mov_b32": true, "v_add_u32": true, "v_sub_u32": true, "v_subrev_u32": true,
	"v_and_b32": true, "v_or_b32": true, "v_xor_b32": true, "v_lshrrev_b32": true,
}

// VectorTiming returns the timing of a vector ALU instruction.
func VectorTiming(d *device.Device, inst *isa.Inst) Timing {
	name := inst.Op.Name
	t := Timing{Cycles: Slot}
	switch {
	case simple[name] && inst.Form != isa.FormDPP && inst.Form != isa.FormSDWA && !readsScalar(inst):
		t.Cycles = uint16(d.Issue.SimpleCycles)
		t.slack = uint8(Slot - t.Cycles)
	case inst.Op.Transcendental() && strings.HasSuffix(name, "_f64"), name == "v_trig_preop_f64":
		t.Cycles = 4 * Slot
	case inst.Op.Transcendental():
		t.Cycles = uint16(d.Issue.TranscendentalCycles)
	case strings.Contains(name, "pk32_"), strings.Contains(name, "2xpk16_"):
		// No timing is published; these convert sixteen times as many values as the two-value forms.
		t.Cycles = 16 * Slot
	case strings.Contains(name, "_swap_"), narrowsSlowly(name):
		t.Cycles = 2 * Slot
	case strings.HasPrefix(name, "v_pk_") && strings.HasSuffix(name, "_f32"):
		t.packed = 1
	}
	return t
}

func readsScalar(inst *isa.Inst) bool {
	return inst.Src[0].Kind == isa.SGPR || inst.Src[1].Kind == isa.SGPR || inst.Src[2].Kind == isa.SGPR
}

// narrowsSlowly reports whether an opcode converts to FP8, or rounds stochastically.
func narrowsSlowly(name string) bool {
	return strings.HasPrefix(name, "v_cvt_") && (strings.Contains(name, "fp8_") || strings.Contains(name, "bf8_") || strings.Contains(name, "_sr_"))
}

// MatrixTiming returns the timing of an MFMA.
func MatrixTiming(d *device.Device, inst *isa.Inst) Timing {
	shape, _ := inst.Op.Matrix()
	cycles, closed := inst.MatrixCycles(), d.Issue.MFMAClosedCycles
	switch {
	case shape.A == "f32" || shape.A == "f64":
		closed = cycles + d.Issue.WideMFMAExtraCycles
	case shape.Sparse:
		closed = max(closed, 2*Slot)
	}
	packed := max(closed, cycles+d.Issue.PackedAfterMFMACycles)
	return Timing{Cycles: uint16(cycles), closed: [2]uint16{uint16(NextSlot(int64(closed))), uint16(NextSlot(int64(packed)))}}
}
