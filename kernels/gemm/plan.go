package gemm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

const (
	// edge is M and N of the MFMA's shape. The 16x16 shapes draw less power than the 32x32 ones.
	edge = 16
	// A scale covers scaleBlock elements, and a scaled MFMA takes scaleDepth of them.
	scaleBlock       = 32
	scaleDepth       = 128
	lineBytes        = 128
	defaultProducers = 4
	usualWindow      = 4
)

// plan is a Config with every choice made.
type plan struct {
	Config
	format
	dev *device.Device
}

// usualTiles are the tiles that the library chooses from.
var usualTiles = []Tile{
	{M: 256, N: 256}, {M: 192, N: 256}, {M: 128, N: 256}, {M: 128, N: 128}, {M: 64, N: 128}, {M: 128, N: 64},
	{M: 64, N: 64}, {M: 32, N: 128}, {M: 32, N: 64}, {M: 32, N: 32}, {M: 16, N: 128}, {M: 16, N: 64}, {M: 16, N: 32},
}

// plans lists the ways to complete a Config, most promising first.
func plans(dev *device.Device, c Config) []plan {
	base := plan{c, formats[c.Type], dev}
	if c.Tile != (Tile{}) {
		return base.complete(c.Tile)
	}
	tiles, whole := slices.Clone(usualTiles), base
	whole.SplitK = 1
	slices.SortStableFunc(tiles, func(a, b Tile) int { return cmp.Compare(base.estimate(a), base.estimate(b)) })
	var unsplit []plan
	for _, t := range tiles {
		unsplit = append(unsplit, whole.complete(t)...)
	}
	switch {
	case c.SplitK == 1 || c.Stores == Narrow:
		return unsplit
	case c.SplitK == 0:
		return append(base.search(unsplit[0]), unsplit...)
	}
	// The last plans say what is wrong if nothing fits.
	return append(base.search(unsplit[0]), base.complete(tiles[0])...)
}

// complete lists the plans with a tile, most promising first.
func (p plan) complete(t Tile) (all []plan) {
	for _, schedule := range p.schedules(t) {
		for _, depth := range p.depths(t) {
			p := p
			p.Tile, p.Schedule = Tile{t.M, t.N, depth}, schedule
			all = append(all, p.withDefaults())
		}
	}
	return all
}

// estimate ranks the tiles of a whole K by the work that the busiest CU does for a cache line's worth of K.
// Large tiles load least for their arithmetic; small ones keep more CUs busy.
func (p plan) estimate(t Tile) int {
	const bytesPerCycle, overhead = 32, 384
	rounds := ceilDiv(p.tiles(t), p.dev.CUs())
	arithmetic, loads := t.M*t.N/p.resultsPerCycle(), (t.M+t.N)*lineBytes/bytesPerCycle
	return rounds * (arithmetic + loads + overhead)
}

func (p plan) tiles(t Tile) int { return ceilDiv(p.M, max(t.M, 1)) * ceilDiv(p.N, max(t.N, 1)) }

// schedules lists those to try on a tile. Ping-pong needs a large one to fill its clusters.
func (p plan) schedules(t Tile) []Schedule {
	switch {
	case p.Schedule != "":
		return []Schedule{p.Schedule}
	case t.M%(4*edge) != 0 || t.N%(4*edge) != 0:
		return []Schedule{Simple}
	case t.M*t.N >= 128*256 && t.N%(8*edge) == 0:
		return []Schedule{PingPong, Interleave, Simple}
	default:
		return []Schedule{Interleave, Simple}
	}
}

// depths lists the K steps to try. Small tiles take deeper steps, to keep enough bytes in flight.
func (p plan) depths(t Tile) []int {
	if t.K != 0 {
		return []int{t.K}
	}
	stageBytes, parts := 32<<10, max(p.SplitK, 1)
	if parts*p.tiles(t) <= p.dev.CUs() {
		stageBytes *= 2 // No second workgroup needs the LDS.
	}
	var depths []int
	for _, bytes := range []int{4 * lineBytes, 2 * lineBytes} {
		// The parts of a split K are whole steps, and should come out nearly equal.
		depth := p.elements(bytes)
		even := parts == 1 || 8*parts*ceilDiv(ceilDiv(p.K, depth), parts)*depth <= 9*p.K && ceilDiv(ceilDiv(p.K, depth), ceilDiv(ceilDiv(p.K, depth), parts)) == parts
		if (t.M+t.N)*bytes <= stageBytes && 4*depth*parts <= p.K && even {
			depths = append(depths, p.elements(bytes))
		}
	}
	return append(depths, p.elements(lineBytes), p.elements(lineBytes/2))
}

func (p plan) withDefaults() plan {
	if p.Schedule == Specialized {
		p.Producers = cmp.Or(p.Producers, defaultProducers)
		p.Consumers = cmp.Or(p.Consumers, p.defaultConsumers())
	}
	// Parts that would have nothing to do are left out.
	if p.SplitK = max(p.SplitK, 1); p.Tile.K > 0 {
		p.SplitK = ceilDiv(ceilDiv(p.K, p.Tile.K), p.stepCount())
	}
	if p.SplitK == 1 {
		p.Reduction = ""
	} else if p.Reduction == "" {
		if p.Reduction = LastWave; p.reductionMicroseconds(SecondLaunch) < p.reductionMicroseconds(LastWave) {
			p.Reduction = SecondLaunch
		}
	}
	if p.SplitK > 1 && p.Stores == "" || p.Epilogue == SwiGLU {
		p.Stores = Wide
	}
	p.Stores = cmp.Or(p.Stores, Narrow)
	if p.Order == nil {
		order := p.defaultOrder()
		p.Order = &order
	}
	return p
}

