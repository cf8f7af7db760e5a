package gemm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
)

// splitTiles are the tiles that the library chooses from when it splits K.
var splitTiles = []Tile{
	{M: 16, N: 16}, {M: 16, N: 32}, {M: 16, N: 64}, {M: 16, N: 128}, {M: 32, N: 32}, {M: 32, N: 64}, {M: 32, N: 128}, {M: 64, N: 32},
	{M: 64, N: 64}, {M: 96, N: 64}, {M: 64, N: 128}, {M: 128, N: 64}, {M: 128, N: 128}, {M: 128, N: 256}, {M: 256, N: 256},
}

// splitPlans lists the ways to split K that promise to be faster than a plan that does not, fastest first.
// With a given SplitK it lists them all.
func (p plan) splitPlans(unsplit plan) []plan {
	// A split must gain more than the estimate's usual error, and leave each part a few cache lines of every row.
	const margin, leastLines, mostParts, mostRounds = 0.95, 4, 32, 4
	limit, splits := math.Inf(1), []int{p.SplitK}
	if p.SplitK == 0 {
		limit, splits = margin*unsplit.microseconds(), nil
		for n := 2; n <= min(mostParts, p.K/p.elements(leastLines*lineBytes)); n++ {
			splits = append(splits, n)
		}
	}
	type ranked struct {
		plans []plan
		us    float64
	}
	var all []ranked
	for _, t := range splitTiles {
		for _, n := range splits {
			if p.SplitK == 0 && n*p.tiles(t) > mostRounds*p.dev.CUs() {
				break
			}
			split := p
			split.SplitK = n
			if plans := split.complete(t); plans[0].SplitK > 1 || p.SplitK > 0 {
				all = append(all, ranked{plans, plans[0].microseconds()})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.us, b.us) })
	var plans []plan
	for _, r := range all {
		if r.us < limit {
			plans = append(plans, r.plans...)
		}
	}
	return plans
}

// resultsPerCycle is how many elements of C a CU advances by a cache line's worth of K in a cycle.
func (p plan) resultsPerCycle() int {
	if p.dev.Arch == isa.GFX950 {
		return 32
	}
	return 16
}

// cuCycles estimates how long the busiest CU takes if memory keeps up. Its constants are rounded from simulated runs.
func (p plan) cuCycles() float64 {
	const bytesPerCycle, unhidden, stepCycles, memoryLatency, storeBytesPerCycle = 36, 0.35, 100, 1100, 32
	t := p.Tile
	rounds, steps := ceilDiv(p.SplitK*p.tiles(t), p.dev.CUs()), float64(p.stepCount())
	stepBytes := t.K * p.element.Bits() / 8
	arithmetic := float64(t.M*t.N*stepBytes) / lineBytes / float64(p.resultsPerCycle())
	loads := float64((min(t.M, p.M)+min(t.N, p.N))*stepBytes) / bytesPerCycle
	// Waves that share a SIMD hide each other's work. A workgroup of fewer than four waves leaves SIMDs idle.
	stages, ahead := 1, 1.0
	if p.dev.Arch == isa.GFX950 {
		stages, ahead = 3, 2
	}
	together := min(rounds, max(p.dev.LDS.Bytes/(stages*(t.M+t.N)*stepBytes), 1))
	idle := max(float64(device.SIMDs)/float64(min(t.M*t.N/(edge*edge), device.SIMDs)*together), 1)
	step := max(arithmetic*idle, loads*math.Sqrt(idle)) + float64(unhidden*min(arithmetic, loads)) + stepCycles/float64(together)
	busy := float64(rounds) * (float64(steps*step) + float64(2*t.M*t.N)/storeBytesPerCycle)
	return max(busy, float64(ceilDiv(rounds, together))*steps*memoryLatency/ahead) + 2*memoryLatency
}

// memoryMicroseconds estimates the time of the traffic beyond L2, where each die needs its own copy of the smaller operand.
func (p plan) memoryMicroseconds() float64 {
	copies := max(float64(p.dev.XCDs)/float64(p.SplitK), 1)
	shared := float64(min(p.M, p.N)) * float64(p.K*p.element.Bits()/8)
	return (p.bytes() + float64((copies-1)*shared)) / p.bytesPerMicrosecond()
}

func (p plan) bytesPerMicrosecond() float64 {
	return 1e3 * p.dev.HBM.PeakGBps * p.dev.HBM.ReadEfficiency
}

// reductionMicroseconds estimates what it takes to add up the parts of K.
func (p plan) reductionMicroseconds(how Reduction) float64 {
	const launchUS, meetingUS, cuBytesPerMicrosecond = 3.4, 1, 60e3
	tileBytes := float64(4 * p.Tile.M * p.Tile.N * p.SplitK)
	traffic := 2 * tileBytes * float64(p.tiles(p.Tile)) / p.bytesPerMicrosecond()
	switch how {
	case LastWave:
		return meetingUS + tileBytes/cuBytesPerMicrosecond + float64(0.7*traffic)
	case SecondLaunch:
		return launchUS + traffic
	default:
		return 0
	}
}

// microseconds is a rough time, good only for ranking plans.
func (p plan) microseconds() float64 {
	const launchUS, unhidden = 2.5, 0.2
	cu, memory := p.cuCycles()/p.dev.BoostMHz, p.memoryMicroseconds()
	return launchUS + max(cu, memory) + float64(unhidden*min(cu, memory)) + p.reductionMicroseconds(p.Reduction)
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

// bound is the time of the busiest CU's MFMAs.
func (p plan) bound() float64 {
	t := p.Tile
	lines := float64(ceilDiv(p.SplitK*p.tiles(t), p.dev.CUs())*p.stepCount()*t.K*p.element.Bits()/8) / lineBytes
	return lines * float64(t.M*t.N) / float64(p.resultsPerCycle()) / p.dev.BoostMHz
}
