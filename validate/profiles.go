package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
)

// CompareProfiles simulates a target's launches against the CSV files, or folders of them, that rocprofv3 or
// rocprof-compute wrote. A launch is compared with the dispatches of the same kernel, grid and workgroup size.
// profiledAs, if set, is the kernel's name in the files.
func CompareProfiles(ctx context.Context, paths []string, profiledAs string, options Options) (*Comparison, error) {
	profile, err := rocprof.Read(paths...)
	if err != nil {
		return nil, err
	}
	if options.Target == nil {
		return nil, fmt.Errorf("a profiler's file holds no code: name the kernel's file as the target, with its launch. %s", contents(profile.Dispatches))
	}
	set, source, err := resolveFor(profile.System, options)
	if err != nil {
		return nil, err
	}
	c := newComparison(set.Device, source, false)
	used := map[*rocprof.Dispatch]bool{}
	for _, l := range set.Launches {
		options.logf("simulating %s", plain.Line(l.Name))
		dispatches, err := dispatchesOf(profile, l, profiledAs)
		if err != nil {
			c.Skipped = append(c.Skipped, err.Error())
			continue
		}
		for _, d := range dispatches {
			used[d] = true
		}
		c.Skipped = append(c.Skipped, describeGaps(l.Name, dispatches)...)
		if err := c.addDispatches(ctx, set.Device, l, dispatches, options.Simulation); err != nil {
			return nil, err
		}
	}
	if len(c.Times)+len(c.Counts) == 0 {
		return nil, errors.New(strings.Join(c.Skipped, "\n"))
	}
	c.Unused = append(c.Unused, describeUnused(profile.Dispatches, used)...)
	return c.finish(), nil
}

// resolveFor builds the target for the profiled GPU, as far as the files tell which that was.
func resolveFor(system *rocprof.System, options Options) (set *target.Set, source string, err error) {
	spec, model := *options.Target, options.GPU
	spec.GPU, spec.Partition, source = "", options.Partition, "profiler files that do not name their GPU"
	if system != nil {
		hardware := recording.Device{
			Name: system.Model, Arch: system.Arch, CUs: system.CUs, XCDs: system.XCDs, ROCm: system.ROCm,
			ComputePartition: system.ComputePartition, MemoryPartition: system.MemoryPartition,
		}
		if model, err = options.modelFor(hardware); err != nil {
			return nil, "", err
		}
		source = hardware.String()
	}
	if model == nil {
		set, err = target.Resolve(spec)
	} else if system != nil {
		set, err = target.ResolveOn(model, spec)
	} else if model, err = model.Partitioned(options.Partition); err == nil {
		set, err = target.ResolveOn(model, spec)
	}
	if err != nil {
		return nil, "", err
	}
	return set, source, set.Separate(context.Background())
}

func dispatchesOf(profile *rocprof.Profile, l *launch.Launch, profiledAs string) ([]*rocprof.Dispatch, error) {
	name := l.Kernel.Name
	if profiledAs != "" {
		name = profiledAs
	}
	named := profile.Named(name)
	if len(named) == 0 {
		return nil, fmt.Errorf("no dispatch is of %s; --profiled-as gives its name in the files. %s", plain.Line(rocprof.BaseName(name)), contents(profile.Dispatches))
	}
	threads := int64(l.Threads())
	items := threads * int64(l.Grid[0]) * int64(l.Grid[1]) * int64(l.Grid[2])
	alike := slices.DeleteFunc(slices.Clone(named), func(d *rocprof.Dispatch) bool {
		return d.Items != 0 && d.Items != items || d.Threads != 0 && d.Threads != threads
	})
	if len(alike) == 0 {
		return nil, fmt.Errorf("no dispatch of %s has %d workgroups of %d threads. %s", plain.Line(l.Name), items/threads, threads, contents(named))
	}
	return alike, nil
}

// addDispatches takes medians over the dispatches. A time from a kernel trace is preferred, since collecting counters disturbs it.
func (c *Comparison) addDispatches(ctx context.Context, model *device.Device, l *launch.Launch, dispatches []*rocprof.Dispatch, options gpu.Options) error {
	traced, profiled := recording.Timing{Caches: bench.Warm}, recording.Timing{Caches: bench.ColdL2}
	values := map[string][]float64{}
	for _, d := range dispatches {
		if len(d.Counters) == 0 {
			traced.SamplesUS = append(traced.SamplesUS, d.TimesUS...)
		} else {
			profiled.SamplesUS = append(profiled.SamplesUS, d.TimesUS...)
		}
		for _, counter := range rocprof.Compared {
			if all := d.Values(counter); all != nil {
				values[counter] = append(values[counter], all...)
			}
		}
	}
	timing, note := traced, ""
	if len(traced.SamplesUS) == 0 {
		timing, note = profiled, "timed while counters ran"
	} else if n := len(profiled.SamplesUS); n > 0 {
		c.Unused = append(c.Unused, fmt.Sprintf("%s: %s taken while counters ran, since a kernel trace has better ones", plain.Line(l.Name), plain.Plural(n, "time")))
	}
	if len(timing.SamplesUS)+len(values) == 0 {
		c.Skipped = append(c.Skipped, plain.Line(l.Name)+": its dispatches have neither whole timestamps nor any of "+strings.Join(rocprof.Compared, ", "))
		return nil
	}
	results, err := bench.Simulate(ctx, model, l, options, []bench.Caches{timing.Caches, bench.ColdL2}, nil)
	if err != nil {
		return err
	}
	if len(timing.SamplesUS) > 0 {
		point := timePoint(&recording.Row{Case: bench.Case{Name: l.Name}}, timing, results[timing.Caches].TimeUS)
		point.Note = strings.TrimSuffix(fmt.Sprintf("median of %d, %s", len(timing.SamplesUS), note), ", ")
		c.Times = append(c.Times, point)
	}
	medians, total := map[string]float64{}, 0.0
	for counter, all := range values {
		medians[counter] = recording.Median(all)
		total += medians[counter]
	}
	if waves, counted := medians[rocprof.Waves]; len(medians) > 0 && (counted && waves == 0 || total == 0 && len(medians) > 2) {
		c.Skipped = append(c.Skipped, plain.Line(l.Name)+": its counters read zero, as they do on virtual functions")
		return nil
	}
	before := len(c.Counts)
	if c.addCounters(l.Name, medians, results[bench.ColdL2]); len(c.Counts) == before && len(timing.SamplesUS) == 0 {
		c.Skipped = append(c.Skipped, plain.Line(l.Name)+": it has no time, and its counters are zero on both sides; collect "+rocprof.Waves+" or a kernel trace too")
	}
	return nil
}
