package attention

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/internal/softmax"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	queriesPerWave = 32
	keysPerTile    = 64
	halfTile       = keysPerTile / 2
)

// Each lane holds parts of one query's row of every tile, so the softmax hardly crosses lanes,
// and the weights go into the second product as the first one left them.
var (
	byQuery      = tile.Accumulator(32).T()
	rowOperand   = tile.Operands(tile.BF16, 32)
	valueOperand = byQuery.T()
)

// forwardWaves returns how many of a workgroup's waves compute.
func forwardWaves(s Schedule) int {
	if s == Interleave || s == Specialized {
		return 4
	}
	return 8
}

func buildForward(dev *device.Device, c Config) (*launch.Launch, error) {
	rows, cols, tokens := c.tiles(dev)
	spec := tile.Spec{Name: "attention_forward", Grid: rows * cols, Waves: 8, NoNaNPayloads: true}
	if c.Schedule == Interleave {
		spec.Waves = 4
	}
	l, err := tile.Build(dev, spec, func(k *tile.Kernel) { newForward(k, c, rows, cols, tokens).run() })
	if err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes = c.forwardFLOPs(), 4*float64(c.elements(c.Heads)+c.elements(c.KVHeads))
	l.Name, l.Footprint, l.Choices = c.title("forward"), c.footprint(dev), c.choices()
	l.Verify = func(read reference.Reader) error { return newProblem(c, l).verifyForward(l, read) }
	return l, nil
}

// forward holds the tiles of the forward pass. Its methods are the steps that the schedules arrange.
type forward struct {
	Config
	k                         *tile.Kernel
	queries, outputs, logSums tile.Global
	keys, values              ring
	firstQuery, pairs         tile.Value
	query, key, value, out    tile.Reg
	scores, weights           tile.Reg
	softmax                   *softmax.Online
}

// ring is the two stages through which the tiles of K, or of V, pass.
type ring struct {
	k      *tile.Kernel
	source tile.Global
	dim    int
	stages [2]tile.Shared
}

func (r ring) fetch(stage int, index tile.Int) {
	r.k.Fetch(r.stages[stage], r.source.Window(r.k.Int(index).Mul(keysPerTile), 0, keysPerTile, r.dim))
}

func (r ring) commit(stage int) { r.k.Commit(r.stages[stage]) }

func newForward(k *tile.Kernel, c Config, rows, cols, tokens int) *forward {
	q, keys, values := c.tensor(k.Input, "q", c.Heads), c.tensor(k.Input, "k", c.KVHeads), c.tensor(k.Input, "v", c.KVHeads)
	o, logSums := c.tensor(k.Output, "o", c.Heads), k.Output("lse", tile.F32, rows, c.Seq)
	row, block := k.Place(*c.Order, rows, cols)
	batch, head := row.Div(c.Heads), row.Mod(c.Heads)

	f := &forward{Config: c, k: k, queries: q.head(batch, head), outputs: o.head(batch, head), logSums: logSums.Window(row, 0, 1, c.Seq)}
	// The loop takes the key tiles in pairs. A tile past the last key costs no traffic and is masked.
	needed := k.Int(c.Seq)
	f.firstQuery, f.pairs = block.Mul(tokens), k.Int(option.CeilDiv(c.Seq, 2*keysPerTile))
	if c.Causal {
		needed, f.pairs = needed.Min(block.Add(1).Mul(tokens)), f.pairs.Min(block.Add(1).Mul(tokens/(2*keysPerTile)))
	}
	newRing := func(name string, t tensor, readAs tile.Layout) ring {
		r := ring{k: k, source: t.head(batch, head.Div(c.group())).Window(0, 0, needed, c.HeadDim), dim: c.HeadDim}
		for stage := range r.stages {
			r.stages[stage] = k.Shared(name, tile.BF16, keysPerTile, c.HeadDim, c.swizzleFor(readAs)...)
		}
		return r
	}
	f.keys, f.values = newRing("K", keys, rowOperand), newRing("V", values, valueOperand)
	f.query = k.Reg("Q", tile.BF16, queriesPerWave, c.HeadDim, rowOperand)
	f.key = k.Reg("K", tile.BF16, keysPerTile, c.HeadDim, rowOperand)
	f.value = k.Reg("V", tile.BF16, keysPerTile, c.HeadDim, valueOperand)
	f.out = k.Reg("O", tile.F32, queriesPerWave, c.HeadDim, byQuery)
	f.scores = k.Reg("scores", tile.F32, queriesPerWave, keysPerTile, byQuery)
	f.weights = k.Reg("weights", tile.BF16, queriesPerWave, keysPerTile, byQuery)
	if c.Schedule == Interleave && !k.DirectLoads() {
		// With only four waves to share them, the copies in flight take too many VGPRs.
		f.query, f.key = f.query.In(isa.AGPR), f.key.In(isa.AGPR)
	}
	return f
}

