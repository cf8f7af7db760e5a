package attention

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// edge is M and N of the backward pass's MFMA shape.
const edge = 16

// Each lane holds parts of one key's column of the scores, so P and dS are operands for dV and dK as they are.
var (
	byKey      = tile.Accumulator(edge)
	narrowRows = tile.Operands(tile.BF16, edge)
)

// shape divides the backward pass. A workgroup owns a block of keys and walks over the queries a slice at a time.
type shape struct {
	waves, keysPerWave int
	// slice is the depth of one MFMA, and slices the even number of them that covers the sequence.
	slice, slices int
	// For dQ the waves form groups, which take dQCols columns each. The waves of a group share out the keys.
	groups, dQCols int
}

func backwardShape(arch isa.Arch, c Config) shape {
	// K stays in the LDS, which decides the size of the block.
	keys, s := 256, shape{waves: 4, slice: 32}
	if arch == isa.GFX942 {
		keys, s.slice = 128, 16
	}
	if c.Schedule == PingPong {
		s.waves = 8
	}
	s.keysPerWave, s.slices, s.groups = keys/s.waves, 2*option.CeilDiv(c.Seq, 2*s.slice), min(s.waves, c.HeadDim/edge)
	s.dQCols = c.HeadDim / s.groups
	return s
}

func (s shape) keys() int { return s.waves * s.keysPerWave }

func buildBackward(dev *device.Device, c Config) (*launch.Launch, error) {
	s := backwardShape(dev.Arch, c)
	rows, cols, _ := c.tiles(dev)
	l, err := tile.Build(dev, tile.Spec{Name: "attention_backward", Grid: rows * cols, Waves: s.waves, NoNaNPayloads: true}, func(k *tile.Kernel) {
		newBackward(k, c, s, rows, cols).run()
	})
	if err != nil {
		return nil, err
	}
	if err := joinBackward(dev, c, s, l); err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes = 2.5*c.forwardFLOPs(), float64(8*c.elements(c.Heads)+8*c.elements(c.KVHeads))
	if l.Name, l.Footprint, l.Choices = c.title("backward"), c.footprint(dev), c.choices(); c.OnlyMain {
		l.Name, l.Bytes = l.Name+", main kernel", l.Bytes-float64(2*c.elements(c.Heads))
	}
	l.Verify = func(read reference.Reader) error { return newProblem(c, l).verifyBackward(l, read, s) }
	return l, nil
}

// backward holds the tiles of the backward pass.
type backward struct {
	Config
	shape
	k *tile.Kernel

	queries, gradients                   tensor
	logSums, deltas, dQs                 tile.Global
	keyRows, valueRows, dKRows, dVRows   tile.Global
	batch, kvHead, firstKey, first, last tile.Value

	sharedK                     tile.Shared
	sharedQ, sharedDO, sharedDS [2]tile.Shared

	value, dK, dV, dQ, scores, dP, weights, dS tile.Reg
	logSum, delta                              tile.Vec
}

func newBackward(k *tile.Kernel, c Config, s shape, rows, cols int) *backward {
	b := &backward{Config: c, shape: s, k: k, queries: c.tensor(k.Input, "q", c.Heads)}
	keys, values := c.tensor(k.Input, "k", c.KVHeads), c.tensor(k.Input, "v", c.KVHeads)
	b.gradients = c.tensor(k.Input, "do", c.Heads)
	allSlices := c.Batch * c.Heads * s.slices
	b.logSums, b.deltas = k.Input("padded_lse", tile.F32, allSlices, s.slice), k.Input("delta", tile.F32, allSlices, s.slice)
	b.dQs = k.Output("dq_sums", tile.BF16, allSlices, s.slice*c.HeadDim)
	dK, dV := c.tensor(k.Output, "dk", c.KVHeads), c.tensor(k.Output, "dv", c.KVHeads)

	row, block := k.Place(*c.Order, rows, cols)
	b.batch, b.kvHead, b.firstKey = row.Div(c.KVHeads), row.Mod(c.KVHeads), block.Mul(s.keys()).Add(k.Wave().Mul(s.keysPerWave))
	// An iteration is one slice of one query head. Causal blocks skip the slices before their first key.
	b.first, b.last = k.Int(0), k.Int(s.slices*c.group()-1)
	if c.Causal {
		b.first = block.Mul(s.keys() / s.slice * c.group())
	}
	own := func(t tensor) tile.Global {
		return t.head(b.batch, b.kvHead).Window(b.firstKey, 0, s.keysPerWave, c.HeadDim)
	}
	b.keyRows = keys.head(b.batch, b.kvHead).Window(block.Mul(s.keys()), 0, s.keys(), c.HeadDim)
	b.valueRows, b.dKRows, b.dVRows = own(values), own(dK), own(dV)
	b.declareTiles()
	return b
}

