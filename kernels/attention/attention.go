// Package attention generates flash attention in BF16, forward and backward, with grouped KV heads and an
// optional causal mask. Q, K, V, O and their gradients are laid out as batch, sequence, head, dimension.
//
// # Forward
//
// A wave owns 32 queries and meets the keys in tiles of 64, with 32x32 MFMAs. K and V each have two stages in the LDS,
// and the softmax of a tile is split so that it hides under the two products. A workgroup takes 256 queries in the
// Simple and PingPong schedules, and 128 in the others. Besides O, the kernel writes lse, each row's natural
// log-sum-exp, as F32 in the order batch, head, sequence.
//
// HipKittens rescales the output only when a maximum has grown a lot. That is a branch on data, so this kernel rescales
// for every tile. gfx942 has no transposing LDS read, so there V is read two bytes at a time.
//
// # Backward
//
// The forward kernel runs first whenever values are computed, but is not timed. Three launches follow.
//
//   - attention_backward_prepare sums dO times O over each row into delta, pads lse, and clears dq_sums.
//   - attention_backward writes dk and dv, and adds to dq_sums with packed BF16 atomics.
//   - attention_backward_dq lays dq_sums out like Q, as dq.
//
// A workgroup owns a block of keys, keeps their dK and dV in registers, and visits the queries of every head in the
// group a slice at a time. Blocks are 256 keys and slices 32 queries on gfx950, and 128 and 16 on gfx942.
package attention

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Schedule says how a workgroup's waves overlap memory with arithmetic.
type Schedule string

// The schedules.
const (
	// Simple leaves the overlap to the hardware: each wave loads, multiplies and normalises in turn.
	Simple Schedule = "simple"
	// PingPong runs two groups of four waves one barrier apart, so that one computes while the other loads.
	PingPong Schedule = "pingpong"
	// Interleave runs four waves that each spread their loads between their MFMAs.
	Interleave Schedule = "interleave"
	// Specialized is Interleave with four more waves that do all copying to the LDS. It is for the forward pass.
	Specialized Schedule = "specialized"
)

// Config describes the problem and the kernel. A zero field takes its default.
type Config struct {
	// The defaults are batch 4, 16 heads, as many KV heads, 2048 tokens and heads of 128. HeadDim is 64 or 128.
	Batch, Heads, KVHeads, Seq, HeadDim int
	Causal                              bool
	// Backward generates the backward pass, which reads the O and the log-sum-exp of an untimed forward pass.
	// Its main kernel adds to dQ atomically, in the order of the MFMA's results. One launch before it sums dO times O
	// over each row, and one after it puts dQ in order. OnlyMain times the main kernel alone, and leaves dQ as it is.
	Backward, OnlyMain bool
	// Schedule defaults to PingPong forward and Interleave backward.
	Schedule Schedule
	// Order walks a grid whose rows are the query heads of every batch, and whose columns are blocks of queries;
	// backward, KV heads and blocks of keys. By default each XCD takes whole KV heads.
	Order *grid.Order
	// NoSwizzle stores the shared tiles plainly.
	NoSwizzle bool
}

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c, err := c.resolve(dev)
	if err != nil {
		return nil, err
	}
	if c.Backward {
		return buildBackward(dev, c)
	}
	return buildForward(dev, c)
}

