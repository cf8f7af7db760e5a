package report

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// The plot's frame in the SVG's coordinates.
const plotLeft, plotRight, plotTop, plotBottom = 56.0, 510.0, 14.0, 270.0

// roofline is the geometry of the plot of TFLOPS against operations per byte, on log scales.
type roofline struct {
	XTicks, YTicks []mark
	Roofs          []roof
	Peak           mark
	// Throttled is the peak at the run's own clock, if that is lower.
	Throttled *mark
}

type mark struct {
	X, Y  float64
	Label string
}

// roof is the limit that one memory level sets, and where the run lies under it.
type roof struct {
	Class, Name, Label string
	From, Knee         mark
	Point              mark
}

// logAxis spans whole decades.
type logAxis struct{ low, high, from, to float64 }

func (a logAxis) at(value float64) float64 {
	return math.Round(10*(a.from+(a.to-a.from)*(math.Log10(value)-a.low)/(a.high-a.low))) / 10
}

func (a logAxis) ticks() []mark {
	var ticks []mark
	for decade := a.low; decade <= a.high; decade += math.Ceil((a.high - a.low) / 8) {
		value := math.Pow(10, decade)
		label := fmt.Sprintf("%.6g", value)
		if value >= 1000 {
			label = plain.Number(value)
		}
		ticks = append(ticks, mark{a.at(value), a.at(value), label})
	}
	return ticks
}

// roofline returns nil for a launch with no arithmetic to plot.
func (r *Run) roofline() *roofline {
	if r.TFLOPS <= 0 || r.PeakTFLOPS <= 0 {
		return nil
	}
	levels := []struct {
		class, name string
		tbps        float64
		traffic     gpu.Traffic
	}{
		{"l2", "L2", float64(r.dev.XCDs*r.dev.L2.Channels*lineBytes) * r.ClockMHz / 1e6, r.L2.Traffic},
		{"hbm", "HBM", r.dev.HBM.PeakGBps / 1e3, r.HBM},
	}
	intensity := func(t gpu.Traffic) float64 { return ratio(r.FLOPs, float64(t.ReadBytes+t.WriteBytes)) }
	low, high := math.Inf(1), 0.0
	for _, level := range levels {
		low, high = min(low, r.PeakTFLOPS/level.tbps/8), max(high, 3*r.PeakTFLOPS/level.tbps)
		if ops := intensity(level.traffic); ops > 0 {
			low, high = min(low, ops/2), max(high, 2*ops)
		}
	}
	x := logAxis{math.Floor(math.Log10(low)), math.Ceil(math.Log10(high)), plotLeft, plotRight}
	y := logAxis{math.Floor(math.Log10(min(r.TFLOPS/2, r.PeakTFLOPS/20))), math.Log10(2 * max(r.PeakTFLOPS, r.TFLOPS)), plotBottom, plotTop}
	plot := &roofline{XTicks: x.ticks(), YTicks: y.ticks(), Peak: mark{plotRight, y.at(r.PeakTFLOPS), "peak " + plain.Number(r.PeakTFLOPS)}}
	for _, level := range levels {
		start := max(math.Pow(10, x.low), math.Pow(10, y.low)/level.tbps)
		line := roof{
			Class: level.class, Name: level.name, Label: fmt.Sprintf("%s, peak %s TB/s", level.name, plain.Number(level.tbps)),
			From: mark{X: x.at(start), Y: y.at(start * level.tbps)}, Knee: mark{X: x.at(r.PeakTFLOPS / level.tbps), Y: plot.Peak.Y},
		}
		if ops := intensity(level.traffic); ops > 0 {
			line.Point = mark{x.at(ops), y.at(r.TFLOPS), plain.Number(ops) + " FLOP/B"}
		}
		plot.Roofs = append(plot.Roofs, line)
	}
	if r.ClockMHz < throttled*r.dev.BoostMHz {
		peak := r.PeakTFLOPS * r.ClockMHz / r.dev.BoostMHz
		plot.Throttled = &mark{x.at(peak / levels[0].tbps), y.at(peak), fmt.Sprintf("peak at %s MHz: %s", plain.Number(r.ClockMHz), plain.Number(peak))}
	}
	return plot
}
