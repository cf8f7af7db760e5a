package published

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// Options choose the rows and the model.
type Options struct {
	// Rows holds patterns such as "chase.*" for the ids of the rows. None means all.
	Rows []string
	// AITER is the folder of a checkout of ROCm/aiter. Without it, the rows that need its binaries are skipped.
	AITER string
	// Code is a folder with the files that the whole launches name. Rows whose files are not there are skipped.
	Code string
	// GPU, if set, replaces the built-in GPU of the same name.
	GPU *device.Device
	// Exact and Threads are as in gpu.Options.
	Exact   bool
	Threads int
	// Progress, if set, is called after each experiment with the share that is done.
	Progress func(done float64)
}

// trial is one experiment, which may give several rows.
type trial struct {
	row   row
	found figures
	err   error
}

// Compare repeats the published experiments on the simulator.
func Compare(ctx context.Context, o Options) (*Comparison, error) {
	rows, err := selectRows(o.Rows)
	if err != nil {
		return nil, err
	}
	if o.GPU != nil && !slices.ContainsFunc(device.Builtin(), func(d *device.Device) bool { return strings.EqualFold(d.Name, o.GPU.Name) }) {
		return nil, fmt.Errorf(`no row is from a GPU named %q: give the device file the "name" of the built-in GPU that it replaces`, o.GPU.Name)
	}
	var trials []*trial
	trialOf := map[string]*trial{}
	key := func(r row) string { return r.board() + r.workload + string(r.params) }
	for _, r := range rows {
		if trialOf[key(r)] == nil {
			trials = append(trials, &trial{row: r})
			trialOf[key(r)] = trials[len(trials)-1]
		}
	}
	runAll(ctx, trials, o)
	c := &Comparison{Rows: []Row{}, Skipped: []Skipped{}}
	for _, r := range rows {
		t := trialOf[key(r)]
		value, counted := t.found[r.metric]
		var reason notRun
		switch {
		case errors.As(t.err, &reason):
			c.Skipped = append(c.Skipped, Skipped{r.id, string(reason)})
		case t.err != nil:
			return nil, fmt.Errorf("%s: %w", r.id, t.err)
		case !counted:
			c.Skipped = append(c.Skipped, Skipped{r.id, "the simulator has no such counter"})
		default:
			c.Rows = append(c.Rows, newRow(r, value))
		}
	}
	c.summarize()
	return c, nil
}

func selectRows(patterns []string) ([]row, error) {
	rows, err := readRows()
	if err != nil || len(patterns) == 0 {
		return rows, err
	}
	matches := func(pattern string, r row) bool {
		whole, _ := path.Match(strings.ToLower(pattern), strings.ToLower(r.id))
		prefix, _ := path.Match(strings.ToLower(pattern)+".*", strings.ToLower(r.id))
		return whole || prefix
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(rows, func(r row) bool { return matches(pattern, r) }) {
			return nil, fmt.Errorf("no published row matches %q: give an id, or its start, such as chase, stream.mi300x, hk.t4 or 'aiter.*gemm'", pattern)
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, r) })
	}), nil
}

// runAll runs the trials side by side, each on one thread.
func runAll(ctx context.Context, trials []*trial, o Options) {
	var workers sync.WaitGroup
	var finishing sync.Mutex
	slots, done := make(chan struct{}, cmp.Or(max(o.Threads, 0), runtime.GOMAXPROCS(0))), 0
	for _, t := range trials {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			t.found, t.err = t.run(ctx, o)
			finishing.Lock()
			defer finishing.Unlock()
			if done++; o.Progress != nil {
				o.Progress(float64(done) / float64(len(trials)))
			}
		})
	}
	workers.Wait()
}

func (t *trial) run(ctx context.Context, o Options) (figures, error) {
	d, err := device.Load(t.row.board())
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if o.GPU != nil && strings.EqualFold(o.GPU.Name, d.Name) {
		d = o.GPU
	}
	repeat, ok := experiments[t.row.workload]
	if !ok {
		return nil, fmt.Errorf("workload %s has no rebuild", t.row.workload)
	}
	return repeat(ctx, &bench{params: t.row.params, device: d, options: gpu.Options{Exact: o.Exact, Threads: 1}, aiter: o.AITER, folder: o.Code, code: t.row.code})
}

func newRow(r row, simulated float64) Row {
	p := score.Point{Name: r.id, Metric: r.metric, Group: r.family(), Unit: r.unit, Measured: r.value, Simulated: simulated, Note: "rebuild"}
	switch {
	case r.unit == "%":
		p.Unit, p.Measured, p.Simulated = score.Rate, p.Measured/100, p.Simulated/100
	case p.Group == binaries || strings.HasPrefix(r.id, "ai-"):
		p.Note = "same binary"
	case r.code != nil:
		p.Note = "same source"
	}
	return Row{Point: p.Scored(), GPU: r.gpu, Source: r.source}
}