func (b *backward) declareTiles() {
	k, bothWays := b.k, b.swizzleFor(narrowRows, byKey)
	for stage := range 2 {
		b.sharedQ[stage] = k.Shared("Q", tile.BF16, b.slice, b.HeadDim, bothWays...)
		b.sharedDO[stage] = k.Shared("dO", tile.BF16, b.slice, b.HeadDim, bothWays...)
		b.sharedDS[stage] = k.Exchange("dS", tile.BF16, b.keys(), b.slice, byKey.T(), b.swizzleFor(byKey)...)
	}
	b.sharedK = k.Shared("K", tile.BF16, b.keys(), b.HeadDim, bothWays...)

	// One wave a SIMD has more registers than VGPRs alone can name.
	sums := isa.VGPR
	if b.waves == device.SIMDs {
		sums = isa.AGPR
	}
	b.value = k.Reg("V", tile.BF16, b.keysPerWave, b.HeadDim, narrowRows)
	b.dK = k.Reg("dK", tile.F32, b.keysPerWave, b.HeadDim, byKey.T()).In(sums)
	b.dV = k.Reg("dV", tile.F32, b.keysPerWave, b.HeadDim, byKey.T()).In(sums)
	b.dQ = k.Reg("dQ", tile.F32, b.slice, b.dQCols, byKey.T())
	b.scores, b.dP = k.Reg("scores", tile.F32, b.slice, b.keysPerWave, byKey), k.Reg("dP", tile.F32, b.slice, b.keysPerWave, byKey)
	b.weights, b.dS = k.Reg("P", tile.BF16, b.slice, b.keysPerWave, byKey), k.Reg("dS", tile.BF16, b.slice, b.keysPerWave, byKey)
	b.logSum, b.delta = k.RowVec("log-sum-exp", tile.F32, b.scores), k.RowVec("delta", tile.F32, b.scores)
}

func (b *backward) headOf(iteration tile.Value) tile.Value {
	return b.kvHead.Mul(b.group()).Add(iteration.Mod(b.group()))
}

func (b *backward) firstQuery(iteration tile.Value) tile.Value {
	return iteration.Div(b.group()).Mul(b.slice)
}

// sliceRow returns an iteration's row in the statistics and in dQ.
func (b *backward) sliceRow(iteration tile.Value) tile.Value {
	return b.batch.Mul(b.Heads).Add(b.headOf(iteration)).Mul(b.slices).Add(iteration.Div(b.group())).Within(0, b.Batch*b.Heads*b.slices-1)
}

// fetch starts copying an iteration's Q and dO. Rows past the end are zeros, which add nothing to any gradient.
func (b *backward) fetch(stage int, iteration tile.Value) {
	rows := func(t tensor) tile.Global {
		return t.head(b.batch, b.headOf(iteration)).Window(b.firstQuery(iteration), 0, b.slice, b.HeadDim)
	}
	b.k.Fetch(b.sharedQ[stage], rows(b.queries))
	b.k.Fetch(b.sharedDO[stage], rows(b.gradients))
}

func (b *backward) commit(stage int) {
	b.k.Commit(b.sharedQ[stage])
	b.k.Commit(b.sharedDO[stage])
}

func (b *backward) loadStatistic(dst tile.Vec, from tile.Global, iteration tile.Value) {
	b.k.LoadVec(dst, from.Window(b.sliceRow(iteration.Min(b.last)), 0, 1, b.slice))
}

// mask hides the keys that lie after their query. Most slices branch around it.
func (b *backward) mask(iteration tile.Value) {
	if !b.Causal {
		return
	}
	first := b.firstQuery(iteration)
	b.k.If(first.Less(b.firstKey.Add(b.keysPerWave-1)), func() {
		b.k.Mask(b.scores, math.Inf(-1), func(row, col tile.Value) tile.Cond { return first.Add(row).Less(b.firstKey.Add(col)).Not() })
	})
}

// forColumns splits the wave's columns of scores into parts, and calls work for part i.
func (b *backward) forColumns(i, parts int, work func(of func(tile.Reg) tile.Reg)) {
	strips := b.keysPerWave / edge
	for strip := option.CeilDiv(i*strips, parts); strip < option.CeilDiv((i+1)*strips, parts); strip++ {
		work(func(r tile.Reg) tile.Reg { return r.Sub(0, strip*edge, b.slice, edge) })
	}
}

// exponentiate turns part of the scores into P = exp(scale * score - logSum).
func (b *backward) exponentiate(iteration tile.Value, i, parts int) {
	if i == 0 {
		b.k.Mul(b.logSum, b.logSum, -math.Log2E)
		b.mask(iteration)
	}
	b.forColumns(i, parts, func(of func(tile.Reg) tile.Reg) {
		b.k.FMA(of(b.scores), of(b.scores), b.scale()*math.Log2E, b.logSum)
		b.k.Exp2(of(b.scores), of(b.scores))
		b.k.Convert(of(b.weights), of(b.scores))
	})
}

// differentiate turns part of dP into dS = scale * P * (dP - delta).
func (b *backward) differentiate(i, parts int) {
	if i == 0 {
		b.k.Mul(b.delta, b.delta, -b.scale())
	}
	b.forColumns(i, parts, func(of func(tile.Reg) tile.Reg) {
		b.k.FMA(of(b.dP), of(b.dP), b.scale(), b.delta)
		b.k.Mul(of(b.dP), of(b.dP), of(b.scores))
		b.k.Convert(of(b.dS), of(b.dP))
	})
}

// addDQ adds the wave's part of dQ to memory as it lies in the registers, so that every atomic is contiguous.
func (b *backward) addDQ(iteration tile.Value) {
	count := b.slice * b.dQCols
	b.k.AtomicAdd(b.dQs.Window(b.sliceRow(iteration), b.k.Wave().Mod(b.groups).Mul(count), 1, count), b.dQ.Flat(2))
}

// dQIndex returns where addDQ puts an element of a slice.
func (s shape) dQIndex(row, col int) int {
	group, col := col/s.dQCols, col%s.dQCols
	lane, register := row%edge+col%edge/4*edge, (row/edge*s.dQCols+col/edge*edge)/4+col%4
	return group*s.slice*s.dQCols + register/2*128 + lane*2 + register%2
}
