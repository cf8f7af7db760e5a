package llm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

// The limits of a request. Eight GPUs are as many as are linked to each other directly.
const (
	MaxBatch          = 8192
	MaxBatches        = 32
	MaxContext        = 1 << 24
	MaxTensorParallel = 8
)

// linkGBps is the rate of an Infinity Fabric link in each direction: 16 bits at 32 and at 38.4 Gbit/s (AMD's CDNA 4 white paper).
var linkGBps = map[isa.Arch]float64{isa.GFX942: 64, isa.GFX950: 76.8}

// Report is the decode step at one or more batches. Its JSON form is that of "cdnasim llm --json",
// where the first batch also stands at the top level.
type Report struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Model  string `json:"model"`
	Serving
	// GPUBytes is the memory of one GPU.
	GPUBytes int64 `json:"gpu_bytes"`
	*Step
	Batches  []*Step  `json:"batches"`
	Warnings []string `json:"warnings,omitempty"`
}

// Step is one new token for every request of a batch. Sizes are those on one GPU, and rates those of all together.
type Step struct {
	Batch           int     `json:"batch"`
	StepUS          float64 `json:"step_us"`
	TokensPerSecond float64 `json:"tokens_per_second"`
	// HBMUtilization is HBM's busy share of the step, and MFMAUtilization that of the matrix units.
	HBMUtilization  float64 `json:"hbm_utilization"`
	MFMAUtilization float64 `json:"mfma_utilization"`
	// MemoryBytes is WeightBytes plus CacheBytes.
	MemoryBytes int64    `json:"memory_bytes"`
	WeightBytes int64    `json:"weight_bytes"`
	CacheBytes  int64    `json:"cache_bytes"`
	Fits        bool     `json:"fits"`
	Kernels     []Kernel `json:"kernels"`
}

// Kernel is one use of a kernel in a step, which happens Count times and takes TimeUS each time.
type Kernel struct {
	Name       string  `json:"name"`
	Count      int     `json:"count"`
	TimeUS     float64 `json:"time_us"`
	Share      float64 `json:"share"`
	Bottleneck string  `json:"bottleneck"`
	// Command simulates the kernel alone. If Scale is set, the real problem is so many times larger than that.
	Command string  `json:"command,omitempty"`
	Scale   float64 `json:"scale,omitempty"`
	// Estimate marks a time that comes from a formula and not from the simulator.
	Estimate bool `json:"estimate,omitempty"`
}

// job is a distinct kernel.
type job struct {
	launch *launch.Launch
	run    *report.Run
}

func (o op) command() string {
	words := []string{"cdnasim", "run", o.kernel}
	for _, name := range slices.Sorted(maps.Keys(o.options)) {
		if words = append(words, "--"+name); o.options[name] != "true" {
			words = append(words, o.options[name])
		}
	}
	return plain.Shell(words...)
}

// Run simulates each distinct kernel of a step at each batch. progress may be nil, and is called from any thread.
func Run(ctx context.Context, dev *device.Device, m *Model, s Serving, batches []int, settings report.Settings, progress func(done float64)) (*Report, error) {
	s, err := s.resolve(m)
	if err != nil {
		return nil, err
	}
	var plans []*plan
	var jobs []*job
	byCommand := map[string]*job{}
	for _, batch := range batches {
		plans = append(plans, newPlan(m, s, batch))
		for _, o := range plans[len(plans)-1].ops {
			if byCommand[o.command()] != nil {
				continue
			}
			l, err := kernels.Build(o.kernel, dev, o.options)
			if err != nil {
				return nil, fmt.Errorf("the library has no kernel for this model's %s at batch %d: %w", o.name, batch, err)
			}
			jobs = append(jobs, &job{launch: l})
			byCommand[o.command()] = jobs[len(jobs)-1]
		}
	}
	// The largest go first, so that no core is left alone with one at the end.
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(b.launch.Bytes, a.launch.Bytes) })
	var done atomic.Int64
	if err := parallel.Each(ctx, len(jobs), settings.Options.Threads, func(ctx context.Context, i, threads int) (err error) {
		settings := settings
		settings.Options.Threads = threads
		if jobs[i].run, err = report.Simulate(ctx, dev, jobs[i].launch, settings); progress != nil {
			progress(float64(done.Add(1)) / float64(len(jobs)))
		}
		return err
	}); err != nil {
		return nil, err
	}
	r := &Report{Schema: 1, GPU: dev.Name, Model: m.Family, Serving: s, GPUBytes: dev.HBM.Bytes}
	for _, p := range plans {
		r.Batches = append(r.Batches, p.step(dev, byCommand))
	}
	if r.Step = r.Batches[0]; m.Positions > 0 && s.Context > m.Positions {
		r.Warnings = append(r.Warnings, fmt.Sprintf("--context %d is past the model's max_position_embeddings of %d", s.Context, m.Positions))
	}
	if settings.Launches > 1 {
		r.Warnings = append(r.Warnings, "with --launches, weights that fit the Infinity Cache are found there, as they would not be in a real step")
	}
	return r, nil
}

