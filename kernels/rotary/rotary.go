// Package rotary applies rotary position embeddings to a BF16 tensor of batch, head, sequence and dimension.
// Element i of a head's first half and element i of its second half rotate together by the angle of their position.
//
// Tables of cosines and sines are inputs. A workgroup is one wave and takes 32 positions. Strided access uses the
// layout of an MFMA's operand, as HipKittens does.
package rotary

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config gives the tensor's shape. Zero fields default to batch 16, 16 heads, 2048 positions and 128 dimensions.
type Config struct {
	Batch, Heads, Seq, HeadDim int
	// Strided gives each position to two lanes, as HipKittens does, so that one access takes 32 bytes of every row.
	Strided bool
}

// positions is how many one wave, and so one workgroup, rotates.
const positions = 32

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c = Config{cmp.Or(c.Batch, 16), cmp.Or(c.Heads, 16), cmp.Or(c.Seq, 2048), cmp.Or(c.HeadDim, 128), c.Strided}
	elements := float64(c.Batch) * float64(c.Heads) * float64(c.Seq) * float64(c.HeadDim)
	if err := cmp.Or(
		option.Range("batch", c.Batch, 1, option.MaxBatch), option.Range("heads", c.Heads, 1, option.MaxHeads),
		option.Range("seq", c.Seq, 1, option.MaxSeq), option.Multiple("head-dim", c.HeadDim, 32, 256),
		option.Fits(dev, 4*elements, "--batch, --heads or --seq"),
	); err != nil {
		return nil, err
	}
	workgroups := c.Batch * c.Heads * option.CeilDiv(c.Seq, positions)
	if err := option.Launchable(c.Batch, workgroups, 1); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "rotary", Grid: workgroups, Waves: 1, NoNaNPayloads: true}, c.kernel)
	if err != nil {
		return nil, err
	}
	l.Args[1].Buffer, l.Args[2].Buffer = c.table(math.Cos), c.table(math.Sin)
	l.FLOPs, l.Bytes = 3*elements, 4*elements+2*float64(c.Seq*c.HeadDim)
	l.Name = fmt.Sprintf("rotary, batch %d, %d heads of %d, seq %d", c.Batch, c.Heads, c.HeadDim, c.Seq)
	l.Verify = func(read reference.Reader) error { return c.verify(l, read) }
	return l, nil
}

func (c Config) kernel(k *tile.Kernel) {
	heads, half := c.Batch*c.Heads, c.HeadDim/2
	head, first := k.Workgroup().Mod(heads), k.Workgroup().Div(heads).Mul(positions)
	window := func(g tile.Global) tile.Global {
		return g.Window(head.Mul(c.Seq), 0, c.Seq, c.HeadDim).Window(first, 0, positions, c.HeadDim)
	}
	x := window(k.Input("x", tile.BF16, heads*c.Seq, c.HeadDim))
	cosines := k.Input("cos", tile.BF16, c.Seq, half).Window(first, 0, positions, half)
	sines := k.Input("sin", tile.BF16, c.Seq, half).Window(first, 0, positions, half)
	out := window(k.Output("out", tile.BF16, heads*c.Seq, c.HeadDim))

	// As many lanes share a row as can take 16 bytes of a half each, up to a cache line.
	layout := tile.Layout{Lanes: 64 / min(half&-half/8, 8), Run: 8}
	if c.Strided {
		layout = tile.Operands(tile.BF16, positions)
	}
	load := func(name string, from tile.Global) tile.Reg {
		r := k.Reg(name, tile.BF16, positions, half, layout)
		k.Load(r, from)
		return r
	}
	cos, sin, low, high := load("cos", cosines), load("sin", sines), load("low half", x), load("high half", x.At(0, half))
	for row := 0; row < positions; row += layout.Lanes {
		for col, step := 0, 64/layout.Lanes*layout.Run; col < half; col += step {
			widen := func(r tile.Reg) tile.Reg {
				wide := k.Reg("f32 values", tile.F32, layout.Lanes, step, layout)
				k.Convert(wide, r.Sub(row, col, layout.Lanes, step))
				return wide
			}
			rotate(k, out.At(row, col), half, widen(low), widen(high), widen(cos), widen(sin))
		}
	}
}

// rotate stores x cos - y sin, and half a row further on, y cos + x sin.
func rotate(k *tile.Kernel, out tile.Global, half int, x, y, cos, sin tile.Reg) {
	rows, cols := x.Shape()
	result := k.Reg("result", tile.F32, rows, cols, x.Layout())
	k.Mul(result, y, sin)
	k.FMS(result, x, cos, result)
	k.Store(out, result)
	k.Mul(result, x, sin)
	k.FMA(result, y, cos, result)
	k.Store(out.At(0, half), result)
}

// table returns a lazy matrix of a function of each position's angles, with the usual base of 10000.
func (c Config) table(f func(float64) float64) *launch.Buffer {
	half := int64(c.HeadDim / 2)
	generate := func(dst []byte, offset int64) {
		for len(dst) > 0 {
			i := offset / 2
			angle := float64(i/half) * math.Pow(10000, -float64(i%half)/float64(half))
			n := copy(dst, binary.LittleEndian.AppendUint16(nil, minifloat.ToBF16(float32(f(angle))))[offset%2:])
			dst, offset = dst[n:], offset+int64(n)
		}
	}
	return &launch.Buffer{Type: launch.BF16, Count: int64(c.Seq) * half, Fill: launch.Generated, Generate: generate}
}

func (c Config) verify(l *launch.Launch, read reference.Reader) error {
	out, err := reference.Outputs(l, read, "out")
	if err != nil {
		return err
	}
	half := c.HeadDim / 2
	cos, sin := reference.Input(l.Args[1].Buffer, 0, c.Seq*half), reference.Input(l.Args[2].Buffer, 0, c.Seq*half)
	return reference.Each(c.Batch*c.Heads*c.Seq, func(row int) error {
		first, angles := int64(row)*int64(c.HeadDim), row%c.Seq*half
		x := reference.Input(l.Args[0].Buffer, first, c.HeadDim)
		for i := range c.HeadDim {
			other := x[(i+half)%c.HeadDim]
			if i < half {
				other = -other
			}
			want := x[i]*cos[angles+i%half] + other*sin[angles+i%half]
			if err := out[0].Check(first+int64(i), want, reference.BF16Error*math.Abs(want)); err != nil {
				return err
			}
		}
		return nil
	})
}
