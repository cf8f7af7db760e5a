package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/kernels"
)

// samplingCases gives each launch as a GPU, a library kernel and its options.
var samplingCases = []string{
	"mi355x/die gemm m=3840 n=7680 k=4096 tile=192x256x64 order=row",
	"mi355x/die gemm m=3840 n=7680 k=4096 tile=192x256x64 order=window:8",
	"mi355x/die gemm m=6144 n=6144 k=8192 dtype=fp8",
	"mi355x/die gemm m=20480 n=8192 k=512",
	"mi355x/die gemm m=2048 n=1024 k=49152 schedule=interleave",
	"mi355x/die gemm size=4096 tile=128x128x64 schedule=simple",
	"mi355x/die gemm m=2048 n=4096 k=12288 schedule=specialized",
	"mi300x/die gemm m=4096 n=4096 k=5120",
	"mi355x/die attention batch=4 heads=32 seq=2048",
	"mi355x/die attention batch=8 heads=32 seq=2048 causal=true",
	"mi355x/thin attention batch=1 heads=1 seq=16384 head-dim=64",
	"mi300x/die attention batch=1 heads=16 kv-heads=2 seq=8192",
	"mi355x/thin attention batch=8 heads=32 seq=1024 backward=true only-main=true",
	"mi355x/thin decode batch=512 seq=1024 split-kv=1",
	"mi355x/thin stream op=copy bytes=512MiB",
	"mi355x/thin stream op=read bytes=16MiB passes=64",
	"mi300x/thin stream op=triad bytes=640MiB",
	"mi300x/thin stream op=write bytes=768MiB",
	"mi355x/thin layernorm batch=16",
	"mi355x/thin layernorm batch=48 access=strided",
	"mi300x/thin rotary batch=64",
	"mi355x/thin mfma mfmas=262144",
	"mi300x/thin mfma dtype=fp8 waves-per-simd=2 mfmas=131072",
}

// eighths gives two ways to cut a GPU to an eighth: by the parameters that shrink beside those in sharedByDies.
var eighths = map[string][]string{
	"die":  {"xcds", "hbm.stacks"},
	"thin": {"cus_per_xcd", "l2.bytes", "l2.channels", "tlb.reach_bytes", "fabric.read_gbps", "fabric.write_gbps", "hbm.channels_per_stack"},
}

var sharedByDies = []string{"llc.bytes", "hbm.peak_gbps", "power.idle_w", "power.limit_w"}

// eighth returns a GPU such as mi355x/die, which is one whole die, or mi355x/thin, which has an eighth of every die.
func eighth(name string) (*device.Device, error) {
	whole, cut, _ := strings.Cut(name, "/")
	d, err := device.Load(whole)
	for _, key := range slices.Concat(eighths[cut], sharedByDies) {
		var p device.Parameter
		if err == nil {
			p, err = d.Parameter(key)
		}
		if err == nil {
			d, err = d.With(key, math.Round(p.Value/8), device.Inferred, "an eighth of "+whole)
		}
	}
	return d, err
}

func simulateCase(ctx context.Context, text string, options gpu.Options) (*gpu.Result, error) {
	words := strings.Fields(text)
	d, err := eighth(words[0])
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	if words[1] == "gemm" {
		settings["split-k"] = "1"
	}
	for _, word := range words[2:] {
		name, value, _ := strings.Cut(word, "=")
		settings[name] = value
	}
	l, err := kernels.Build(words[1], d, settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	return gpu.Run(ctx, d, l, options)
}

// sampling compares extrapolated launches with exact ones, on GPUs small enough for the exact runs to take a few minutes.
func sampling(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "launch, on an eighth of the GPU\tskipped\texact us\terror\texpected\tL1\tL2\tLLC")
	var timeErrors, hitErrors, skips []float64
	// Each case runs exactly and then extrapolated.
	results := make([]*gpu.Result, 2*len(samplingCases))
	if err := parallel.Each(context.Background(), len(results), 0, func(ctx context.Context, i, threads int) (err error) {
		results[i], err = simulateCase(ctx, samplingCases[i/2], gpu.Options{Exact: i%2 == 0, Threads: threads})
		return err
	}); err != nil {
		return err
	}
	for i, text := range samplingCases {
		exact, got := results[2*i], results[2*i+1]
		if !got.Sampled {
			got.Sampling = &gpu.Sampling{Simulated: 1}
		}
		skipped, off := 100*(1-got.Sampling.Simulated), 100*(got.TimeUS/exact.TimeUS-1)
		fmt.Fprintf(table, "%s\t%.0f%%\t%.0f\t%+.2f%%\t%.1f%%", text, skipped, exact.TimeUS, off, 100*got.Sampling.ExpectedError)
		for _, points := range []float64{got.L1.HitRate - exact.L1.HitRate, got.L2.HitRate - exact.L2.HitRate, got.LLC.HitRate - exact.LLC.HitRate} {
			fmt.Fprintf(table, "\t%+.1f", 100*points)
			hitErrors = append(hitErrors, 100*math.Abs(points))
		}
		fmt.Fprintln(table)
		timeErrors, skips = append(timeErrors, math.Abs(off)), append(skips, skipped)
	}
	slices.Sort(timeErrors)
	fmt.Fprintf(table, "\n%d launches, each skipping at least %.0f%%: time within %.2f%% at the median and %.2f%% at worst, hit rates within %.1f points\n",
		len(skips), math.Floor(slices.Min(skips)), timeErrors[len(timeErrors)/2], slices.Max(timeErrors), slices.Max(hitErrors))
	return table.Flush()
}
