// Package engine runs a launch on a whole GPU: the dies for a quantum, then the memory side, and again.
package engine

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Machine is the state of a GPU that outlasts a launch: its memory and the contents of its large caches.
type Machine struct {
	Device *device.Device
	Memory *hbm.Memory
	// unknown holds the starts of the buffers that skipped stores have written to.
	unknown map[uint64]bool

	clock  fabric.Clock
	l2s    []*l2.Cache
	slices []*llc.Slice
	// counters has an entry for each die and then for each slice, so that threads share none.
	counters []*stats.Counters
	// written holds, by die, the lines that the last launch wrote back. Other dies must drop their copies.
	written [][]uint64
	// aged counts the lines of each slice that have stood for skipped work.
	aged uint64
}

// NewMachine returns a GPU with empty memory and cold caches. A perfect cache never misses.
func NewMachine(d *device.Device, perfectL2, perfectLLC bool) *Machine {
	m := &Machine{Device: d, Memory: hbm.NewMemory(d.HBM.Bytes), unknown: map[uint64]bool{}}
	newCounters := func() *stats.Counters {
		m.counters = append(m.counters, new(stats.Counters))
		return m.counters[len(m.counters)-1]
	}
	for range d.XCDs {
		m.l2s = append(m.l2s, l2.New(d, &m.clock, newCounters(), perfectL2))
	}
	for range d.HBM.Stacks {
		m.slices = append(m.slices, llc.New(d, newCounters(), perfectLLC))
	}
	return m
}

// Known reports whether the buffer that holds an address has its true contents.
func (m *Machine) Known(addr uint64) bool {
	region, _ := m.Memory.Find(addr)
	return !m.unknown[region.Start]
}

// FlushL2 empties every L2.
func (m *Machine) FlushL2() {
	for _, cache := range m.l2s {
		cache.Clear()
	}
	m.written = nil
}

// FlushLLC empties the Infinity Cache.
func (m *Machine) FlushLLC() {
	for _, slice := range m.slices {
		slice.Clear()
	}
}

// restart sets time and the counters to zero for a launch.
func (m *Machine) restart(mhz float64) {
	m.clock = fabric.Clock{EarlierCycles: m.clock.EarlierCycles, EarlierPicos: m.clock.EarlierPicos}
	m.clock.SetMHz(0, mhz)
	for _, c := range m.counters {
		*c = stats.Counters{}
	}
	for _, slice := range m.slices {
		slice.Restart()
	}
	for writer, lines := range m.written {
		for die, cache := range m.l2s {
			for i := 0; die != writer && i < len(lines); i++ {
				cache.Invalidate(lines[i])
			}
		}
	}
	m.written = nil
}

func (m *Machine) total() *stats.Counters {
	var sum stats.Counters
	for _, c := range m.counters {
		busiest := max(sum[stats.AtomicDwords], c[stats.AtomicDwords])
		sum.Add(c)
		sum[stats.AtomicDwords] = busiest
	}
	return &sum
}
