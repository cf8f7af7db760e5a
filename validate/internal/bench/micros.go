package bench

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/device"
)

const (
	sweepThreads = 256
	groupsPerCU  = 4
)

// microSuite gathers the microbenchmarks for one device.
type microSuite struct {
	dev   *device.Device
	quick bool
	// scale lengthens the runs. That makes the timer's noise negligible on hardware, but is slow on the simulator.
	scale int
	cases []Case
}

func micros(dev *device.Device, quick bool) []Case {
	s := &microSuite{dev: dev, quick: quick, scale: 8}
	if quick {
		s.scale = 1
	}
	s.addLaunches()
	s.addLatencies()
	s.addStreams()
	s.addAtomicsAndFences()
	s.addLitmusTests()
	s.addLoads()
	return s.cases
}

// add appends a case. The quick suite repeats only the few whose noise matters most.
func (s *microSuite) add(name string, m Micro, caches Caches) {
	c := Case{Name: name, Micro: &m, Caches: []Caches{caches}, Samples: samples(s.quick)}
	c.Counters = slices.Contains([]string{LatencyLLC, LatencyHBM, ReadLLC, ReadHBM}, name)
	if s.quick && !slices.Contains([]string{LaunchOne, ReadOneCU, ReadL2, WriteL2, ReadLLC, WriteLLC}, name) || m.Kernel == Litmus {
		c.Samples = 1
	}
	s.cases = append(s.cases, c)
}

func (s *microSuite) addLaunches() {
	dev := s.dev
	empty := func(name string, groups, threads int) {
		s.add(name, Micro{Kernel: Empty, Groups: groups, Threads: threads}, Warm)
	}
	empty(LaunchOne, 1, 64)
	empty(LaunchDies, dev.XCDs, 64)
	empty(LaunchWaves, dev.XCDs*512*s.scale, 1024)
	empty(LaunchGroups, dev.XCDs*2048*s.scale, 64)
	// Each workgroup idles for longer than its die needs to fill every CU, or the row would measure that rate again.
	idle := int(1.5*dev.DispatchCycles(1)*float64(dev.CUsPerXCD))/idleStepCycles + 1
	s.add(LaunchRounds, Micro{Kernel: Empty, Groups: dev.CUs() * 32 * s.scale, Threads: 64, LDS: dev.LDS.Bytes, Steps: min(idle, mostIdleSteps)}, Warm)
}

func (s *microSuite) addLatencies() {
	chase := func(kernel string, groups int, bytes int64, steps int) Micro {
		return Micro{Kernel: kernel, Groups: groups, Threads: 64, LDS: 64 * lineBytes, Bytes: floorPower(bytes), Steps: steps}
	}
	// once visits no line twice, so that every step misses.
	once := func(lines int) Micro { return chase(Chase, 1, int64(lines)*lineBytes, lines-1) }
	// A workgroup on every die keeps every L2 warm, wherever the next launch starts.
	dies, l1 := s.dev.XCDs, int64(s.dev.L1.Bytes)
	s.add(LatencyLDS, chase(ChaseLDS, dies, 64*lineBytes, 500*s.scale), Warm)
	s.add(LatencyScalar, chase(ChaseScalar, dies, 8*lineBytes, 500*s.scale), Warm)
	s.add(LatencyL1, chase(Chase, dies, 8*lineBytes, 300*s.scale), Warm)
	s.add(LatencyL2, chase(Chase, dies, 2*l1, int(2*l1/lineBytes)*s.scale-1), Warm)
	s.add(LatencyLLC, once(256*s.scale), ColdL2)
	// This one is longer, to average over the refreshes of HBM.
	distant := once(512 * s.scale)
	if s.quick {
		distant.Steps = 320
	}
	s.add(LatencyHBM, distant, Cold)
	atomic := once(64 * s.scale)
	atomic.Kernel, atomic.Threads = ChaseAtomic, 1
	s.add("latency-atomic", atomic, Warm)
}

