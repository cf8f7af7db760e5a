package bench

import (
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/launch"
)

// The names of the cases that calibration, or the estimate of the Infinity Cache's hit rate, relies on.
const (
	LaunchOne     = "launch-one"
	LaunchDies    = "launch-dies"
	LaunchWaves   = "launch-waves"
	LaunchRounds  = "launch-rounds"
	LatencyLDS    = "latency-lds"
	LatencyScalar = "latency-scalar"
	LatencyL1     = "latency-l1"
	LatencyL2     = "latency-l2"
	LatencyLLC    = "latency-llc"
	LatencyHBM    = "latency-hbm"
	ReadOneCU     = "read-one-cu"
	ReadL2        = "read-l2"
	ReadLLC       = "read-llc"
	ReadHBM       = "read-hbm"
	WriteL2       = "write-l2"
	WriteLLC      = "write-llc"
	WriteHBM      = "write-hbm"
	MatrixLoop    = "mfma-loop"
	MatrixPower   = "gemm-power"
)

const (
	sweepThreads = 256
	groupsPerCU  = 4
)

func samples(quick bool) int {
	if quick {
		return 3
	}
	return 21
}

// Suite returns the microbenchmarks, sized for the device's caches, and then the library kernels.
func Suite(dev *device.Device, quick bool) []Case {
	cases := micros(dev, quick)
	for _, k := range library {
		options := k.full
		if quick {
			options = k.quick
		}
		if options == "" {
			continue
		}
		c := Case{Name: k.name, Target: entry(options), Caches: []Caches{Warm, Cold}, Samples: samples(quick), Counters: true}
		if quick {
			c.Caches = c.Caches[:1]
		}
		cases = append(cases, c)
	}
	return cases
}

// library gives a kernel and its options for the quick suite, where "" leaves it out, and for the full one.
var library = []struct{ name, quick, full string }{
	{MatrixLoop, "mfma mfmas=512", "mfma mfmas=16384"},
	{MatrixPower, "", "gemm m=4096 n=4864 k=4096"},
	{"mfma-fp8", "", "mfma dtype=fp8"},
	{"copy", "", "stream op=copy bytes=256MiB"},
	{"triad", "stream op=triad bytes=8MiB", "stream op=triad bytes=64MiB"},
	{"gemm-small", "gemm size=512 split-k=1", "gemm size=1024 split-k=1"},
	{"gemm", "", "gemm size=4096"},
	{"gemm-fp8", "", "gemm size=4096 dtype=fp8"},
	{"gemm-skinny", "", "gemm m=64 n=8192 k=4096 split-k=1"},
	{"gemm-conflicts", "gemm size=256 swizzle=none", "gemm size=2048 swizzle=none"},
	{"attention", "attention batch=1 heads=2 seq=256", "attention batch=2 heads=16 seq=1024"},
	{"decode", "", "decode batch=32 seq=1024 split-kv=1"},
	{"layernorm", "layernorm batch=1 seq=256 hidden=1024", "layernorm batch=4"},
	{"rotary", "rotary batch=1 heads=8 seq=512", "rotary batch=4"},
}

func entry(text string) *launch.Entry {
	words := strings.Fields(text)
	e := &launch.Entry{Target: words[0], Options: map[string]string{}}
	for _, option := range words[1:] {
		key, value, _ := strings.Cut(option, "=")
		e.Options[key] = value
	}
	return e
}

