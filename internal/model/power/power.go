// Package power sets the shader clock from the energy that a launch uses.
package power

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const minMHz = 400

// Load says how a launch is run.
type Load struct{ ZeroData, Sustained bool }

// Governor picks the highest clock at which recent work stays within the power limit. The square of
// the voltage is taken to follow the clock, so the dies' power grows with the square of the clock.
//
// Products are converted before they are added, so that no host fuses them.
type Governor struct {
	device           *device.Device
	budgetW, toggles float64
	hbmPJPerByte     float64
	// Fading sums of cycles, and of the pJ spent in the dies and outside them.
	cycles, core, uncore float64
	lastCore, lastUncore float64
}

// NewGovernor returns a governor for a launch. The idle time around the launch counts towards its averages.
func NewGovernor(d *device.Device, load Load, idleUS float64) *Governor {
	g := &Governor{device: d, budgetW: d.Power.LimitW - d.Power.IdleW, toggles: 1, cycles: idleUS * d.BoostMHz}
	if load.ZeroData {
		g.toggles = d.Power.ZeroDataFactor
	}
	// HBM's power counts towards the board's limit, which acts more slowly than that of the dies.
	if g.hbmPJPerByte = d.Power.HBMPJPerByte; !load.Sustained {
		g.hbmPJPerByte *= d.Power.HBMBurstShare
	}
	return g
}

// Update takes the launch's counters so far and the cycles since the last update, and returns the clock in MHz.
func (g *Governor) Update(c *stats.Counters, cycles int64) float64 {
	p := &g.device.Power
	energy := func(count int64, bytesEach int, pj float64) float64 {
		return float64(float64(count*int64(bytesEach)) * pj)
	}
	core := float64(c[stats.CoreEnergy]) + energy(c[stats.LDSBytes], 1, p.LDSPJPerByte) +
		energy(2*c[stats.L2Reads]+c[stats.L2Writes], cache.LineBytes/2, p.L2PJPerByte)
	uncore := energy(2*c[stats.FabricReads]+c[stats.FabricWrites], cache.LineBytes/2, p.FabricPJPerByte) +
		energy(c[stats.HBMReads]+c[stats.HBMWrites], cache.LineBytes, g.hbmPJPerByte)

	keep := float64(p.WindowCycles) / float64(int64(p.WindowCycles)+cycles)
	g.cycles = float64(g.cycles*keep) + float64(cycles)
	g.core = float64(g.core*keep) + (core - g.lastCore)
	g.uncore = float64(g.uncore*keep) + (uncore - g.lastUncore)
	g.lastCore, g.lastUncore = core, uncore

	// pJ a cycle times MHz is microwatts: solve a*f*f + b*f = budget.
	scale := g.toggles / g.cycles / 1e6
	a, b := g.core*scale/p.ReferenceMHz, float64(g.uncore*scale)
	mhz := 2 * g.budgetW / (b + math.Sqrt(float64(b*b)+float64(4*a*g.budgetW)))
	return min(max(mhz, minMHz), g.device.BoostMHz)
}
