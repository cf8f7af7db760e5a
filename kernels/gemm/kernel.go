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
	// rowScales and colScales are those of the workgroup's tile, in INT8.
	rowScales, colScales tile.Global
	meeting              meeting
	// scale, if set, multiplies every sum.
	scale tile.Source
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
	l, err := p.buildProduct(fmt.Sprintf("gemm_%s_%s_%s", p.Type, p.Schedule, p.Tile), p.tiles(p.Tile)*p.SplitK, func(k *kernel) {
		k.declare()
		schedules[p.Schedule](k)
	})
	if err != nil {
		return nil, err
	}
	l.Name = fmt.Sprintf("gemm %dx%dx%d %s, %s %s", p.M, p.N, p.K, p.Type, p.Schedule, p.Tile)
	if p.Reduction == SecondLaunch {
		sum, err := p.buildSum()
		if err != nil {
			return nil, err
		}
		l.After = []*launch.Launch{sum}
	}
	if p.SplitK > 1 {
		l.Name += fmt.Sprintf(", split-k %d", p.SplitK)
	}
	if p.Epilogue == SwiGLU {
		l.Name += ", swiglu"
	}
	l.FLOPs, l.Bytes = 2*float64(p.M)*float64(p.N)*float64(p.K), p.bytes()
	l.Footprint, l.Choices = p.footprint(), p.choices()
	p.attachData(l)
	return l, nil
}

// buildProduct builds a kernel whose workgroups each compute one of the plan's tiles.
func (p plan) buildProduct(name string, workgroups int, body func(k *kernel)) (*launch.Launch, error) {
	if err := p.checkTile(); err != nil {
		return nil, err
	}
	waveRows, waveCols, err := p.waveGrid()
	if err != nil {
		return nil, err
	}
	spec := tile.Spec{
		Name:  name,
		Grid:  workgroups,
		Waves: waveRows*waveCols + p.Producers,
		// Only F16 inputs could carry a long payload, and their result is not rounded to BF16.
		NoNaNPayloads: true,
	}
	return tile.Build(p.dev, spec, func(b *tile.Kernel) {
		body(&kernel{Kernel: b, plan: p, waveRows: waveRows, waveCols: waveCols, operands: tile.Operands(p.element, edge)})
	})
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
	if k.Reduction == SecondLaunch {
		k.c = k.partialSums(k.Kernel)
	} else {
		k.c = k.Output("c", k.result, k.M, k.resultPitch())
	}
	if k.scaled {
		k.a.scales = k.Input("a_scales", tile.E8M0, ceilDiv(k.K, scaleDepth)*k.M, scaleDepth/scaleBlock)
		k.b.scales = k.Input("b_scales", tile.E8M0, ceilDiv(k.K, scaleDepth)*k.N, scaleDepth/scaleBlock)
	}
	if k.Type == INT8 {
		k.rowScales, k.colScales = k.Input("a_scales", tile.F32, 1, roundUp(k.M, 4)), k.Input("b_scales", tile.F32, 1, roundUp(k.N, 4))
	}
	// The parts of K lie one below the other in the grid of tiles.
	t, tileRows := k.Tile, ceilDiv(k.M, k.Tile.M)
	row, col := k.Place(*k.Order, k.SplitK*tileRows, ceilDiv(k.N, t.N))
	part, top, left := row.Div(tileRows), row.Mod(tileRows).Mul(t.M), col.Mul(t.N)
	if k.Reduction == LastWave {
		k.declareMeeting(row.Mod(tileRows).Mul(ceilDiv(k.N, t.N)).Add(col), part)
	}
	k.narrow(&k.a, top, t.M, part)
	k.narrow(&k.b, left, t.N, part)
	switch {
	case k.Reduction == SecondLaunch:
		k.c = k.c.Window(part.Mul(k.M), 0, k.M, k.sumPitch()).Window(top, left, t.M, t.N)
	case k.Epilogue == SwiGLU:
		k.c = k.c.Window(top, left.Div(2), t.M, t.N/2)
	default:
		k.c = k.c.Window(top, left, t.M, t.N)
	}
	if k.Type == INT8 {
		k.rowScales, k.colScales = k.rowScales.Window(0, top, 1, t.M), k.colScales.Window(0, left, 1, t.N)
	}
}

// narrow keeps some rows of a matrix, and one part of its K.
func (k *kernel) narrow(m *matrix, first tile.Value, rows int, part tile.Value) {
	depth := k.stepCount() * k.Tile.K
	if k.SplitK == 1 {
		m.data = m.data.Window(first, 0, rows, k.pitch())
	} else {
		m.data = m.data.Window(first, part.Mul(depth), rows, depth)
	}
	if k.scaled {
		m.scales = m.scales.At(first.Add(part.Mul(depth/scaleDepth*m.rows)), 0)
	}
}

// stepCount is the number of steps that a workgroup takes along K.
func (p plan) stepCount() int { return ceilDiv(ceilDiv(p.K, p.Tile.K), p.SplitK) }

// pitch is the length of a row of A or B in memory.
func (p plan) pitch() int {
	if p.scaled {
		return roundUp(p.K, scaleBlock)
	}
	return roundUp(p.K, p.elements(16))
}

func (p plan) resultPitch() int {
	if p.Stores == Wide {
		return roundUp(p.resultCols(), 4)
	}
	return p.N
}

// steps runs body for each step along K. It may look up to lookahead steps ahead.
func (k *kernel) steps(stages, lookahead int, body func(s tile.Step)) {
	k.Helper()
	// The steps that reach past K are peeled, which keeps their bounds checks out of the loop.
	const mostPeeled = 2
	if ragged := k.SplitK*k.stepCount() - k.pitch()/k.Tile.K; ragged <= mostPeeled {
		lookahead += ragged
	}
	k.Pipeline(k.stepCount(), stages, lookahead, body)
}

// start is the first step, for a prologue.
func (k *kernel) start() tile.Step {
	return tile.Step{Index: k.Int(0), Left: k.stepCount() - 1}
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
	return k.Reg("accumulators", k.element.Sums(), rows, cols, layout)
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
func (k *kernel) storeQuadrants(row, col tile.Value, sums ...tile.Reg) {
	k.Helper()
	pieces := make([]piece, len(sums))
	for i := range sums {
		pieces[i] = piece{row.Add(i / 2 * k.Tile.M / 2), col.Add(i % 2 * k.Tile.N / 2), sums[i]}
	}
	k.finish(pieces...)
}
