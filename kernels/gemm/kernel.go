package gemm

import (
	"fmt"

	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// kernel is what the schedules share: one workgroup's view of the problem.
type kernel struct {
	*tile.Kernel
	plan
	a, b matrix
	c    tile.Global
	// waveRows and waveCols give the grid of the waves that multiply.
	waveRows, waveCols int
	// operands is the layout in which A and B are read from the LDS.
	operands tile.Layout
}

// matrix is the rows of A or B that a workgroup needs.
type matrix struct {
	name         string
	data, scales tile.Global
	// rows counts those of the whole matrix.
	rows int
}

var schedules = map[Schedule]func(*kernel){
	Simple: simple, PingPong: pingPong, Interleave: interleave, Specialized: specialized,
}

func (p plan) build() (*launch.Launch, error) {
	if err := p.checkTile(); err != nil {
		return nil, err
	}
	waveRows, waveCols, err := p.waveGrid()
	if err != nil {
		return nil, err
	}
	spec := tile.Spec{
		Name:  fmt.Sprintf("gemm_%s_%s_%s", p.Type, p.Schedule, p.Tile),
		Grid:  p.tiles(p.Tile),
		Waves: waveRows*waveCols + p.Producers,
		// Only F16 inputs could carry a long payload, and their result is not rounded to BF16.
		NoNaNPayloads: true,
	}
	l, err := tile.Build(p.dev, spec, func(b *tile.Kernel) {
		k := &kernel{Kernel: b, plan: p, waveRows: waveRows, waveCols: waveCols, operands: tile.Operands(p.element, edge)}
		k.declare()
		schedules[p.Schedule](k)
	})
	if err != nil {
		return nil, err
	}
	l.Name = fmt.Sprintf("gemm %dx%dx%d %s, %s %s", p.M, p.N, p.K, p.Type, p.Schedule, p.Tile)
	l.FLOPs, l.Bytes = 2*float64(p.M)*float64(p.N)*float64(p.K), p.bytes()
	l.Footprint = p.footprint()
	p.attachData(l)
	return l, nil
}

// The arguments, in order.
const (
	argA = iota
	argB
	argC
	argAScales
	argBScales
)

// declare adds the arguments and narrows them to the workgroup's tile.
func (k *kernel) declare() {
	k.a = matrix{name: "A", rows: k.M, data: k.Input("a", k.element, k.M, k.pitch())}
	k.b = matrix{name: "B", rows: k.N, data: k.Input("b", k.element, k.N, k.pitch())}
	k.c = k.Output("c", k.result, k.M, k.resultPitch())
	if k.scaled {
		k.a.scales = k.Input("a_scales", tile.E8M0, ceilDiv(k.K, scaleDepth)*k.M, scaleDepth/scaleBlock)
		k.b.scales = k.Input("b_scales", tile.E8M0, ceilDiv(k.K, scaleDepth)*k.N, scaleDepth/scaleBlock)
	}
	t := k.Tile
	row, col := k.Place(*k.Order, ceilDiv(k.M, t.M), ceilDiv(k.N, t.N))
	k.narrow(&k.a, row.Mul(t.M), t.M)
	k.narrow(&k.b, col.Mul(t.N), t.N)
	k.c = k.c.Window(row.Mul(t.M), col.Mul(t.N), t.M, t.N)
}

func (k *kernel) narrow(m *matrix, first tile.Value, rows int) {
	m.data = m.data.Window(first, 0, rows, k.pitch())
	if k.scaled {
		m.scales = m.scales.At(first, 0)
	}
}

// pitch is the length of a row of A or B in memory.
func (p plan) pitch() int {
	if p.scaled {
		return roundUp(p.K, scaleBlock)
	}
	return roundUp(p.K, p.elements(16))
}

func (p plan) resultPitch() int {
	if p.Stores == Wide {
		return roundUp(p.N, 4)
	}
	return p.N
}

// steps runs body for each step along K. It may look up to lookahead steps ahead.
func (k *kernel) steps(stages, lookahead int, body func(s tile.Step)) {
	k.Helper()
	if k.pitch()%k.Tile.K != 0 {
		// One more step is peeled, which keeps the bounds checks of a ragged K out of the loop.
		lookahead++
	}
	k.Pipeline(ceilDiv(k.K, k.Tile.K), stages, lookahead, body)
}

// start is the first step, for a prologue.
func (k *kernel) start() tile.Step {
	return tile.Step{Index: k.Int(0), Left: ceilDiv(k.K, k.Tile.K) - 1}
}

// waveOrigin returns where a wave's piece of rows by cols starts, in a grid of such pieces.
func (k *kernel) waveOrigin(wave tile.Value, rows, cols int) (row, col tile.Value) {
	return wave.Div(k.waveCols).Mul(rows), wave.Mod(k.waveCols).Mul(cols)
}

// accumulator returns a piece of C, not yet zeroed.
func (k *kernel) accumulator(rows, cols int) tile.Reg {
	k.Helper()
	layout := tile.Accumulator(edge)
	if k.Stores == Wide {
		layout = layout.T()
	}
	return k.Reg("accumulators", tile.F32, rows, cols, layout)
}

// mma adds a × bᵀ to c.
func (k *kernel) mma(c tile.Reg, a, b fragment) {
	k.Helper()
	if k.scaled {
		k.ScaledMMA(c, a.data, b.data.T(), a.scales, b.scales.T())
	} else {
		k.MMA(c, a.data, b.data.T())
	}
}

// storeQuadrants stores one piece at (row, col) of each quadrant of the tile, in reading order.
func (k *kernel) storeQuadrants(row, col tile.Value, pieces ...tile.Reg) {
	k.Helper()
	for i, piece := range pieces {
		k.Store(k.c.At(row.Add(i/2*k.Tile.M/2), col.Add(i%2*k.Tile.N/2)), piece)
	}
}
