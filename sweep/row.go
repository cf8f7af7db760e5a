package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/report"
)

// schema is the version of a Row's JSON. Adding a key does not change it.
const schema = 1

// Row is the outcome of one configuration. It is the same on every run and every machine.
type Row struct {
	Schema int `json:"schema"`
	// Key identifies the configuration, with the contents of its files.
	Key string `json:"key"`
	// Params holds the target and the value of every axis.
	Params map[string]string `json:"params"`
	// Error says why there is no Result. Fault is set if the kernel is to blame, and not the configuration.
	Error string `json:"error,omitempty"`
	Fault bool   `json:"fault,omitempty"`
	*Result
}

// Result holds the main figures of a run, under the names that report.Run gives them.
type Result struct {
	Name              string  `json:"name"`
	GPU               string  `json:"gpu"`
	TimeUS            float64 `json:"time_us"`
	Cycles            int64   `json:"cycles"`
	ClockMHz          float64 `json:"clock_mhz"`
	TFLOPS            float64 `json:"tflops"`
	FLOPs             float64 `json:"flops"`
	BandwidthGBps     float64 `json:"bandwidth_gbps"`
	LatencyCycles     float64 `json:"latency_cycles"`
	MFMAUtilization   float64 `json:"mfma_utilization"`
	WavesPerSIMD      int     `json:"waves_per_simd"`
	LDSConflictCycles int64   `json:"lds_conflict_cycles"`
	L2HitRate         float64 `json:"l2_hit_rate"`
	LLCHitRate        float64 `json:"llc_hit_rate"`
	HBMBytes          int64   `json:"hbm_bytes"`
	PeakTFLOPS        float64 `json:"peak_tflops"`
	PeakHBMGBps       float64 `json:"peak_hbm_gbps"`
	Bottleneck        string  `json:"bottleneck"`
	Sampled           bool    `json:"sampled"`
	// CUUtilization and ExpectedError are utilization.cu and sampling.expected_error.
	CUUtilization float64  `json:"cu_utilization,omitempty"`
	ExpectedError float64  `json:"expected_error,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}

func newResult(dev *device.Device, r *report.Run) *Result {
	return &Result{
		CUUtilization: r.Utilization.CU, ExpectedError: cmp.Or(r.Sampling, &gpu.Sampling{}).ExpectedError,
		Name: r.Name, GPU: r.GPU, TimeUS: r.TimeUS, Cycles: r.Cycles, ClockMHz: r.ClockMHz, TFLOPS: r.TFLOPS, FLOPs: r.FLOPs,
		BandwidthGBps: r.BandwidthGBps, LatencyCycles: r.LatencyCycles, MFMAUtilization: r.MFMAUtilization,
		WavesPerSIMD: r.Occupancy.WavesPerSIMD, LDSConflictCycles: r.LDS.ConflictCycles, L2HitRate: r.L2.HitRate, LLCHitRate: r.LLC.HitRate,
		HBMBytes: r.HBM.ReadBytes + r.HBM.WriteBytes, PeakTFLOPS: r.PeakTFLOPS, PeakHBMGBps: dev.HBM.PeakGBps,
		Bottleneck: r.Bottleneck, Sampled: r.Sampled, Warnings: r.Warnings,
	}
}

// metric is a figure of a Result. Tables and plots show it times scale.
type metric struct {
	key, label string
	scale      float64
	lowIsGood  bool
	of         func(*Result) float64
}

var metrics = []metric{
	{"time_us", "time (µs)", 1, true, func(r *Result) float64 { return r.TimeUS }},
	{"tflops", "TFLOPS", 1, false, func(r *Result) float64 { return r.TFLOPS }},
	{"bandwidth_gbps", "bandwidth (GB/s)", 1, false, func(r *Result) float64 { return r.BandwidthGBps }},
	{"latency_cycles", "latency (cycles)", 1, true, func(r *Result) float64 { return r.LatencyCycles }},
	{"cycles", "cycles", 1, true, func(r *Result) float64 { return float64(r.Cycles) }},
	{"clock_mhz", "clock (MHz)", 1, false, func(r *Result) float64 { return r.ClockMHz }},
	{"mfma_utilization", "matrix busy (%)", 100, false, func(r *Result) float64 { return r.MFMAUtilization }},
	{"waves_per_simd", "waves per SIMD", 1, false, func(r *Result) float64 { return float64(r.WavesPerSIMD) }},
	{"lds_conflict_cycles", "LDS conflicts (cycles)", 1, true, func(r *Result) float64 { return float64(r.LDSConflictCycles) }},
	{"l2_hit_rate", "L2 hits (%)", 100, false, func(r *Result) float64 { return r.L2HitRate }},
	{"llc_hit_rate", "LLC hits (%)", 100, false, func(r *Result) float64 { return r.LLCHitRate }},
	{"hbm_bytes", "HBM traffic (MB)", 1e-6, true, func(r *Result) float64 { return float64(r.HBMBytes) }},
}

// Metrics names the figures by which rows can be sorted and plotted.
func Metrics() (keys []string) {
	for _, m := range metrics {
		keys = append(keys, m.key)
	}
	return keys
}

// findMetric also takes the start of a name, such as "time", if only one has it.
func findMetric(name string) (metric, error) {
	keys := slices.DeleteFunc(Metrics(), func(key string) bool { return !strings.HasPrefix(textfile.Key(key), textfile.Key(name)) })
	switch len(keys) {
	case 0:
		return metric{}, suggest.Unknown("metric", name, Metrics())
	case 1:
		return metrics[slices.Index(Metrics(), keys[0])], nil
	}
	return metric{}, fmt.Errorf("metric %q could be %s: give more of its name", name, strings.Join(keys, " or "))
}

func (m metric) shown(r *Row) float64 { return m.scale * m.of(r.Result) }

// compare puts the better row first, and rows without a result last.
func (m metric) compare(a, b *Row) int {
	switch {
	case a.Result == nil || b.Result == nil:
		return cmp.Compare(min(len(a.Error), 1), min(len(b.Error), 1))
	case m.lowIsGood:
		return cmp.Compare(m.of(a.Result), m.of(b.Result))
	}
	return cmp.Compare(m.of(b.Result), m.of(a.Result))
}
