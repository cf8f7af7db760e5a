package mla

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/internal/paged"
	"github.com/cdnasim/cdnasim/kernels/internal/softmax"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

const (
	edge                               = paged.Edge
	waves, tokensPerTile, tilesPerStep = 4, 32, 2
	// The latent values are kept in panels of so many columns, which share their address registers.
	panel = 128
)

var (
	byQuery    = tile.Accumulator(edge).T()
	rowOperand = tile.Operands(tile.BF16, edge)
)

// block holds 16 tokens, which lie together in the cache.
type block struct {
	latent [Latent / panel]tile.Shared
	rotary tile.Shared
}

// stage holds a tile of tokens. It is read by rows as keys, and by columns as values.
type stage [tokensPerTile / edge]block

// kernel is one workgroup: up to 64 heads of one request, for one part of its tokens.
type kernel struct {
	problem
	k              *tile.Kernel
	queries, cache tile.Global
	table          paged.Table
	result         paged.Result
	// The workgroup's tokens run from start to end. Of each panel, the wave computes the output's columns from firstCol on.
	start, end, firstCol tile.Value
	stages               []stage
}

func newKernel(k *tile.Kernel, p problem) *kernel {
	m := &kernel{problem: p, k: k, firstCol: k.Wave().Div(p.headWaves()).Mul(panel * p.headWaves() / waves)}
	// The workgroups that read the same tokens share a die, and so an L2.
	unit, headBlock := k.Place(grid.Contiguous(1), p.Batch*p.split.Parts, p.headBlocks())
	request, part := unit.Div(p.split.Parts), unit.Mod(p.split.Parts)
	firstHead := headBlock.Mul(p.headWaves()).Add(k.Wave().Mod(p.headWaves())).Mul(edge)
	own := func(g tile.Global, cols int) tile.Global {
		return g.Window(request.Mul(p.heads), 0, p.heads, cols).Window(firstHead, 0, edge, cols)
	}
	m.queries = own(k.Input("q", tile.BF16, p.Batch*p.heads, width), width)
	m.cache = k.Input("kv_cache", tile.BF16, p.Batch*p.Pages()*p.Page, width)
	m.table, m.result = p.Table(k, request), p.split.Result(k, part, own)
	tokens := p.split.Steps * tilesPerStep * tokensPerTile
	m.start = part.Mul(tokens)
	m.end = p.LengthOf(k, request).Min(m.start.Add(tokens))

	// Without direct loads the next tile waits in registers.
	if m.stages = make([]stage, 1); k.DirectLoads() {
		m.stages = make([]stage, tilesPerStep)
	}
	for s := range m.stages {
		for i := range m.stages[s] {
			b := &m.stages[s][i]
			for j := range b.latent {
				b.latent[j] = k.Shared("latent", tile.BF16, edge, panel, rowOperand, byQuery.T())
			}
			b.rotary = k.Shared("rotary", tile.BF16, edge, Rotary, rowOperand)
		}
	}
	return m
}

// fetch starts loading a tile. Past the last token nothing is read.
func (m *kernel) fetch(to stage, first tile.Value) {
	k := m.k
	var sources [len(to)]tile.Global
	for i := range to {
		token := first.Add(i * edge)
		page, inPage := m.table.Find(token)
		sources[i] = m.cache.Window(page.Mul(m.Page).Add(inPage), 0, k.Select(token.Less(m.end), edge, 0), width)
	}
	for i, b := range to {
		for j, latent := range b.latent {
			k.Fetch(latent, sources[i].At(0, j*panel))
		}
		k.Fetch(b.rotary, sources[i].At(0, Latent))
	}
}

func (m *kernel) commit(to stage) {
	for _, b := range to {
		for _, latent := range b.latent {
			m.k.Commit(latent)
		}
		m.k.Commit(b.rotary)
	}
}

func (m *kernel) run() {
	k := m.k
	query := k.Reg("Q", tile.BF16, edge, width, rowOperand).In(isa.AGPR)
	out := k.Reg("O", tile.F32, edge, Latent*m.headWaves()/waves, byQuery)
	scores, weights := k.Reg("scores", tile.F32, edge, tokensPerTile, byQuery), k.Reg("weights", tile.BF16, edge, tokensPerTile, byQuery)
	m.fetch(m.stages[0], m.start)
	k.Load(query, m.queries)
	k.Zero(out)
	running := softmax.New(k, scores, scaleDim)
	m.commit(m.stages[0])
	k.Barrier()
	perTrip := len(m.stages) * tokensPerTile
	k.Loop(m.end.Sub(m.start).Max(0).Add(perTrip-1).Div(perTrip), func(trip tile.Value) {
		for s, current := range m.stages {
			first, next := m.start.Add(trip.Mul(perTrip)).Add(s*tokensPerTile), m.stages[(s+1)%len(m.stages)]
			m.fetch(next, first.Add(tokensPerTile))
			m.score(scores, query, current)
			k.If(m.end.Less(first.Add(tokensPerTile)), func() {
				k.Mask(scores, math.Inf(-1), func(_, col tile.Value) tile.Cond { return first.Add(col).Less(m.end) })
			})
			running.UpdateMax(scores)
			running.Exponentiate(weights, scores)
			m.attend(out, weights, running.Rescale, current)
			if len(m.stages) == 1 {
				k.Barrier()
			}
			m.commit(next)
			k.Barrier()
		}
	})
	k.Combine(running.Sum, tile.Sum)
	m.result.Normalise(out, running.Max, running.Sum, m.firstCol.Equal(0))
	own := panel * m.headWaves() / waves
	for j := range Latent / panel {
		m.result.Store(m.firstCol.Add(j*panel), out.Sub(0, j*own, edge, own))
	}
}

// eachSlice calls use for each slice of so many columns, and has read the next one before it does.
func eachSlice(cols, slice int, read func(col int) tile.Reg, use func(col int, operand tile.Reg)) {
	next := read(0)
	for col := 0; col < cols; col += slice {
		current := next
		if col+slice < cols {
			next = read(col + slice)
		}
		use(col, current)
	}
}

func (m *kernel) score(scores, query tile.Reg, from stage) {
	k := m.k
	const slice = Rotary
	k.Zero(scores)
	eachSlice(width, slice, func(col int) tile.Reg {
		keys := k.Reg("K", tile.BF16, tokensPerTile, slice, rowOperand)
		for i, b := range from {
			source := b.rotary
			if col < Latent {
				source = b.latent[col/panel].At(0, col%panel)
			}
			k.Load(keys.Sub(i*edge, 0, edge, slice), source)
		}
		return keys
	}, func(col int, keys tile.Reg) { k.MMA(scores, query.Sub(0, col, edge, slice), keys.T()) })
}

func (m *kernel) attend(out, weights tile.Reg, rescale tile.Vec, from stage) {
	k := m.k
	_, cols := out.Shape()
	own, slice := panel*m.headWaves()/waves, 32
	eachSlice(cols, slice, func(col int) tile.Reg {
		values := k.Reg("V", tile.BF16, tokensPerTile, slice, byQuery.T())
		for i, b := range from {
			k.Load(values.Sub(i*edge, 0, edge, slice), b.latent[col/own].At(0, m.firstCol.Add(col%own)))
		}
		return values
	}, func(col int, values tile.Reg) {
		part := out.Sub(0, col, edge, slice)
		k.Mul(part, part, rescale)
		k.MMA(part, weights, values)
	})
}
