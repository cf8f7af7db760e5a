// Package mfma is a microbenchmark of the matrix units: a loop of MFMAs on registers, with no memory traffic.
package mfma

import (
	"cmp"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config describes the loop. A zero field takes its default.
type Config struct {
	// Type is bf16 (the default), fp16, fp8, int8, fp32, fp64, xf32 (gfx942), mxfp8 or mxfp4 (gfx950).
	Type string
	// Shape is the instruction's, such as "32x32x16". The default is the deepest 16x16 one.
	Shape string
	// ILP is the number of independent accumulators of a wave, 4 by default.
	ILP int
	// WavesPerSIMD is 1 by default. Each workgroup reserves enough LDS to keep more from fitting.
	WavesPerSIMD int
	// MFMAs is how many each wave runs, rounded up to whole trips of the loop. By default a SIMD runs 16384.
	MFMAs int
	// Unroll is how many MFMAs each accumulator gets in a trip of the loop. By default a trip has about 128 in all.
	Unroll int
	// Workgroups have four waves, one for each SIMD. By default they fill the GPU once.
	Workgroups int
}

const (
	lanes        = 64
	mfmasPerSIMD = 1 << 14
	// mfmasPerTrip makes the loop's own instructions negligible.
	mfmasPerTrip, mostPerTrip = 128, 1024
)

// loop is a checked Config.
type loop struct {
	Config
	instruction
	trips int
}

// New returns the benchmark's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	p, err := newLoop(dev, c)
	if err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "mfma", Grid: p.Workgroups, Waves: device.SIMDs}, p.kernel)
	if err != nil {
		return nil, err
	}
	l.LDS = dev.LDS.Bytes / p.WavesPerSIMD / dev.LDS.GranuleBytes * dev.LDS.GranuleBytes
	l.FLOPs = 2 * float64(p.M*p.N*p.K) * float64(p.count()) * float64(p.waves())
	l.Name = fmt.Sprintf("mfma %s %dx%dx%d, ILP %d, %s a SIMD", p.Type, p.M, p.N, p.K, p.ILP, plain.Plural(p.WavesPerSIMD, "wave"))
	p.bindOperands(l)
	l.Verify = func(read reference.Reader) error { return p.verify(l, read) }
	return l, nil
}

func newLoop(dev *device.Device, c Config) (p loop, err error) {
	c.Type, c.ILP, c.WavesPerSIMD = cmp.Or(c.Type, "bf16"), cmp.Or(c.ILP, 4), cmp.Or(c.WavesPerSIMD, 1)
	c.MFMAs, c.Workgroups = cmp.Or(c.MFMAs, mfmasPerSIMD/c.WavesPerSIMD), cmp.Or(c.Workgroups, dev.CUs()*c.WavesPerSIMD)
	if p.instruction, err = choose(dev, c.Type, c.Shape); err != nil {
		return p, err
	}
	if err := cmp.Or(
		option.Range("waves-per-simd", c.WavesPerSIMD, 1, dev.CU.WaveSlots),
		option.Range("mfmas", c.MFMAs, 1, 1<<22),
		option.Range("workgroups", c.Workgroups, 1, 1<<16),
	); err != nil {
		return p, err
	}
	// Beside the accumulators live both operands, two scales, and the thread's index and address.
	registers := min(dev.CU.VectorRegisters/c.WavesPerSIMD&^7, 256) - 2*p.operandDwords() - 4
	if err := option.Range("ilp", c.ILP, 1, max(registers/p.resultDwords(), 1)); err != nil {
		return p, err
	}
	c.Unroll = cmp.Or(c.Unroll, option.CeilDiv(min(mfmasPerTrip, c.MFMAs), c.ILP))
	if err := option.Range("unroll", c.Unroll, 1, mostPerTrip/c.ILP); err != nil {
		return p, err
	}
	p.Config, p.trips = c, option.CeilDiv(c.MFMAs, c.Unroll*c.ILP)
	return p, nil
}

func (p loop) count() int { return p.trips * p.Unroll * p.ILP }
func (p loop) waves() int { return p.Workgroups * device.SIMDs }

// perLane returns a tile in which each lane holds a row of raw dwords.
func perLane(k *tile.Kernel, name string, dwords int) tile.Reg {
	return k.Reg(name, tile.I32, lanes, dwords, tile.Layout{Lanes: lanes, Run: min(dwords, 4)})
}

func (p loop) kernel(k *tile.Kernel) {
	load := func(name string, dwords int) isa.Operand {
		r := perLane(k, name, dwords)
		k.Load(r, k.Input(name, tile.I32, lanes, dwords))
		return r.Registers(0, 0, dwords)
	}
	inst := isa.Inst{Src: [3]isa.Operand{load("a", p.operandDwords()), load("b", p.operandDwords())}, CBSZ: p.selector, BLGP: p.selector}
	if p.Scaled {
		inst.Scale = [2]isa.Operand{load("a_scales", 1), load("b_scales", 1)}
	}
	out := k.Output("d", tile.I32, p.waves()*lanes, p.resultDwords())
	sums := make([]tile.Reg, p.ILP)
	for i := range sums {
		sums[i] = perLane(k, "accumulator", p.resultDwords())
	}
	k.Zero(sums...)
	k.WaitGlobal(0)
	k.Loop(p.trips, func(tile.Value) {
		for i := range p.Unroll * p.ILP {
			inst.Dst = sums[i%p.ILP].Registers(0, 0, p.resultDwords())
			inst.Src[2] = inst.Dst
			k.EmitInst(p.mnemonic, inst)
		}
	})
	add, width := p.addition()
	for _, other := range sums[1:] {
		for i := 0; i < p.resultDwords(); i += width {
			k.Emit(add, sums[0].Registers(0, i, width), sums[0].Registers(0, i, width), other.Registers(0, i, width))
		}
	}
	k.Store(out.Window(k.Workgroup().Mul(device.SIMDs).Add(k.Wave()).Mul(lanes), 0, lanes, p.resultDwords()), sums[0])
}
