package bench

import (
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/launch"
)

// The names of the cases that calibration, or the estimate of the Infinity Cache's hit rate, relies on.
const (
	LaunchOne     = "launch-one"
	LaunchDies    = "launch-dies"
	LaunchWaves   = "launch-waves"
	LaunchGroups  = "launch-groups"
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
	AtomicSpread  = "atomic-spread"
	AtomicOne     = "atomic-one"
	FenceAcquire  = "fence-acquire"
	FenceRelease  = "fence-release"
	PowerBF16     = "power-bf16"
	PowerFP8      = "power-fp8"
	PowerInt8     = "power-int8"
	PowerHBM      = "power-hbm"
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
			c.Caches, c.Samples = c.Caches[:1], 2
		}
		cases = append(cases, c)
	}
	return cases
}

// library gives a kernel and its options for the quick suite, where "" leaves it out, and for the full one.
var library = []struct{ name, quick, full string }{
	{"mfma-loop", "mfma mfmas=512", "mfma mfmas=16384"},
	{"gemm-power", "", "gemm m=4096 n=4864 k=4096"},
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