// resolve fills in the defaults and checks the configuration.
func (c Config) resolve(dev *device.Device) (Config, error) {
	c.Batch, c.Heads, c.Seq, c.HeadDim = cmp.Or(c.Batch, 4), cmp.Or(c.Heads, 16), cmp.Or(c.Seq, 2048), cmp.Or(c.HeadDim, 128)
	c.KVHeads = cmp.Or(c.KVHeads, c.Heads)
	// Forward there are Q and O, and K and V. Backward there are also dO, dQ and its sums, dK and dV.
	tensors := 2*c.Heads + 2*c.KVHeads
	if c.Backward {
		c.Schedule, tensors = cmp.Or(c.Schedule, Interleave), 5*c.Heads+4*c.KVHeads
	}
	c.Schedule = cmp.Or(c.Schedule, PingPong)
	if c.OnlyMain && !c.Backward {
		return c, errors.New("--only-main is for the backward pass: add --backward")
	}
	if c.Backward && c.Schedule == Specialized {
		return c, fmt.Errorf("the backward pass has no %s schedule, because its waves need more than half of the registers: "+
			"the nearest that works is --schedule %s", Specialized, Interleave)
	}
	if err := cmp.Or(
		option.Range("batch", c.Batch, 1, option.MaxBatch), option.Range("heads", c.Heads, 1, option.MaxHeads),
		option.Divides(c.KVHeads, c.Heads), option.Range("seq", c.Seq, 1, option.MaxSeq), option.Among("head-dim", c.HeadDim, 64, 128),
		option.Named("schedule", c.Schedule, Simple, PingPong, Interleave, Specialized),
		option.Fits(dev, 2*float64(c.Batch)*float64(c.Seq)*float64(tensors*c.HeadDim), "--batch, --heads or --seq"),
	); err != nil {
		return c, err
	}
	rows, cols, _ := c.tiles(dev)
	rowsPerKVHead := rows / (c.Batch * c.KVHeads)
	order := grid.HeadFirst(rowsPerKVHead)
	if c.Order != nil {
		order = c.Order.WithGroup(rowsPerKVHead)
	}
	c.Order = &order
	return c, option.Launchable(c.Batch, rows*cols, 8)
}

// tiles returns the grid of a resolved configuration, and the tokens of one tile.
func (c Config) tiles(dev *device.Device) (rows, cols, tokens int) {
	heads, tokens := c.Heads, forwardWaves(c.Schedule)*queriesPerWave
	if c.Backward {
		heads, tokens = c.KVHeads, backwardShape(dev.Arch, c).keys()
	}
	return c.Batch * heads, option.CeilDiv(c.Seq, tokens), tokens
}

func (c Config) choices() map[string]string {
	return map[string]string{"schedule": string(c.Schedule), "order": c.Order.String()}
}

func (c Config) title(pass string) string {
	if c.Causal {
		pass += " causal"
	}
	return fmt.Sprintf("attention %s, batch %d, %d:%d heads of %d, seq %d, %s", pass, c.Batch, c.Heads, c.KVHeads, c.HeadDim, c.Seq, c.Schedule)
}

// group is the number of query heads that share a KV head.
func (c Config) group() int { return c.Heads / c.KVHeads }

func (c Config) scale() float64 { return 1 / math.Sqrt(float64(c.HeadDim)) }

// forwardFLOPs counts as the published benchmarks do: two products, half of each if causal.
func (c Config) forwardFLOPs() float64 {
	flops := 4 * float64(c.Batch*c.Heads) * float64(c.Seq) * float64(c.Seq) * float64(c.HeadDim)
	if c.Causal {
		return flops / 2
	}
	return flops
}

// tensor is an argument of tokens by heads.
type tensor struct {
	tile.Global
	seq, dim int
}

func (c Config) tensor(declare func(string, tile.Type, int, int) tile.Global, name string, heads int) tensor {
	return tensor{declare(name, tile.BF16, c.Batch*c.Seq, heads*c.HeadDim), c.Seq, c.HeadDim}
}

// head returns one head of one sequence.
func (t tensor) head(batch, head tile.Value) tile.Global {
	return t.Window(batch.Mul(t.seq), head.Mul(t.dim), t.seq, t.dim)
}

// swizzleFor returns the layouts that a shared tile's swizzle is to serve.
func (c Config) swizzleFor(layouts ...tile.Layout) []tile.Layout {
	if c.NoSwizzle {
		return nil
	}
	return layouts
}

// sequential runs streams one after the other, where tile.Kernel.Interleave would mix them.
func sequential(streams ...func()) {
	for _, stream := range streams {
		stream()
	}
}
