// Package rmsnorm normalises BF16 rows by their root mean square:
//
//	out = x / sqrt(mean(x²) + 1e-5) * weight
//
// It can add a residual to x first, and quantise each row of the result to FP8. One workgroup takes one row.
package rmsnorm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config gives the shape. Zero sizes default to batch 16, 2048 tokens and 4096 hidden values.
type Config struct {
	Batch, Seq, Hidden int
	// Residual adds a second input to x, and also stores that sum.
	Residual bool
	// FP8 stores each row divided by a scale that brings its largest magnitude to that of FP8, and stores the scale in F32.
	FP8 bool
	// Waves share a row. By default they are chosen for the shape.
	Waves int
}

const (
	epsilon = 1e-5
	// A lane moves a run of 16 bytes at a time, so a wave moves a stripe.
	run, stripe = 8, 8 * 64
	maxWaves    = 16
	// usualStripes keeps a wave within the registers that each of 16 may have.
	usualStripes, maxStripes = 4, 12
	maxRows                  = 1 << 20
)

var rowLayout = tile.Layout{Lanes: 1, Run: run}

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c.Batch, c.Seq, c.Hidden = cmp.Or(c.Batch, 16), cmp.Or(c.Seq, 2048), cmp.Or(c.Hidden, 4096)
	elements, stripes := float64(c.Batch)*float64(c.Seq)*float64(c.Hidden), option.CeilDiv(c.Hidden, stripe)
	bytes := 4 * elements
	if c.Residual {
		bytes += 4 * elements
	}
	if c.FP8 {
		bytes += float64(4*c.rows()) - elements
	}
	if c.Waves == 0 {
		// A few rows are done soonest by many waves.
		if c.Waves = option.CeilDiv(stripes, usualStripes); c.rows() <= dev.CUs() {
			c.Waves = max(c.Waves, min(stripes, maxWaves/2))
		}
	}
	if err := cmp.Or(
		option.Range("batch", c.Batch, 1, option.MaxBatch), option.Range("seq", c.Seq, 1, maxRows/max(c.Batch, 1)),
		option.Multiple("hidden", c.Hidden, run, maxWaves*usualStripes*stripe), option.Fits(dev, bytes, "--batch or --seq"),
		option.Range("waves", c.Waves, option.CeilDiv(stripes, maxStripes), maxWaves),
	); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "rmsnorm", Grid: c.rows(), Waves: c.Waves, NoNaNPayloads: true}, c.kernel)
	if err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes, l.Choices = 4*elements, bytes+2*float64(c.Hidden), map[string]string{"waves": fmt.Sprint(c.Waves)}
	if l.Name = fmt.Sprintf("rmsnorm, batch %d, seq %d, hidden %d", c.Batch, c.Seq, c.Hidden); c.Residual {
		l.Name += ", residual"
	}
	if c.FP8 {
		l.Name += ", fp8 output"
	}
	l.Verify = func(read reference.Reader) error { return c.verify(dev.Arch, l, read) }
	return l, nil
}

func (c Config) rows() int { return c.Batch * c.Seq }

