package kernel

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Cost is what one execution of an instruction adds to the counters. A program has few different
// costs, so the issue loop counts executions of each and the sums are worked out when asked for.
type Cost struct {
	// Unit is the counter of the instruction's class.
	Unit                  stats.Counter
	cycles, flops, energy int64
}

var units = map[program.Class]stats.Counter{
	program.SALU: stats.SALU, program.VALU: stats.VALU, program.MFMA: stats.MFMA, program.SMEM: stats.SMEM,
	program.VMEM: stats.VMEM, program.LDS: stats.LDS, program.Branch: stats.Branch,
}

func costOf(d *device.Device, inst *program.Inst, o *Op) Cost {
	t := Cost{Unit: stats.Internal, cycles: int64(o.Timing.Cycles)}
	if unit, ok := units[inst.Class]; ok {
		t.Unit = unit
	}
	switch inst.Class {
	case program.VALU:
		perLane := alu.FLOPs(&inst.Inst)
		t.flops = int64(perLane * wave.Lanes)
		// The figure is for a slot of FMAs. Other operations move as many registers, so they cost as much for their time.
		// Packed FMAs do twice the work in it.
		t.energy = int64(1000*d.Power.VALUNJ) * t.cycles / simd.Slot * int64(min(max(perLane/2, 1), 2))
	case program.MFMA:
		shape, _ := inst.Op.Matrix()
		t.flops = int64(2 * shape.M * shape.N * shape.K * shape.Blocks)
		t.energy = int64(float64(t.flops) * matrixEnergy(d, inst))
	default:
	}
	return t
}

// matrixEnergy returns pJ for each operation of an MFMA. Formats without a figure of their own scale with their width.
func matrixEnergy(d *device.Device, inst *program.Inst) float64 {
	// BF16 multipliers are narrower. The ratio follows from the sustained clocks that AMD gives for the two.
	const fp16OverBF16 = 1.2
	shape, _ := inst.Op.Matrix()
	energy := d.Power.MFMA8PJPerFLOP
	switch shape.A {
	case "bf16":
		energy = d.Power.MFMA16PJPerFLOP
	case "f16":
		energy = d.Power.MFMA16PJPerFLOP * fp16OverBF16
	case "i8":
		energy = d.Power.Int8PJPerOp
	case "xf32":
		energy = d.Power.MFMA16PJPerFLOP * 2
	case "f32":
		energy = d.Power.MFMA16PJPerFLOP * 4
	case "f64":
		energy = d.Power.MFMA16PJPerFLOP * 8
	case "f8f6f4":
		if inst.CBSZ > 1 && inst.BLGP > 1 {
			energy = d.Power.MFMA4PJPerFLOP
		}
	}
	if shape.M == 32 {
		energy *= d.Power.MFMA32x32Factor
	}
	if shape.Sparse {
		energy /= 2
	}
	return energy
}

// Charge adds some executions to the counters.
func (t *Cost) Charge(c *stats.Counters, executions int64) {
	c[t.Unit] += executions
	c[stats.CoreEnergy] += executions * t.energy
	if t.Unit == stats.MFMA {
		c[stats.MatrixCycles] += executions * t.cycles
		c[stats.MatrixFLOPs] += executions * t.flops
	} else {
		c[stats.VALUCycles] += executions * t.cycles
		c[stats.VectorFLOPs] += executions * t.flops
	}
}

// ClearCosts zeroes the counters that Charge adds to.
func ClearCosts(c *stats.Counters) {
	clear(c[stats.VALU : stats.Internal+1])
	c[stats.CoreEnergy], c[stats.MatrixCycles], c[stats.MatrixFLOPs], c[stats.VALUCycles], c[stats.VectorFLOPs] = 0, 0, 0, 0, 0
}
