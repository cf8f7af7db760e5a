// Package engine runs launches on a whole GPU: the dies for a quantum, then the memory side, and again.
package engine

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/power"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/xcd"
)

// Settings say how a GPU runs its launches.
type Settings struct {
	Threads int
	// ClockMHz pins the clock, if it is not 0.
	ClockMHz float64
	Load     power.Load
	// Ideal lifts limits of the compute units. A perfect cache never misses.
	Ideal                 cu.Ideal
	PerfectL2, PerfectLLC bool
	MaxCycles             int64
	// Order, if set, gives the workgroup that is launched in each place.
	Order    func(place int64) int64
	Progress func(done float64)
	Profile  bool
	// TraceEvents, if not 0, bounds a trace of the workgroups and of compute unit TraceCU of die TraceDie.
	TraceEvents, TraceDie, TraceCU int
}

// Machine is a GPU's hardware and memory, with the launches that are in flight on it.
//
// Its time counts from zero whenever it starts a launch from idle, and stands still while it is idle.
type Machine struct {
	Settings
	Device *device.Device
	Memory *hbm.Memory
	// unknown holds the starts of the buffers whose contents have not been computed.
	unknown map[uint64]bool

	clock     fabric.Clock
	dies      []*xcd.Die
	slices    []*llc.Slice
	mailboxes []*fabric.Mailbox
	// writesFrom is when each stack has room for writes.
	writesFrom [fabric.MaxStacks]int64
	directory  *l2.Directory

	// launches lists those in flight, oldest first. finished sums the counters of the others since time zero.
	launches []*Launch
	finished stats.Counters
	governor *power.Governor
	mhz      float64
	// now is the start of the next quantum, and epoch that of the current setting of the clock.
	now, epoch int64
	// work is the instructions of the last quantum.
	work int64
	crew parallel.Crew
	watchdog
}

// NewMachine returns an idle GPU with empty memory and cold caches.
func NewMachine(d *device.Device, s Settings) *Machine {
	m := &Machine{Settings: s, Device: d, Memory: hbm.NewMemory(d.HBM.Bytes), unknown: map[uint64]bool{}, mailboxes: make([]*fabric.Mailbox, d.XCDs)}
	l2s := make([]*l2.Cache, d.XCDs)
	for i := range l2s {
		l2s[i] = l2.New(d, &m.clock, s.PerfectL2)
		m.dies = append(m.dies, xcd.New(&cu.Die{Device: d, Index: i, L2: l2s[i], Stores: m.newStores(i), Clock: &m.clock, Ideal: s.Ideal}))
	}
	m.directory = l2.NewDirectory(l2s)
	for range d.HBM.Stacks {
		m.slices = append(m.slices, llc.New(d, s.PerfectLLC))
	}
	return m
}

// InFlight returns the number of launches that have started and not ended.
func (m *Machine) InFlight() int { return len(m.launches) }

// Now returns the cycle up to which the machine has been simulated.
func (m *Machine) Now() int64 { return m.now }

// Picos returns the time of a cycle near the present.
func (m *Machine) Picos(cycle int64) int64 { return m.clock.Picos(cycle) }

// ElapsedPicos returns the present on the clock that kernels read, which goes on from one launch to the next.
func (m *Machine) ElapsedPicos() int64 {
	if len(m.launches) == 0 {
		return m.clock.EarlierPicos
	}
	return m.clock.EarlierPicos + m.clock.Picos(m.now)
}

// L2 returns a die's L2.
func (m *Machine) L2(die int) *l2.Cache { return m.dies[die].L2 }

// Slices returns the Infinity Cache, by HBM stack.
func (m *Machine) Slices() []*llc.Slice { return m.slices }

// Known reports whether the buffer that holds an address has its true contents.
func (m *Machine) Known(addr uint64) bool {
	region, _ := m.Memory.Find(addr)
	return !m.unknown[region.Start]
}

// Forget notes that the contents of some buffers, given by their starts, have not been computed.
func (m *Machine) Forget(buffers ...uint64) {
	for _, buffer := range buffers {
		m.unknown[buffer] = true
	}
}

// KnowAll notes that every buffer has its true contents.
func (m *Machine) KnowAll() { clear(m.unknown) }

// PassIdle moves the clocks that kernels read forward, on a machine with no launch in flight.
func (m *Machine) PassIdle(cycles, picos int64) {
	m.clock.EarlierCycles, m.clock.EarlierPicos = m.clock.EarlierCycles+cycles, m.clock.EarlierPicos+picos
}

// FlushL2 empties every L2. It leaves them alone while launches are in flight, whose waves wait for their lines.
func (m *Machine) FlushL2() {
	if len(m.launches) > 0 {
		return
	}
	for _, die := range m.dies {
		die.L2.Clear()
	}
}

// FlushLLC empties the Infinity Cache.
func (m *Machine) FlushLLC() {
	for _, slice := range m.slices {
		slice.Clear()
	}
}

// restart sets time to zero, for a launch from idle whose fixed overhead takes some time.
func (m *Machine) restart(overheadUS float64) {
	if m.mhz, m.governor = m.ClockMHz, nil; m.mhz == 0 {
		m.mhz, m.governor = m.Device.BoostMHz, power.NewGovernor(m.Device, m.Load, overheadUS)
	}
	m.clock = fabric.Clock{EarlierCycles: m.clock.EarlierCycles, EarlierPicos: m.clock.EarlierPicos}
	m.clock.SetMHz(0, m.mhz)
	m.now, m.epoch, m.work, m.finished, m.watchdog = 0, 0, 0, stats.Counters{}, newWatchdog()
	clear(m.writesFrom[:])
	for _, die := range m.dies {
		die.Restart()
	}
	for _, slice := range m.slices {
		slice.Restart()
	}
}

// answerHostCall serves the launch, if any, whose doorbell lies at an address.
func (m *Machine) answerHostCall(addr uint64) error {
	for _, l := range m.launches {
		if l.host.RingsAt(addr) {
			return l.host.Serve(m.Memory)
		}
	}
	return nil
}