func micros(dev *device.Device, quick bool) []Case {
	// Longer runs make the timer's noise negligible on hardware, but are slow on the simulator.
	scale := 8
	if quick {
		scale = 1
	}
	l1, l2, llc := int64(dev.L1.Bytes), floorPower(int64(dev.L2.Bytes*dev.XCDs)), floorPower(int64(dev.LLC.Bytes))
	empty := func(groups, threads, lds int) Micro {
		return Micro{Kernel: Empty, Groups: groups, Threads: threads, LDS: lds}
	}
	chase := func(kernel string, groups int, bytes int64, steps int) Micro {
		return Micro{Kernel: kernel, Groups: groups, Threads: 64, LDS: 64 * lineBytes, Bytes: floorPower(bytes), Steps: steps}
	}
	// once visits no line twice, so that every step misses.
	once := func(lines int) Micro { return chase(Chase, 1, int64(lines)*lineBytes, lines-1) }
	oneCU := Micro{Kernel: Read, Groups: 1, Threads: 1024, Bytes: int64(scale) << 19, Steps: 8 * scale, Stride: 1}
	var cases []Case
	add := func(name string, m Micro, caches Caches) {
		c := Case{Name: name, Micro: &m, Caches: []Caches{caches}, Samples: samples(quick)}
		c.Counters = name == LatencyLLC || name == LatencyHBM || name == ReadLLC || name == ReadHBM
		if quick && (name == WriteHBM || strings.HasPrefix(m.Kernel, Chase)) {
			c.Samples = 1
		}
		cases = append(cases, c)
	}
	add(LaunchOne, empty(1, 64, 0), Warm)
	add(LaunchDies, empty(dev.XCDs, 64, 0), Warm)
	add(LaunchWaves, empty(dev.XCDs*2048*scale, 256, 0), Warm)
	add(LaunchRounds, empty(dev.CUs()*64*scale, 64, dev.LDS.Bytes), Warm)
	// A workgroup on every die keeps every L2 warm, wherever the next launch starts.
	add(LatencyLDS, chase(ChaseLDS, dev.XCDs, 64*lineBytes, 500*scale), Warm)
	add(LatencyScalar, chase(ChaseScalar, dev.XCDs, 8*lineBytes, 500*scale), Warm)
	add(LatencyL1, chase(Chase, dev.XCDs, 8*lineBytes, 300*scale), Warm)
	add(LatencyL2, chase(Chase, dev.XCDs, 2*l1, int(2*l1/lineBytes)*scale-1), Warm)
	add(LatencyLLC, once(256*scale), ColdL2)
	// This one is longer, to average over the refreshes of HBM.
	add(LatencyHBM, once(512*scale), Cold)
	// The limit on requests in flight matters most at HBM's latency. The quick suite empties only L2, which is much faster.
	add(ReadOneCU, oneCU, map[bool]Caches{true: ColdL2, false: Cold}[quick])
	hbm := min(llc/2*int64(scale), maxBytes)
	add(ReadL2, resident(dev, Read, l2/2, 8*l2*int64(min(scale, 4))), Warm)
	add(WriteL2, resident(dev, Write, l2/2, 4*l2*int64(min(scale, 4))), Warm)
	add(ReadLLC, Sweep(dev, Read, llc/4, llc/2*int64(min(scale, 4))), Warm)
	add(WriteLLC, Sweep(dev, Write, llc/2, llc/2*int64(min(scale, 4))), Warm)
	add(ReadHBM, Sweep(dev, Read, hbm, hbm), Cold)
	add(WriteHBM, Sweep(dev, Write, min(max(hbm, 2*llc), maxBytes), max(hbm, 3*llc/2)), Warm)
	return cases
}

// Sweep has the whole device move about traffic bytes, going round a footprint in order.
func Sweep(dev *device.Device, kernel string, footprint, traffic int64) Micro {
	m := Micro{Kernel: kernel, Groups: groupsPerCU * dev.CUs(), Threads: sweepThreads}
	m.Bytes = max(floorPower(footprint), m.chunkBytes())
	m.Steps, m.Stride = int(max(traffic/m.chunkBytes()/int64(m.Groups), 1)), m.Groups
	return m
}

// resident is a sweep that hits in L2: each chunk is always used by the same die, but not again by the same CU while it is in L1.
func resident(dev *device.Device, kernel string, footprint, traffic int64) Micro {
	m := Sweep(dev, kernel, footprint, traffic)
	m.Stride = 37 * dev.XCDs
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
	bytes = min(bytes, maxBytes)
	return Sweep(dev, Read, bytes, bytes), state != Warm
}

func floorPower(n int64) int64 { return 1 << (bits.Len64(uint64(n)) - 1) }
