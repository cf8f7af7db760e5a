package decode

import (
	"math"

	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/softmax"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

const (
	// edge is M and N of the MFMA's shape, and the fewest tokens that lie together in the cache.
	edge = 16
	// The waves take turns at tiles of tokens, and merge their results at the end.
	waves, tokensPerTile = 4, 32
)

var (
	byQuery    = tile.Accumulator(edge).T()
	rowOperand = tile.Operands(tile.BF16, edge)
)

// kernel is one workgroup: up to 16 query heads of one request that share a KV head.
type kernel struct {
	Config
	k                                *tile.Kernel
	queries, outputs                 tile.Global
	keyCache, valueCache, blockTable tile.Global
	kvHead                           tile.Value
	// There are two stages of keys and values, so that one tile loads while the other is used.
	keys, values [2]tile.Reg
}

func newKernel(k *tile.Kernel, c Config) *kernel {
	d := &kernel{Config: c, k: k}
	headBlock, unit := k.Workgroup().Mod(c.workgroupsPerKVHead()), k.Workgroup().Div(c.workgroupsPerKVHead())
	own := func(g tile.Global) tile.Global {
		return g.Window(unit.Mul(c.group()), 0, c.group(), c.HeadDim).Window(headBlock.Mul(edge), 0, edge, c.HeadDim)
	}
	pageHeads := c.Batch * c.pages() * c.KVHeads
	d.queries = own(k.Input("q", tile.BF16, c.Batch*c.Heads, c.HeadDim))
	d.keyCache = k.Input("k_cache", tile.BF16, pageHeads*c.Page, c.HeadDim)
	d.valueCache = k.Input("v_cache", tile.BF16, pageHeads*c.HeadDim, c.Page)
	d.blockTable = k.Input("block_table", tile.I32, c.Batch, c.pages()).Window(unit.Div(c.KVHeads), 0, 1, c.pages())
	d.outputs = own(k.Output("o", tile.BF16, c.Batch*c.Heads, c.HeadDim))
	d.kvHead = unit.Mod(c.KVHeads)
	for stage := range d.keys {
		d.keys[stage] = k.Reg("K", tile.BF16, tokensPerTile, c.HeadDim, rowOperand)
		d.values[stage] = k.Reg("V", tile.BF16, c.HeadDim, tokensPerTile, byQuery)
	}
	return d
}

func (d *kernel) firstToken(step tile.Value) tile.Value {
	return step.Mul(waves).Add(d.k.Wave()).Mul(tokensPerTile)
}

// load starts loading the wave's tile of a step. Past the last token nothing is read.
func (d *kernel) load(stage int, step tile.Value) {
	k, first := d.k, d.firstToken(step)
	var pages [tokensPerTile / edge]tile.Value
	for i := range pages {
		entry := first.Add(i * edge).Div(d.Page).Min(d.pages() - 1)
		pages[i] = k.LoadScalar(d.blockTable.At(0, entry)).Within(0, d.Batch*d.pages()-1)
	}
	for i, page := range pages {
		token, head := first.Add(i*edge), page.Mul(d.KVHeads).Add(d.kvHead)
		cached := func(rows int) tile.Value { return k.Select(token.Less(d.Seq), rows, 0) }
		inPage := token.Div(edge).Mod(d.Page / edge).Mul(edge)
		k.Load(d.keys[stage].Sub(i*edge, 0, edge, d.HeadDim), d.keyCache.Window(head.Mul(d.Page).Add(inPage), 0, cached(edge), d.HeadDim))
		k.Load(d.values[stage].Sub(0, i*edge, d.HeadDim, edge), d.valueCache.Window(head.Mul(d.HeadDim), inPage, cached(d.HeadDim), edge))
	}
}

func (d *kernel) run() {
	k := d.k
	query, out := k.Reg("Q", tile.BF16, edge, d.HeadDim, rowOperand), k.Reg("O", tile.F32, edge, d.HeadDim, byQuery)
	scores, weights := k.Reg("scores", tile.F32, edge, tokensPerTile, byQuery), k.Reg("weights", tile.BF16, edge, tokensPerTile, byQuery)
	k.Load(query, d.queries)
	d.load(0, k.Int(0))
	k.Zero(out)
	running := softmax.New(k, scores, d.HeadDim)
	k.Pipeline(option.CeilDiv(d.Seq, waves*tokensPerTile), 2, 1, func(s tile.Step) {
		if s.Left > 0 {
			d.load(1-s.Stage, s.Index.Add(1))
		}
		k.MatMul(scores, query, d.keys[s.Stage].T())
		k.Mask(scores, math.Inf(-1), func(_, col tile.Value) tile.Cond { return d.firstToken(s.Index).Add(col).Less(d.Seq) })
		running.UpdateMax(scores)
		running.Exponentiate(weights, scores)
		k.Mul(out, out, running.Rescale)
		k.MMA(out, weights, d.values[s.Stage].T())
	})
	k.Combine(running.Sum, tile.Sum)
	d.merge(out, running)
}

// merge combines the waves' results through the LDS. Each wave finishes a quarter of the columns.
func (d *kernel) merge(own tile.Reg, running *softmax.Online) {
	k, cols := d.k, d.HeadDim/waves
	outs := k.Exchange("the waves' outputs", tile.F32, waves*edge, d.HeadDim, byQuery, byQuery)
	maxima, sums := k.Shared("the waves' maxima", tile.F32, waves, edge), k.Shared("the waves' sums", tile.F32, waves, edge)
	k.Store(outs.At(k.Wave().Mul(edge), 0), own)
	k.StoreVec(maxima.At(k.Wave(), 0), running.Max)
	k.StoreVec(sums.At(k.Wave(), 0), running.Sum)
	k.Barrier()

	out, part := k.Reg("merged output", tile.F32, edge, cols, byQuery), k.Reg("a wave's output", tile.F32, edge, cols, byQuery)
	largest, total := running.Max, k.RowVec("merged sum", tile.F32, out)
	var shares, partSums [waves]tile.Vec
	for wave := range waves {
		shares[wave], partSums[wave] = k.RowVec("a wave's share", tile.F32, out), k.RowVec("a wave's sum", tile.F32, out)
		k.LoadVec(shares[wave], maxima.At(wave, 0))
		k.LoadVec(partSums[wave], sums.At(wave, 0))
	}
	for _, maximum := range shares {
		k.Max(largest, largest, maximum)
	}
	k.Zero(out)
	k.Set(total, 0.0)
	for wave, share := range shares {
		k.Load(part, outs.At(wave*edge, k.Wave().Mul(cols)))
		k.Subtract(share, share, largest)
		k.Exp2(share, share)
		k.FMA(total, partSums[wave], share, total)
		k.FMA(out, part, share, out)
	}
	k.Reciprocal(total, total)
	k.Mul(out, out, total)
	k.Store(d.outputs.At(0, k.Wave().Mul(cols)), out)
}