func (s *microSuite) addStreams() {
	dev, passes := s.dev, int64(min(s.scale, 4))
	l2, llc := floorPower(int64(dev.L2.Bytes)), floorPower(int64(dev.LLC.Bytes))
	hbm := min(llc/2*int64(s.scale), maxBytes)
	// The limit on requests in flight matters most at HBM's latency. The quick suite empties only L2, which is much faster.
	oneCU := Micro{Kernel: Read, Groups: 1, Threads: 1024, Bytes: int64(s.scale) << 19, Steps: 8 * s.scale, Stride: 1}
	s.add(ReadOneCU, oneCU, map[bool]Caches{true: ColdL2, false: Cold}[s.quick])
	s.add(ReadL2, s.resident(Read, "", l2/2, 8*l2*passes), Warm)
	s.add(WriteL2, s.resident(Write, "", dirtyBytes(dev)/2, 8*l2*passes), Warm)
	s.add(ReadLLC, Sweep(dev, Read, llc/4, llc/2*passes), Warm)
	s.add(WriteLLC, Sweep(dev, Write, llc/2, llc/2*passes), Warm)
	s.add(ReadHBM, Sweep(dev, Read, hbm, hbm), Cold)
	s.add(WriteHBM, Sweep(dev, Write, min(max(hbm, 2*llc), maxBytes), max(hbm, 3*llc/2)), Warm)

	// No parameter is fitted to the rest. They tell whether the rules for cache bits, and for the dies' own links, are right.
	s.add("read-l2-nt", s.resident(Read, "nt", l2/2, 2*l2*passes), Warm)
	s.add("write-l2-nt", s.resident(Write, "nt", dirtyBytes(dev)/2, l2*passes), Warm)
	s.add("write-through", s.resident(Write, "sc0 sc1", dirtyBytes(dev)/2, l2*passes), Warm)
	if dev.XCDs > 1 {
		alone := s.resident(Read, "", min(4*l2, llc/2), 4*l2*passes)
		alone.OneDie, alone.Stride = true, alone.Groups/dev.XCDs
		s.add("read-one-die", alone, Warm)
	}
	if !s.quick {
		streaming := Sweep(dev, Read, hbm, hbm)
		streaming.Bits = "nt"
		s.add("read-hbm-nt", streaming, Cold)
	}
}

// dirtyBytes is how much an L2 keeps dirty. A store past that is written back, so its rate is the fabric's.
func dirtyBytes(dev *device.Device) int64 { return int64(float64(dev.L2.Bytes) * dev.L2.DirtyShare) }

// resident has each die move about traffic bytes in a footprint of its own. No CU comes back to a chunk while it is in L1.
func (s *microSuite) resident(kernel, cacheBits string, footprint, traffic int64) Micro {
	m := Sweep(s.dev, kernel, footprint, traffic*int64(s.dev.XCDs))
	m.Dies, m.Stride, m.Bits = s.dev.XCDs, 37, cacheBits
	return m
}

func (s *microSuite) addAtomicsAndFences() {
	dev, cus := s.dev, s.dev.CUs()
	// The footprint of the adds is spread over every channel, and stays in the Infinity Cache.
	const stepsAtOneAddress = 1024
	groups := groupsPerCU * cus
	spread := Micro{Kernel: Add, Groups: groups, Threads: sweepThreads, Bytes: floorPower(int64(dev.LLC.Bytes) / 8), Steps: 16 * s.scale, Stride: groups}
	s.add(AtomicSpread, spread, Warm)
	s.add(AtomicOne, Micro{Kernel: Add, Groups: cus, Threads: 1, Bytes: 4, Steps: max(stepsAtOneAddress*s.scale/cus, 1)}, Warm)
	s.add(FenceAcquire, Micro{Kernel: Fence, Groups: cus, Threads: 64, Steps: 2 * s.scale, Fence: acquire}, Warm)
	s.add(FenceRelease, Micro{Kernel: Fence, Groups: cus, Threads: 64, Steps: 2 * s.scale, Fence: release}, Warm)
	dirty := Micro{Kernel: Write, Groups: cus, Threads: 64, Bytes: floorPower(dirtyBytes(dev) / 2), Steps: 2 * s.scale, Stride: 37, Dies: dev.XCDs, Fence: release}
	s.add("fence-dirty", dirty, Warm)
}

