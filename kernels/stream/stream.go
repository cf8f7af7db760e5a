// Package stream is a bandwidth microbenchmark: it reads, writes or combines arrays of F32 once, 16 bytes a lane.
package stream

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Op is what the benchmark does with its arrays.
type Op string

// The operations.
const (
	// Read sums a. Each wave stores the sum of its part.
	Read Op = "read"
	// Write sets out to 3.
	Write Op = "write"
	// Copy sets out to a.
	Copy Op = "copy"
	// Triad sets out to a + 3b.
	Triad Op = "triad"
)

// Config describes the benchmark. A zero field takes its default.
type Config struct {
	// Op is Copy by default.
	Op Op
	// Bytes is the size of each array, a multiple of 16. The default is 1 GiB.
	Bytes int64
	// Passes is how often the grid sweeps the arrays, 1 by default.
	Passes int
}

const (
	factor = 3.0
	waves  = 4
	// An array is a matrix whose rows are what one lane moves at once. A wave takes eight rows a lane.
	rowElements, rowBytes = 4, 16
	waveRows              = 8 * 64
	maxBytes              = 16 << 30
	maxWorkgroups         = math.MaxInt32 / (64 * waves)
)

var arrays = map[Op]float64{Read: 1, Write: 1, Copy: 2, Triad: 3}

// New returns the benchmark's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c = Config{cmp.Or(c.Op, Copy), cmp.Or(c.Bytes, 1<<30), cmp.Or(c.Passes, 1)}
	if err := cmp.Or(
		option.Named("operation", c.Op, Read, Write, Copy, Triad),
		option.Multiple("bytes", c.Bytes, rowBytes, maxBytes),
		option.Fits(dev, arrays[c.Op]*float64(c.Bytes), "--bytes"),
		option.Range("passes", c.Passes, 1, maxWorkgroups/max(c.chunks(), 1)),
	); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "stream_" + string(c.Op), Grid: c.chunks() * c.Passes, Waves: waves}, c.kernel)
	if err != nil {
		return nil, err
	}
	l.Bytes = arrays[c.Op] * float64(c.Bytes) * float64(c.Passes)
	l.Name = fmt.Sprintf("stream %s %s", c.Op, plain.Size(c.Bytes))
	if c.Passes > 1 {
		l.Name += fmt.Sprintf(", %d passes", c.Passes)
	}
	l.Verify = func(read reference.Reader) error { return c.verify(l, read) }
	return l, nil
}

func (c Config) rows() int { return int(c.Bytes / rowBytes) }

// chunks is the number of workgroups in one pass.
func (c Config) chunks() int { return option.CeilDiv(c.rows(), waves*waveRows) }

func (c Config) kernel(k *tile.Kernel) {
	part := k.Workgroup().Mod(c.chunks()).Mul(waves).Add(k.Wave())
	window := func(g tile.Global) tile.Global { return g.Window(part.Mul(waveRows), 0, waveRows, rowElements) }
	registers := func(name string) tile.Reg {
		return k.Reg(name, tile.F32, waveRows, rowElements, tile.Layout{Lanes: 64, Run: rowElements})
	}
	load := func(name string) tile.Reg {
		r := registers(name)
		k.Load(r, window(k.Input(name, tile.F32, c.rows(), rowElements)))
		return r
	}
	var x tile.Reg
	switch c.Op {
	case Read:
		x = load("a").Flat(rowElements)
		sum := k.RowVec("sum", tile.F32, x)
		k.Reduce(sum, tile.Sum, x)
		k.StoreVec(k.Output("out", tile.F32, c.chunks()*waves, 1).At(part, 0), sum)
		return
	case Write:
		x = registers("constant")
		k.Set(x, factor)
	case Copy:
		x = load("a")
	case Triad:
		x = load("a")
		k.FMA(x, load("b"), factor, x)
	}
	k.Store(window(k.Output("out", tile.F32, c.rows(), rowElements)), x)
}

func (c Config) verify(l *launch.Launch, read reference.Reader) error {
	const waveElements = waveRows * rowElements
	out, err := reference.Outputs(l, read, "out")
	if err != nil {
		return err
	}
	return reference.Each(option.CeilDiv(c.rows(), waveRows), func(part int) error {
		first := int64(part) * waveElements
		want := c.expected(l, first, int(min(waveElements, c.Bytes/4-first)))
		if c.Op == Read {
			const sumTolerance = 1e-4
			return out[0].Check(int64(part), want[0], sumTolerance)
		}
		for i, x := range want {
			if err := out[0].Check(first+int64(i), x, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// expected returns what the wave with count elements from first on must store.
func (c Config) expected(l *launch.Launch, first int64, count int) []float64 {
	want := reference.Input(l.Args[0].Buffer, first, count)
	switch c.Op {
	case Read:
		for _, x := range want[1:] {
			want[0] += x
		}
		return want[:1]
	case Write:
		for i := range want {
			want[i] = factor
		}
	case Triad:
		for i, b := range reference.Input(l.Args[1].Buffer, first, count) {
			want[i] = float64(float32(want[i] + factor*b))
		}
	case Copy:
	}
	return want
}