func (c Config) kernel(k *tile.Kernel) {
	width := option.CeilDiv(c.Hidden, c.Waves*stripe) * stripe
	own := func(declare func(string, tile.Type, int, int) tile.Global, name string, t tile.Type) tile.Global {
		return declare(name, t, c.rows(), c.Hidden).Window(k.Workgroup(), 0, 1, c.Hidden).At(0, k.Wave().Mul(width))
	}
	load := func(name string, from tile.Global) tile.Reg {
		r := k.Reg(name, tile.BF16, 1, width, rowLayout)
		k.Load(r, from)
		return r
	}
	stored := tile.BF16
	if c.FP8 {
		stored = tile.FP8
	}
	x, weight, out := own(k.Input, "x", tile.BF16), k.Input("weight", tile.BF16, 1, c.Hidden), own(k.Output, "out", stored)
	var residual, sum, scales tile.Global
	if c.Residual {
		residual, sum = own(k.Input, "residual", tile.BF16), own(k.Output, "sum", tile.BF16)
	}
	if c.FP8 {
		scales = k.Output("scales", tile.F32, 1, c.rows())
	}

	values, input := k.Reg("the row", tile.F32, 1, width, rowLayout), load("x", x)
	weights := load("weight", weight.At(0, k.Wave().Mul(width)))
	if c.Residual {
		k.Add(values, input, load("residual", residual))
		k.Store(sum, values)
	} else {
		k.Convert(values, input)
	}
	// The weights are applied before the norm is known, so that one exchange finds both it and the largest result.
	factor, largest := k.RowVec("factor", tile.F32, values), k.RowVec("largest magnitude", tile.F32, values)
	k.Set(factor, 0.0)
	k.Set(largest, 1e-30)
	for col := 0; col < width; col += stripe {
		part, scratch := values.Sub(0, col, 1, stripe), k.Reg("squares", tile.F32, 1, stripe, rowLayout)
		k.Mul(scratch, part, part)
		k.Accumulate(factor, tile.Sum, scratch)
		if k.Mul(part, part, weights.Sub(0, col, 1, stripe)); c.FP8 {
			k.Map(scratch, func(out isa.Operand, in []isa.Operand) { k.Emit("v_and_b32", out, math.MaxInt32, in[0]) }, part)
			k.Accumulate(largest, tile.Maximum, scratch)
		}
	}
	shares := []share{{factor, tile.Sum, k.Add}}
	if c.FP8 {
		shares = append(shares, share{largest, tile.Maximum, k.Max})
	}
	c.combine(k, values, shares)
	k.FMA(factor, factor, 1/float64(c.Hidden), epsilon)
	k.InverseRoot(factor, factor)
	if c.FP8 {
		k.Mul(largest, largest, 1/tile.FP8Limit(k.Arch()))
		k.Mul(factor, factor, largest)
		k.If(k.Wave().Equal(0), func() { k.StoreVec(scales.At(0, k.Workgroup()), factor) })
		k.Reciprocal(factor, largest)
	}
	k.Mul(values, values, factor)
	k.Store(out, values)
}

// share is each lane's part of a reduction over the row.
type share struct {
	value     tile.Vec
	reduction tile.Reduction
	join      func(dst tile.Elements, a, b tile.Source)
}

// combine finishes reductions over the lanes, and then through the LDS over the waves.
func (c Config) combine(k *tile.Kernel, like tile.Reg, shares []share) {
	for _, s := range shares {
		k.Combine(s.value, s.reduction)
	}
	if c.Waves == 1 {
		return
	}
	exchange := k.Shared("the waves' shares", tile.F32, len(shares), c.Waves)
	for i, s := range shares {
		k.StoreVec(exchange.At(i, k.Wave()), s.value)
	}
	k.Barrier()
	for i, s := range shares {
		others := make([]tile.Vec, c.Waves)
		for wave := range others {
			others[wave] = k.RowVec("a wave's share", tile.F32, like)
			k.LoadVec(others[wave], exchange.At(i, wave))
		}
		k.Set(s.value, others[0])
		for _, other := range others[1:] {
			s.join(s.value, s.value, other)
		}
	}
}

func (c Config) verify(arch isa.Arch, l *launch.Launch, read reference.Reader) error {
	names := []string{"out", "out", "out"}
	if c.Residual {
		names[1] = "sum"
	}
	if c.FP8 {
		names[2] = "scales"
	}
	outputs, err := reference.Outputs(l, read, names...)
	if err != nil {
		return err
	}
	out, sum, scales, weight := outputs[0], outputs[1], outputs[2], reference.Buffer(l, "weight").Values(0, c.Hidden)
	return reference.Each(c.rows(), func(row int) error {
		first := int64(row) * int64(c.Hidden)
		x := l.Args[0].Buffer.Values(first, c.Hidden)
		if c.Residual {
			for i, added := range reference.Buffer(l, "residual").Values(first, c.Hidden) {
				x[i] += added
				if err := sum.Check(first+int64(i), x[i], reference.BF16Error*math.Abs(x[i])); err != nil {
					return err
				}
			}
		}
		reference.Scale(x, 1/math.Sqrt(reference.Dot(x, x)/float64(c.Hidden)+epsilon))
		for i := range x {
			x[i] *= weight[i]
		}
		if c.FP8 {
			scale := max(slices.Max(x), -slices.Min(x)) / tile.FP8Limit(arch)
			if err := scales.Check(int64(row), scale, 1e-5*scale); err != nil {
				return err
			}
			reference.Scale(x, 1/scale)
		}
		for i, want := range x {
			if err := out.Check(first+int64(i), want, out.Rounding(want)); err != nil {
				return err
			}
		}
		return nil
	})
}