// begin loads the wave's queries and starts their softmax.
func (f *forward) begin(wave tile.Value) {
	f.firstQuery = f.firstQuery.Add(wave.Mul(queriesPerWave))
	f.k.Load(f.query, f.queries.Window(f.firstQuery, 0, queriesPerWave, f.HeadDim))
	f.k.Zero(f.out)
	f.softmax = softmax.New(f.k, f.scores, f.HeadDim)
}

func (f *forward) readKeys(stage int) {
	for row := 0; row < keysPerTile; row += halfTile {
		f.k.Load(f.key.Sub(row, 0, halfTile, f.HeadDim), f.keys.stages[stage].At(row, 0))
	}
}

// score returns the step that multiplies the queries by half of the keys.
func (f *forward) score(half int) func() {
	return func() {
		f.k.MatMul(f.scores.Sub(0, half*halfTile, queriesPerWave, halfTile), f.query, f.key.Sub(half*halfTile, 0, halfTile, f.HeadDim).T())
	}
}

func (f *forward) readValues(stage int) { f.k.Load(f.value, f.values.stages[stage]) }
func (f *forward) attend()              { f.k.MMA(f.out, f.weights, f.value) }
func (f *forward) decay()               { f.k.Mul(f.out, f.out, f.softmax.Rescale) }

// mask hides the keys of a tile that lie after the query, or past the end. Most tiles branch around it.
func (f *forward) mask(index tile.Int) {
	first := f.k.Int(index).Mul(keysPerTile)
	end := func(row tile.Value) tile.Value {
		if f.Causal {
			return f.firstQuery.Add(row).Add(1)
		}
		return f.k.Int(f.Seq)
	}
	f.k.If(end(f.k.Int(0)).Less(first.Add(keysPerTile)), func() {
		f.k.Mask(f.scores, math.Inf(-1), func(row, col tile.Value) tile.Cond { return first.Add(col).Less(end(row)) })
	})
}

// startSoftmax finds the new maximum and exponentiates the first half of the tile. That much vector work
// overlaps the MFMAs of one product, and it frees the registers for the first half of the next tile's scores.
func (f *forward) startSoftmax() {
	f.softmax.UpdateMax(f.scores)
	f.exponentiate(0)
}

func (f *forward) finishSoftmax() { f.exponentiate(halfTile) }

// exponentiate works through half a tile in pieces, which spreads the slow exponentials among the quick operations.
func (f *forward) exponentiate(first int) {
	const piece = 8
	for col := first; col < first+halfTile; col += piece {
		f.softmax.Exponentiate(f.weights.Sub(0, col, queriesPerWave, piece), f.scores.Sub(0, col, queriesPerWave, piece))
	}
}

// end normalises and stores the output, and the natural logarithm of each row's sum for the backward pass.
func (f *forward) end() {
	k, sum, inverse := f.k, f.softmax.Sum, f.k.RowVec("inverse row sum", tile.F32, f.out)
	k.Combine(sum, tile.Sum)
	k.Reciprocal(inverse, sum)
	k.Log2(sum, sum)
	rounded := k.Reg("rounded O", tile.BF16, queriesPerWave, f.HeadDim, byQuery)
	k.Mul(rounded, f.out, inverse)
	k.Store(f.outputs.Window(f.firstQuery, 0, queriesPerWave, f.HeadDim), k.JoinRuns(rounded))
	k.Add(sum, sum, f.softmax.Max)
	k.Mul(sum, sum, math.Ln2)
	k.StoreVec(f.logSums.At(0, f.firstQuery), sum)
}