// defaultConsumers gives each consumer wave 64x64 of the tile, or more if the workgroup cannot hold so many waves.
func (p plan) defaultConsumers() int {
	n := min(max(p.Tile.M*p.Tile.N/(64*64), 4), maxWaves-p.Producers)
	for n > 1 && squarest(p.Tile, n) == 0 {
		n--
	}
	return n
}

// defaultOrder gives each XCD a nearly square patch of the tiles that run together.
func (p plan) defaultOrder() grid.Order {
	const patch = 32
	if p.keepsPartsApart() || p.SplitK*p.tiles(p.Tile) < 2*patch*p.dev.XCDs {
		return grid.Contiguous(p.window())
	}
	return grid.Chiplet(2*usualWindow, patch)
}

// keepsPartsApart reports whether the default order takes one part of K after another. Tiles share data only within a part.
func (p plan) keepsPartsApart() bool { return p.SplitK > 1 && p.M <= 4*usualWindow*p.Tile.M }

// window is the number of rows of tiles that the default order of a small grid takes together.
func (p plan) window() int {
	if p.keepsPartsApart() {
		return ceilDiv(p.M, p.Tile.M)
	}
	return usualWindow
}

// sliceDepth is the least K that the waves can read from the LDS and multiply.
func (p plan) sliceDepth() int {
	if p.dev.Arch == isa.GFX950 && p.element.Bits() <= 8 && p.Type != INT8 {
		return scaleDepth
	}
	return p.elements(lineBytes / 2)
}

// waveGrid returns the rows and columns in which the waves that multiply divide the tile.
func (p plan) waveGrid() (rows, cols int, err error) {
	t := p.Tile
	needs := func(m, n int) error {
		if t.M%m == 0 && t.N%n == 0 {
			return nil
		}
		return fmt.Errorf("the tile must be a multiple of %dx%d", m, n)
	}
	switch p.Schedule {
	case PingPong:
		return 2, 4, needs(4*edge, 8*edge)
	case Interleave:
		return 2, 2, needs(4*edge, 4*edge)
	case Specialized:
		if rows = squarest(t, p.Consumers); rows == 0 {
			return 0, 0, fmt.Errorf("%d consumers cannot divide the tile into equal multiples of %dx%d", p.Consumers, edge, edge)
		}
		return rows, p.Consumers / rows, nil
	default:
		for waves := 4; waves >= 1; waves-- {
			if rows = squarest(t, waves); rows != 0 {
				return rows, waves / rows, nil
			}
		}
		return 0, 0, needs(edge, edge)
	}
}

// squarest returns the number of rows of waves that leaves each the least to read, or 0 if none divides the tile.
func squarest(t Tile, waves int) int {
	best, least := 0, math.MaxInt
	for rows := 1; rows <= waves; rows++ {
		cols := waves / rows
		if rows*cols == waves && t.M%(rows*edge) == 0 && t.N%(cols*edge) == 0 && t.M/rows+t.N/cols < least {
			best, least = rows, t.M/rows+t.N/cols
		}
	}
	return best
}

func (p plan) checkTile() error {
	t := p.Tile
	if min(t.M, t.N, t.K) < 1 || max(t.M, t.N) > maxTileEdge || t.K > maxTileK {
		return fmt.Errorf("a tile is at most %dx%dx%d", maxTileEdge, maxTileEdge, maxTileK)
	}
	if t.K&(t.K-1) != 0 || t.K < p.sliceDepth() {
		return fmt.Errorf("the tile's K must be a power of two, and at least %d for %s", p.sliceDepth(), p.Type)
	}
	if p.Schedule == PingPong && p.dev.Arch == isa.GFX942 && t.K < p.elements(lineBytes) {
		return errors.New("on gfx942 the tile's K must be at least 128 bytes")
	}
	return nil
}

// nearest returns the options of the buildable tile that is closest to the one asked for, or "".
func nearest(dev *device.Device, c Config) string {
	want := Tile{cmp.Or(c.Tile.M, 256), cmp.Or(c.Tile.N, 256), c.Tile.K}
	ratio := func(a, b int) float64 { return float64(max(a, b, 1)) / float64(max(min(a, b), 1)) }
	tiles := append([]Tile{{M: want.M, N: want.N}}, usualTiles...)
	slices.SortStableFunc(tiles, func(a, b Tile) int {
		return cmp.Compare(ratio(a.M, want.M)*ratio(a.N, want.N), ratio(b.M, want.M)*ratio(b.N, want.N))
	})
	for _, consumers := range slices.Compact([]int{c.Consumers, 0}) {
		for _, t := range tiles {
			trial := c
			trial.Tile, trial.Consumers = t, consumers
			for _, p := range plans(dev, trial) {
				if _, err := p.build(); err != nil {
					continue
				} else if consumers != c.Consumers {
					return fmt.Sprintf("--tile %s --consumers %d", p.Tile, p.Consumers)
				}
				return "--tile " + p.Tile.String()
			}
		}
	}
	return ""
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }
