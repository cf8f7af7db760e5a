package gemm

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
)

// The constants in this file are fitted to simulated GEMMs of many shapes. They only rank plans, and are no part of the simulator.

// microseconds is a rough time, good only for ranking plans.
func (p plan) microseconds() float64 {
	const launchUS, writeCost = 2.9, 1.5
	result := writeCost * float64(2*p.M*p.resultCols()) / p.bytesPerMicrosecond()
	return launchUS + p.productMicroseconds() + result + p.reductionMicroseconds(p.Reduction)
}

// overlapped is the time of two activities that mostly hide each other. math.Hypot differs between hosts.
func overlapped(a, b float64) float64 { return math.Sqrt(float64(a*a) + float64(b*b)) }

// resultsPerCycle is how many elements of C a CU advances by a cache line's worth of K in a cycle.
func (p plan) resultsPerCycle() int {
	if p.dev.Arch == isa.GFX950 {
		return 32
	}
	return 16
}

// stepCosts gives, for each schedule, the bytes that pass the LDS for each cycle that the MFMAs do not hide, and a step's fixed cycles.
var stepCosts = map[Schedule]struct{ bytesPerCycle, cycles float64 }{
	Simple: {180, 25}, Interleave: {950, 65}, PingPong: {950, 380}, Specialized: {200, 380},
}

// pipeline returns a workgroup's waves, the steps that it keeps in the LDS, and how many steps ahead it loads.
func (p plan) pipeline(stageBytes int) (waves, stages, ahead int) {
	waves, stages = min(max(p.Tile.M*p.Tile.N/(edge*edge), 1), device.SIMDs), 1
	if p.dev.Arch == isa.GFX950 {
		stages = 2
	}
	switch p.Schedule {
	case Specialized:
		return p.Producers + p.Consumers, 2, 1
	case PingPong:
		return 2 * waves, stages, 2
	case Interleave:
		return waves, stages, 2
	default:
		if stages == 2 && 3*stageBytes <= p.dev.LDS.Bytes {
			return waves, 3, 2
		}
		return waves, stages, 1
	}
}

// productMicroseconds estimates the loop over K: the rounds that fill the GPU, and then the workgroups that are left.
func (p plan) productMicroseconds() float64 {
	const loadBytesPerCycle, latency, startAndEnd, waveSlots = 53, 700, 1700, 32
	t, cost := p.Tile, stepCosts[p.Schedule]
	rowBytes := t.K * p.element.Bits() / 8
	stageBytes := (t.M + t.N) * rowBytes
	waves, stages, ahead := p.pipeline(stageBytes)
	loads := float64((min(t.M, p.M)+min(t.N, p.N))*rowBytes) / loadBytesPerCycle
	compute := float64(t.M*t.N*rowBytes)/float64(lineBytes*p.resultsPerCycle()) + float64(stageBytes)/cost.bytesPerCycle
	// A workgroup alone waits for its loads, and may leave SIMDs idle. Several together are limited by the CU's rates.
	idle := max(float64(device.SIMDs*edge*edge)/float64(t.M*t.N), 1)
	round := func(together int, latency float64) float64 {
		alone := overlapped((latency+loads)/float64(ahead), float64(compute*idle)+cost.cycles)
		step := overlapped(alone, float64(together)*overlapped(loads, compute))
		return (float64(float64(p.stepCount())*step) + startAndEnd + loads) / p.dev.BoostMHz
	}
	all, cus, reads := p.SplitK*p.tiles(t), p.dev.CUs(), p.readMicroseconds()
	together := max(min(p.dev.LDS.Bytes/max(stages*stageBytes, 1), waveSlots/waves), 1)
	full, left := all/(together*cus), all%(together*cus)
	if full == 0 {
		return overlapped(round(ceilDiv(all, cus), latency), reads)
	}
	us := overlapped(float64(full)*round(together, latency), reads*float64(all-left)/float64(all))
	if left > 0 {
		// A last workgroup that loads only one step ahead has no other to hide behind, and is much slower than the rest.
		lastLatency := float64(latency)
		if ahead == 1 {
			lastLatency *= 3
		}
		us += overlapped(round(ceilDiv(left, cus), lastLatency), reads*float64(left)/float64(all))
	}
	return us
}

// readMicroseconds is the time of the operands in HBM or on one die's link, which carries those of its own patch of tiles.
func (p plan) readMicroseconds() float64 {
	t, rowBytes := p.Tile, float64(p.K*p.element.Bits())/8
	perDie, window := ceilDiv(p.SplitK*p.tiles(t), p.dev.XCDs), p.window()
	rows := float64(min(window, ceilDiv(p.M, t.M), perDie))
	cols := min(float64(perDie)/rows, float64(ceilDiv(p.N, t.N)))
	patch := (min(rows*float64(t.M), float64(p.M)) + min(cols*float64(t.N), float64(p.N))) * rowBytes / float64(p.SplitK)
	link := float64(perDie) / (rows * cols) * patch / (1e3 * p.dev.Fabric.ReadGBps)
	return max(float64(p.M+p.N)*rowBytes/p.bytesPerMicrosecond(), link)
}

func (p plan) bytesPerMicrosecond() float64 {
	return 1e3 * p.dev.HBM.PeakGBps * p.dev.HBM.ReadEfficiency
}

// reductionMicroseconds estimates what it takes to add up the parts of K.
func (p plan) reductionMicroseconds(how Reduction) float64 {
	const launchUS, meetingUS, partUS, cuBytesPerMicrosecond = 3.9, 0.6, 0.02, 100e3
	tileBytes := float64(4 * p.Tile.M * p.Tile.N * p.SplitK)
	traffic := 2 * tileBytes * float64(p.tiles(p.Tile)) / p.bytesPerMicrosecond()
	switch how {
	case LastWave:
		return meetingUS + float64(partUS*float64(p.SplitK)) + tileBytes/cuBytesPerMicrosecond + float64(0.86*traffic)
	case SecondLaunch:
		return launchUS + float64(0.67*traffic)
	default:
		return 0
	}
}

// bound is the time of the busiest CU's MFMAs.
func (p plan) bound() float64 {
	t := p.Tile
	lines := float64(ceilDiv(p.SplitK*p.tiles(t), p.dev.CUs())*p.stepCount()*t.K*p.element.Bits()/8) / lineBytes
	return lines * float64(t.M*t.N) / float64(p.resultsPerCycle()) / p.dev.BoostMHz
}