// AddToCommands appends a flag to the command of each kernel.
func (r *Report) AddToCommands(flag string) {
	for _, s := range r.Batches {
		for i, k := range s.Kernels {
			if k.Command != "" {
				s.Kernels[i].Command += " " + plain.Shell(flag)
			}
		}
	}
}

func (p *plan) step(dev *device.Device, jobs map[string]*job) *Step {
	// Sizes that no GPU could hold are only kept from overflowing.
	const mostBytes = 1 << 61
	s := &Step{Batch: p.batch, WeightBytes: int64(min(p.weights, mostBytes)), CacheBytes: int64(min(p.cache, mostBytes))}
	s.MemoryBytes = s.WeightBytes + s.CacheBytes
	s.Fits = s.MemoryBytes <= dev.HBM.Bytes
	var hbmUS, matrixUS float64
	for _, o := range p.ops {
		run := jobs[o.command()].run
		running := float64((run.TimeUS - run.OverheadUS) * o.scale)
		k := Kernel{Name: o.name, Count: o.count, TimeUS: run.TimeUS, Bottleneck: run.Bottleneck, Command: o.command()}
		if o.scale != 1 {
			k.TimeUS, k.Scale = run.OverheadUS+running, o.scale
		}
		s.Kernels = append(s.Kernels, k)
		hbmUS += float64(float64(o.count) * running * run.Utilization.HBM)
		matrixUS += float64(float64(o.count) * running * run.MFMAUtilization * run.Utilization.CU)
	}
	if p.allReduces > 0 {
		// Each GPU sends every other its part of the rows, and then its sums: two launches, with all links at their peak.
		overheadUS := jobs[p.ops[0].command()].run.OverheadUS
		exchangeUS := func(bytes int) float64 { return overheadUS + float64(bytes)/(1e3*linkGBps[dev.Arch]) }
		s.Kernels = append(s.Kernels,
			Kernel{Name: "all-reduce", Count: p.allReduces, TimeUS: 2 * exchangeUS(2*p.batch*p.Hidden/p.TensorParallel), Bottleneck: "links", Estimate: true},
			Kernel{Name: "all-gather of logits", Count: 1, TimeUS: exchangeUS(2 * p.batch * p.share(p.Vocabulary)), Bottleneck: "links", Estimate: true})
	}
	for _, k := range s.Kernels {
		s.StepUS += float64(float64(k.Count) * k.TimeUS)
	}
	for i, k := range s.Kernels {
		s.Kernels[i].Share = float64(k.Count) * k.TimeUS / s.StepUS
	}
	s.TokensPerSecond, s.HBMUtilization, s.MFMAUtilization = 1e6*float64(p.batch)/s.StepUS, hbmUS/s.StepUS, matrixUS/s.StepUS
	return s
}

// memoryBound reports whether HBM is busier than the matrix units.
func (s *Step) memoryBound() bool { return s.HBMUtilization >= s.MFMAUtilization }