func (s *microSuite) addLitmusTests() {
	const mostPairsOnADie, polls = 8, 1 << 16
	pairs := s.dev.XCDs * min(s.dev.CUsPerXCD/2, mostPairsOnADie, s.scale)
	for _, t := range []struct {
		name string
		Micro
	}{
		{"near-plain", Micro{Fence: release}},
		{"near-sc1-load", Micro{ReaderBits: "sc1"}},
		{"near-acquire", Micro{ReaderFence: acquire}},
		{"far-sc1-load", Micro{Stride: 1, ReaderBits: "sc1"}},
		{"far-acquire", Micro{Stride: 1, ReaderFence: acquire}},
		{"far-nt", Micro{Stride: 1, Bits: "sc0 nt", ReaderBits: "sc0 nt"}},
		{"far-sc1", Micro{Stride: 1, Bits: "sc1", ReaderBits: "sc1"}},
		{"far-fenced", Micro{Stride: 1, Fence: release, ReaderFence: acquire}},
	} {
		// Taking all of LDS keeps each workgroup on a CU of its own.
		t.Kernel, t.Groups, t.Threads, t.LDS, t.Steps, t.Bytes = Litmus, 2*pairs, 64, s.dev.LDS.Bytes, polls, ceilPower(int64(pairs)*pairBytes)
		if pairs > 0 && t.Stride < s.dev.XCDs {
			s.add("litmus-"+t.name, t.Micro, Warm)
		}
	}
}

// addLoads adds the rows that draw power. The quick suite does not hold them, so it sees the clock of a burst.
func (s *microSuite) addLoads() {
	dev := s.dev
	load := Micro{Kernel: Load, Groups: dev.CUs(), Threads: loadThreads, LDS: dev.LDS.Bytes, Steps: 64, Rounds: 8}
	load.Bytes = load.chunkBytes()
	resident, streaming := Sustained, Sustained
	if s.quick {
		load.Steps, resident, streaming = 2, Warm, Cold
	}
	for _, row := range [][2]string{{PowerBF16, "bf16"}, {PowerFP8, "fp8"}, {PowerInt8, "i8"}} {
		load.Operands = row[1]
		s.add(row[0], load, resident)
	}
	// A stream alone may stay within the power limit, so it runs beside MFMAs. There are enough of those to set the pace
	// at the clock that is likely, and the stream is long enough to miss the Infinity Cache.
	const roundCycles, likelyClock, likelyRate = 512, 0.7, 0.7
	stepBytes := float64(load.chunkBytes()) * float64(load.Groups)
	gbps := likelyRate * min(dev.HBM.PeakGBps*dev.HBM.ReadEfficiency, dev.Fabric.ReadGBps*float64(dev.XCDs))
	load.Operands, load.Stride, load.Rounds = "bf16", load.Groups, int(math.Ceil(stepBytes/gbps*likelyClock*dev.BoostMHz/1e3/roundCycles))
	if !s.quick {
		load.Steps = int(math.Ceil(4 * float64(dev.LLC.Bytes) / stepBytes))
	}
	load.Bytes = min(ceilPower(int64(stepBytes)*int64(load.Steps+1)), maxBytes)
	s.add(PowerHBM, load, streaming)
}

// Isolates reports whether a row measures on a device what its name says. Those of release 0.1.0 do not all.
func Isolates(dev *device.Device, c Case) bool {
	switch m := c.Micro; {
	case m == nil:
		return false
	case c.Name == WriteL2:
		return m.footprint() < dirtyBytes(dev)*int64(dev.XCDs)
	case c.Name == LaunchWaves:
		return dev.DispatchCycles(m.Threads/64) > dev.Dispatch.LeastGroupCycles
	case c.Name == LaunchRounds:
		return float64(m.Steps*idleStepCycles+dev.Dispatch.TurnoverCycles) > dev.DispatchCycles(1)*float64(dev.CUsPerXCD)
	}
	return true
}

// Sweep has the whole device move about traffic bytes, going round a footprint in order.
func Sweep(dev *device.Device, kernel string, footprint, traffic int64) Micro {
	m := Micro{Kernel: kernel, Groups: groupsPerCU * dev.CUs(), Threads: sweepThreads}
	m.Bytes = max(floorPower(footprint), m.chunkBytes())
	m.Steps, m.Stride = int(max(traffic/m.chunkBytes()/int64(m.Groups), 1)), m.Groups
	return m
}

// Eviction returns the sweep that brings about a state of the caches, if it needs one.
func Eviction(dev *device.Device, state Caches, quick bool) (Micro, bool) {
	bytes := 2 * int64(dev.L2.Bytes*dev.XCDs)
	if state == Cold {
		bytes = 2 * int64(dev.LLC.Bytes)
		if !quick {
			bytes *= 2
		}
	}
	bytes = min(ceilPower(bytes), maxBytes)
	return Sweep(dev, Read, bytes, bytes), state == Cold || state == ColdL2
}

func floorPower(n int64) int64 { return 1 << (bits.Len64(uint64(max(n, 1))) - 1) }
func ceilPower(n int64) int64  { return floorPower(2*n - 1) }
