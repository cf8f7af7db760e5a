// Package layernorm fuses dropout, a residual addition and layer normalisation of BF16 rows:
//
//	sum = residual + dropout(x)
//	out = (sum - mean) / sqrt(variance + 1e-5) * weight + bias
//
// Both sum and out are stored. One wave takes one row.
//
// Dropout draws one Philox4x32-10 word for each element. Strided access gives each lane 64 contiguous bytes, as
// HipKittens does, and needs rows that are a multiple of 2048.
package layernorm

import (
	"cmp"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config gives the shape. Zero sizes default to batch 16, 4096 tokens and 2048 hidden values.
type Config struct {
	Batch, Seq, Hidden int
	// Dropout is the probability that an element of x becomes zero. With 0, no random numbers are drawn.
	Dropout float64
	// Strided gives each lane 64 contiguous bytes of a row, as HipKittens does, so that one access
	// takes 16 bytes in every 64. Hidden must then be a multiple of 2048.
	Strided bool
}

const (
	epsilon = 1e-5
	waves   = 4
	// A lane moves a run of 16 bytes at a time, so a wave moves a stripe.
	run, stripe = 8, 8 * 64
	// A section is as much of a row as is in flight at once.
	section = 4 * stripe
	// perLane is how many elements of a section one lane holds.
	perLane   = section / 64
	maxHidden = 12288
	maxRows   = 1 << 24
)

var (
	rowLayout  = tile.Layout{Lanes: 1, Run: run}
	dropoutKey = [2]uint32{0x243f6a88, 0x85a308d3}
)

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c = Config{cmp.Or(c.Batch, 16), cmp.Or(c.Seq, 4096), cmp.Or(c.Hidden, 2048), c.Dropout, c.Strided}
	granule := run
	if c.Strided {
		granule = section
	}
	elements := float64(c.Batch) * float64(c.Seq) * float64(c.Hidden)
	if !(c.Dropout >= 0 && c.Dropout < 1) {
		return nil, fmt.Errorf("--dropout %g must be from 0 to below 1", c.Dropout)
	}
	if err := cmp.Or(
		option.Range("batch", c.Batch, 1, option.MaxBatch), option.Range("seq", c.Seq, 1, maxRows/max(c.Batch, 1)),
		option.Multiple("hidden", c.Hidden, granule, maxHidden), option.Fits(dev, 8*elements, "--batch or --seq"),
	); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "layernorm", Grid: option.CeilDiv(c.rows(), waves), Waves: waves, NoNaNPayloads: true}, c.kernel)
	if err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes = 9*elements, 8*elements+4*float64(c.Hidden)
	l.Name = fmt.Sprintf("layernorm, batch %d, seq %d, hidden %d, dropout %g", c.Batch, c.Seq, c.Hidden, c.Dropout)
	l.Verify = func(read reference.Reader) error { return c.verify(l, read) }
	return l, nil
}

func (c Config) rows() int { return c.Batch * c.Seq }

// threshold is the least random word that keeps an element.
func (c Config) threshold() uint32 { return uint32(c.Dropout * (1 << 32)) }

func (c Config) kernel(k *tile.Kernel) {
	row := k.Workgroup().Mul(waves).Add(k.Wave())
	v := c.view(k)
	x, residual := v.row(k.Input, "x", row, c.rows()), v.row(k.Input, "residual", row, c.rows())
	weight, bias := v.row(k.Input, "weight", k.Int(0), 1), v.row(k.Input, "bias", k.Int(0), 1)
	sumOut, out := v.row(k.Output, "sum", row, c.rows()), v.row(k.Output, "out", row, c.rows())

	width := option.CeilDiv(c.Hidden, stripe) * stripe
	values := k.Reg("the row", tile.F32, 1, width, rowLayout)
	part := func(col int) tile.Reg { return values.Sub(0, col, 1, min(section, width-col)) }
	load := func(name string, from tile.Global, col int) tile.Reg {
		return v.load(name, from, col, min(section, width-col))
	}
	var weights, biases tile.Reg
	for col := 0; col < width; col += section {
		k.Convert(part(col), load("x", x, col))
		added := load("residual", residual, col)
		c.drop(k, part(col), row, col)
		if col+section >= width {
			weights, biases = load("weight", weight, 0), load("bias", bias, 0)
		}
		k.FMA(part(col), part(col), 1/(1-c.Dropout), added)
		v.store(sumOut, col, part(col))
	}
	c.normalise(k, values)
	for col := 0; col < width; col += section {
		if col > 0 {
			weights, biases = load("weight", weight, col), load("bias", bias, col)
		}
		k.FMA(part(col), part(col), weights, biases)
		v.store(out, col, part(col))
	}
}

// drop zeroes elements of x, which starts at a column of a row. Each four share a Philox counter: their column over 4, and the row.
func (c Config) drop(k *tile.Kernel, x tile.Reg, row tile.Value, col int) {
	if c.threshold() == 0 {
		return
	}
	_, cols := x.Shape()
	for item := 0; item < cols/64; item += 4 {
		counter := k.Lane().Mul(run / 4).Add((col + item/run*stripe + item%run) / 4)
		if c.Strided {
			counter = k.Lane().Mul(perLane / 4).Add((col + item) / 4)
		}
		var kept [4]isa.Operand
		for i, word := range emitPhilox(k, [4]isa.Operand{k.Operand(counter), k.Operand(row), isa.Bits(0), isa.Bits(0)}, dropoutKey) {
			kept[i] = k.Temp(isa.SGPR, 2)
			k.Emit("v_cmp_ge_u32", kept[i], word, c.threshold())
		}
		for i, lanes := range kept {
			k.Emit("v_cndmask_b32", x.Registers(0, item+i, 1), 0, x.Registers(0, item+i, 1), lanes)
		}
	}
}

// normalise gives a row, padded with zeros, a mean of 0 and a variance of 1.
func (c Config) normalise(k *tile.Kernel, values tile.Reg) {
	mean, scale := k.RowVec("mean", tile.F32, values), k.RowVec("scale", tile.F32, values)
	k.Reduce(mean, tile.Sum, values)
	k.Mul(mean, mean, 1/float64(c.Hidden))
	k.Subtract(values, values, mean)
	k.Mask(values, 0, func(_, col tile.Value) tile.Cond { return col.Less(c.Hidden) })
	k.Set(scale, 0.0)
	_, width := values.Shape()
	squares := k.Reg("squares", tile.F32, 1, stripe, rowLayout)
	for col := 0; col < width; col += stripe {
		k.Mul(squares, values.Sub(0, col, 1, stripe), values.Sub(0, col, 1, stripe))
		k.Accumulate(scale, tile.Sum, squares)
	}
	k.Combine(scale, tile.Sum)
	k.Mul(scale, scale, 1/float64(c.Hidden))
	k.Add(scale, scale, epsilon)
	k.InverseRoot(scale, scale)
	k.Mul(values, values, scale)
}
