package gemm

import (
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// meeting is where a wave and those that have the other parts of its K leave their sums, and count themselves.
type meeting struct {
	// sums has a row for each part, and part is the wave's own.
	sums, counter tile.Global
	part          tile.Value
}

func (k *kernel) declareMeeting(index, part tile.Value) {
	// Each counter has a cache line to itself, so that the atomics do not queue at one channel.
	const counterPitch = lineBytes / 4
	waves := k.waveRows * k.waveCols
	groups, size := k.tiles(k.Tile)*waves, k.Tile.M*k.Tile.N/waves
	group := index.Mul(waves).Add(k.Wave().Sub(k.Producers).Max(0))
	k.meeting = meeting{
		sums:    k.Output("partial_sums", tile.F32, groups*k.SplitK, size).Window(group.Mul(k.SplitK), 0, k.SplitK, size).Coherent(),
		counter: k.Output("arrivals", tile.I32, groups, counterPitch).At(group, 0), part: part,
	}
}

// meet writes the wave's sums as they lie in its registers. The last wave to do so adds up all parts and stores them.
// The sums pass the dies' L2s with the scope of the whole GPU, which costs far less than a release in every wave.
func (k *kernel) meet(pieces []piece) {
	k.Helper()
	m, starts, at := k.meeting, make([]int, len(pieces)), 0
	for i, p := range pieces {
		rows, cols := p.sums.Shape()
		sums := p.sums
		for top := 0; top < rows; top += edge {
			strip := sums.Sub(top, 0, edge, cols)
			if k.Type == INT8 {
				strip = k.Reg("sums in f32", tile.F32, edge, cols, sums.Layout())
				k.Convert(strip, sums.Sub(top, 0, edge, cols))
			}
			k.Store(m.sums.At(m.part, at+top*cols), strip.Flat(4))
		}
		starts[i], at = at, at+rows*cols
	}
	k.WaitGlobal(0)
	k.If(k.Arrive(m.counter, k.SplitK), func() {
		// Loads run ahead of the additions by up to so many elements.
		const inFlight = 96 * 64
		var waiting []func()
		for i, p := range pieces {
			rows, cols := p.sums.Shape()
			for top := 0; top < rows; top += edge {
				sum := k.Reg("sum", tile.F32, edge, cols, p.sums.Layout())
				for part := range k.SplitK {
					if len(waiting)*edge*cols >= inFlight {
						waiting[0]()
						waiting = waiting[1:]
					}
					waiting = append(waiting, k.loadPart(piece{p.row.Add(top), p.col, sum}, part, starts[i]+top*cols))
				}
			}
		}
		for _, add := range waiting {
			add()
		}
	})
}

// loadPart starts loading one part of a piece. It returns the step that adds it, and stores the piece after the last.
func (k *kernel) loadPart(p piece, part, start int) func() {
	k.Helper()
	loaded := p.sums
	if rows, cols := p.sums.Shape(); part > 0 {
		loaded = k.Reg("a part", tile.F32, rows, cols, p.sums.Layout())
	}
	k.Load(loaded.Flat(4), k.meeting.sums.At(part, start))
	return func() {
		if part > 0 {
			k.Add(p.sums, p.sums, loaded)
		}
		if part == k.SplitK-1 {
			k.store(p)
		}
	}
}

// sumPitch is the length of a row of partial sums. The rows of C are as long, or half as long with SwiGLU.
func (p plan) sumPitch() int {
	if p.Epilogue == SwiGLU {
		return 2 * p.resultPitch()
	}
	return p.resultPitch()
}

// partialSums declares the sums of a split K, as one M by N matrix below the other.
func (p plan) partialSums(k *tile.Kernel) tile.Global {
	return k.Output("partial_sums", tile.F32, p.SplitK*p.M, p.sumPitch())
}

// buildSum builds the launch that adds up the parts of a split K, for SecondLaunch.
func (p plan) buildSum() (*launch.Launch, error) {
	// A wave takes 16 bytes a lane of every part, with up to so many loads in flight.
	const width, inFlight = 256, 32
	layout, perRow := tile.Layout{Lanes: 1, Run: 4}, ceilDiv(p.sumPitch(), width)
	pieces := p.M * perRow
	waves := min(ceilDiv(pieces, p.dev.CUs()), 4)
	return tile.Build(p.dev, tile.Spec{Name: "gemm_sum", Grid: ceilDiv(pieces, waves), Waves: waves, NoNaNPayloads: true}, func(k *tile.Kernel) {
		parts, c := p.partialSums(k), k.Output("c", p.result, p.M, p.resultPitch())
		piece := k.Workgroup().Mul(waves).Add(k.Wave())
		row, col := piece.Div(perRow), piece.Mod(perRow).Mul(width)
		sum := k.Reg("sum", tile.F32, 1, width, layout)
		k.Zero(sum)
		for first := 0; first < p.SplitK; first += inFlight {
			loaded := make([]tile.Reg, min(inFlight, p.SplitK-first))
			for i := range loaded {
				loaded[i] = k.Reg("a part", tile.F32, 1, width, layout)
				k.Load(loaded[i], parts.Window(row.Min(p.M-1).Add((first+i)*p.M), 0, 1, p.sumPitch()).At(0, col))
			}
			for _, part := range loaded {
				k.Add(sum, sum, part)
			}
		}
		if p.Epilogue == SwiGLU {
			sum, col = k.SwiGLU(sum), col.Div(2)
		}
		k.Store(c.Window(row, 0, 1, p.resultPitch()).At(0, col), sum)
	})
}
