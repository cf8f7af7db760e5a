package decode

import (
	"math"

	"github.com/cdnasim/cdnasim/kernels/internal/paged"
	"github.com/cdnasim/cdnasim/kernels/internal/softmax"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

const (
	edge = paged.Edge
	// The waves take turns at tiles of tokens, and merge their results at the end.
	waves, tokensPerTile = 4, 32
)

var byQuery = tile.Accumulator(edge).T()

// kernel is one workgroup: up to 16 query heads of one request that share a KV head, for one part of its tokens.
type kernel struct {
	problem
	k                             *tile.Kernel
	queries, keyCache, valueCache tile.Global
	table                         paged.Table
	result                        paged.Result
	// The workgroup's tokens start at start, and none lies at end or beyond.
	kvHead, start, end   tile.Value
	keyScale, valueScale tile.Source
	// There are two stages of keys and values, so that one tile loads while the other is used.
	keys, values [2]tile.Reg
}

func newKernel(k *tile.Kernel, p problem) *kernel {
	d := &kernel{problem: p, k: k}
	part, index := k.Workgroup().Div(p.workgroups()), k.Workgroup().Mod(p.workgroups())
	headBlock, unit := index.Mod(p.workgroupsPerKVHead()), index.Div(p.workgroupsPerKVHead())
	own := func(g tile.Global, cols int) tile.Global {
		return g.Window(unit.Mul(p.group()), 0, p.group(), cols).Window(headBlock.Mul(edge), 0, edge, cols)
	}
	pageHeads, request := p.Batch*p.Pages()*p.kvHeads, unit.Div(p.kvHeads)
	d.queries = own(k.Input("q", tile.BF16, p.Batch*p.heads, p.dim), p.dim)
	d.keyCache = k.Input("k_cache", p.cached, pageHeads*p.Page, p.dim)
	d.valueCache = k.Input("v_cache", p.cached, pageHeads*p.dim, p.Page)
	d.table, d.result, d.kvHead = p.Table(k, request), p.split.Result(k, part, own), unit.Mod(p.kvHeads)
	if p.cached == tile.FP8 {
		d.keyScale, d.valueScale = k.FloatArg("k_scale", keyScale), k.FloatArg("v_scale", valueScale)
	}
	tokens := p.split.Steps * waves * tokensPerTile
	if d.start, d.end = part.Mul(tokens), p.LengthOf(k, request); len(p.Lengths) > 0 {
		d.end = d.end.Min(d.start.Add(tokens))
	}
	for stage := range d.keys {
		d.keys[stage] = k.Reg("K", p.cached, tokensPerTile, p.dim, tile.Operands(p.cached, edge))
		d.values[stage] = k.Reg("V", p.cached, p.dim, tokensPerTile, byQuery)
	}
	return d
}

func (d *kernel) firstToken(step tile.Value) tile.Value {
	return step.Mul(waves).Add(d.k.Wave()).Mul(tokensPerTile).Add(d.start)
}

// load starts loading the wave's tile of a step. Past the last token nothing is read.
func (d *kernel) load(stage int, step tile.Value) {
	k, first := d.k, d.firstToken(step)
	var pages, places [tokensPerTile / edge]tile.Value
	for i := range pages {
		pages[i], places[i] = d.table.Find(first.Add(i * edge))
	}
	for i, page := range pages {
		token, head := first.Add(i*edge), page.Mul(d.kvHeads).Add(d.kvHead)
		cached := func(rows int) tile.Value { return k.Select(token.Less(d.end), rows, 0) }
		k.Load(d.keys[stage].Sub(i*edge, 0, edge, d.dim), d.keyCache.Window(head.Mul(d.Page).Add(places[i]), 0, cached(edge), d.dim))
		k.Load(d.values[stage].Sub(0, i*edge, d.dim, edge), d.valueCache.Window(head.Mul(d.dim), places[i], cached(d.dim), edge))
	}
}

// widened returns a tile of the cache in BF16. Queries and weights are not narrowed to FP8, which would cost accuracy and save no traffic.
func (d *kernel) widened(r tile.Reg) tile.Reg {
	if r.Type() == tile.BF16 {
		return r
	}
	rows, cols := r.Shape()
	wide := d.k.Reg("the cache in bf16", tile.BF16, rows, cols, r.Layout())
	d.k.Convert(wide, r)
	return wide
}

func (d *kernel) run() {
	k := d.k
	query, out := k.Reg("Q", tile.BF16, edge, d.dim, d.keys[0].Layout()), k.Reg("O", tile.F32, edge, d.dim, byQuery)
	scores, weights := k.Reg("scores", tile.F32, edge, tokensPerTile, byQuery), k.Reg("weights", tile.BF16, edge, tokensPerTile, byQuery)
	k.Load(query, d.queries)
	d.load(0, k.Int(0))
	k.Zero(out)
	running := softmax.New(k, scores, d.dim)
	step := func(s tile.Step) {
		if s.Left > 0 {
			d.load(1-s.Stage, s.Index.Add(1))
		}
		if k.MatMul(scores, query, d.widened(d.keys[s.Stage]).T()); d.keyScale != nil {
			k.Mul(scores, scores, d.keyScale)
		}
		k.Mask(scores, math.Inf(-1), func(_, col tile.Value) tile.Cond { return d.firstToken(s.Index).Add(col).Less(d.end) })
		running.UpdateMax(scores)
		running.Exponentiate(weights, scores)
		k.Mul(out, out, running.Rescale)
		k.MMA(out, weights, d.widened(d.values[s.Stage]).T())
	}
	if len(d.Lengths) == 0 {
		k.Pipeline(d.split.Steps, 2, 1, step)
	} else {
		const perTrip = 2 * waves * tokensPerTile
		k.Loop(d.end.Sub(d.start).Max(0).Add(perTrip-1).Div(perTrip), func(trip tile.Value) {
			for stage := range 2 {
				step(tile.Step{Index: trip.Mul(2).Add(stage), Stage: stage, Left: 1})
			}
		})
	}
	k.Combine(running.Sum, tile.Sum)
	d.merge(out, running)
}

// merge combines the waves' results through the LDS. Each wave finishes a quarter of the columns.
func (d *kernel) merge(own tile.Reg, running *softmax.Online) {
	k, cols := d.k, d.dim/waves
	outs := k.Exchange("the waves' outputs", tile.F32, waves*edge, d.dim, byQuery, byQuery)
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
	if d.valueScale != nil {
		k.Mul(out, out, d.valueScale)
	}
	d.result.Normalise(out, largest, total, k.Wave().Equal(0))
	d.result.Store(k.Wave().Mul(cols), out)
}
