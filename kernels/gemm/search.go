package gemm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
)

// searchedTiles are the tiles that the library tries with every schedule, depth and split.
var searchedTiles = []Tile{
	{M: 16, N: 16}, {M: 16, N: 32}, {M: 16, N: 64}, {M: 16, N: 128}, {M: 32, N: 32}, {M: 32, N: 64}, {M: 32, N: 128}, {M: 48, N: 64},
	{M: 64, N: 32}, {M: 64, N: 64}, {M: 96, N: 64}, {M: 64, N: 128}, {M: 128, N: 64}, {M: 128, N: 128}, {M: 128, N: 256}, {M: 256, N: 256},
}

// search lists the plans that promise to be faster than the usual one, fastest first.
// With a given SplitK it lists them all, and those with fewer parts than that come last.
func (p plan) search(usual plan) []plan {
	// Another plan must gain more than the estimate's usual error.
	const margin, mostRounds = 0.95, 4
	limit, splits := math.Inf(1), []int{p.SplitK}
	if p.SplitK == 0 {
		limit, splits = margin*usual.microseconds(), p.splitsToTry(usual)
	}
	type ranked struct {
		plan
		missing int
		us      float64
	}
	var all []ranked
	for _, variant := range p.variants() {
		for _, n := range splits {
			if p.SplitK == 0 && n > 1 && n*p.tiles(variant.Tile) > mostRounds*p.dev.CUs() {
				break
			}
			variant.SplitK = n
			whole := variant.withDefaults()
			if us := whole.microseconds(); us < limit && (whole.SplitK == n || p.SplitK > 0) {
				all = append(all, ranked{whole, n - whole.SplitK, us})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.missing, b.missing), cmp.Compare(a.us, b.us)) })
	plans := make([]plan, len(all))
	for i, r := range all {
		plans[i] = r.plan
	}
	return plans
}

// splitsToTry lists the numbers of parts that leave each a few cache lines of every row.
func (p plan) splitsToTry(usual plan) (splits []int) {
	const leastLines, mostParts = 4, 32
	most := min(mostParts, p.K/p.elements(leastLines*lineBytes))
	// The estimate is too rough to improve on the usual plan where K is short, or where large tiles keep the matrix units busy.
	if most > 2 && usual.Tile.M*usual.Tile.N < 128*256 {
		splits = []int{1}
	}
	for n := 2; n <= most; n++ {
		splits = append(splits, n)
	}
	return splits
}

// variants lists the tiles, depths and schedules that fit a CU.
func (p plan) variants() (all []plan) {
	for _, t := range searchedTiles {
		schedules := p.schedules(t)
		if p.Schedule == "" && t.M*t.N <= 64*64 {
			schedules = append(schedules, Specialized)
		}
		for _, schedule := range schedules {
			for lines := 1; lines <= 4; lines *= 2 {
				variant := p
				variant.Tile, variant.Schedule = Tile{t.M, t.N, p.elements(lines * lineBytes)}, schedule
				if variant.withDefaults().checkResources() == nil {
					all = append(all, variant)
				}
			}
		}
	}
	return all
}

// Outlook is what is known of a GEMM before it is built.
type Outlook struct {
	// TimeUS is a rough time, and BoundUS one that the busiest CU cannot beat at the boost clock.
	TimeUS, BoundUS float64
	// Choices is what the launch's would be.
	Choices map[string]string
}

// Estimate judges a configuration without building it. It rules out most of those that cannot be built.
func Estimate(dev *device.Device, c Config) (Outlook, error) {
	if err := c.normalise(dev); err != nil {
		return Outlook{}, err
	}
	var first error
	for _, p := range plans(dev, c) {
		err := p.checkResources()
		if err == nil {
			return Outlook{p.microseconds(), p.bound(), p.choices()}, nil
		}
		first = cmp.Or(first, err)
	}
	return Outlook{}, first
}

// checkResources counts the LDS and registers that every schedule needs at least.
func (p plan) checkResources() error {
	const simdRegisters, registerBytes = 512, 4 * 64
	if err := p.checkTile(); err != nil {
		return err
	}
	rows, cols, err := p.waveGrid()
	if err != nil {
		return err
	}
	t, waves := p.Tile, rows*cols
	stage, stages := (t.M+t.N)*t.K*p.element.Bits()/8, 2
	registers := 4 * t.M * t.N / waves / registerBytes
	if p.dev.Arch == isa.GFX942 && p.Schedule != Specialized {
		// The next step waits in registers.
		registers, stages = registers+stage/waves/registerBytes, 1
	}
	if stages*stage > p.dev.LDS.Bytes || registers >= simdRegisters/ceilDiv(waves+p.Producers, device.SIMDs) {
		return fmt.Errorf("%s with tile %s does not fit the LDS or the registers", p.Schedule, t)
	}
	return nil
}
