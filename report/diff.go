package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const maxResultBytes = 256 << 20

// ReadRuns reads what "cdnasim run --json" printed: one run, or those of a launch file.
// They hold figures to compare, and cannot be written out as reports again.
func ReadRuns(path string) ([]*Run, error) {
	text, err := textfile.Read(path, maxResultBytes)
	if err != nil {
		return nil, err
	}
	var file struct {
		Run
		Runs []*Run `json:"runs"`
	}
	err = textfile.DecodeJSON(text, &file)
	if file.Schema > schema {
		return nil, fmt.Errorf("%s has schema %d, but this release of cdnasim reads only %d", path, file.Schema, schema)
	}
	if len(file.Runs) == 0 {
		file.Runs = []*Run{&file.Run}
	}
	if err == nil && slices.ContainsFunc(file.Runs, func(r *Run) bool { return r == nil || r.Schema == 0 || r.TimeUS <= 0 }) {
		err = errors.New("it has no schema or no time_us")
	}
	if err != nil {
		return nil, fmt.Errorf(`%s is not the output of "cdnasim run --json": %w`, path, err)
	}
	return file.Runs, nil
}

// Diff is what changed between two sets of runs.
type Diff struct {
	Schema int        `json:"schema"`
	Runs   []*RunDiff `json:"runs"`
	// OnlyInA and OnlyInB name the launches that have no partner.
	OnlyInA []string `json:"only_in_a,omitempty"`
	OnlyInB []string `json:"only_in_b,omitempty"`
	// Mismatches say how the devices or the simulators differ, which makes the times incomparable.
	Mismatches []string `json:"mismatches,omitempty"`
}

// RunDiff is what changed for one launch.
type RunDiff struct {
	Name string `json:"name"`
	// Slowdown is B's time divided by A's, minus 1: 0.02 means that B is 2% slower.
	Slowdown float64  `json:"slowdown"`
	Changes  []Change `json:"changes"`

	a, b *Run
}

// Change is a figure that differs. Key is its path in a run's JSON.
type Change struct {
	Key string `json:"key"`
	A   any    `json:"a"`
	B   any    `json:"b"`

	row string
}

// Compare pairs runs by name, or two single runs whatever their names.
func Compare(a, b []*Run) (*Diff, error) {
	diff := &Diff{Schema: schema}
	unpaired, single := slices.Clone(b), len(a) == 1 && len(b) == 1
	for _, before := range a {
		i := slices.IndexFunc(unpaired, func(after *Run) bool { return single || after.Name == before.Name })
		if i < 0 {
			diff.OnlyInA = append(diff.OnlyInA, before.Name)
			continue
		}
		diff.add(before, unpaired[i])
		unpaired = slices.Delete(unpaired, i, i+1)
	}
	for _, after := range unpaired {
		diff.OnlyInB = append(diff.OnlyInB, after.Name)
	}
	if len(diff.Runs) == 0 {
		return nil, errors.New("the two files have no launch of the same name")
	}
	return diff, nil
}

func (d *Diff) add(a, b *Run) {
	mismatch := func(format string, args ...any) {
		if text := plain.Line(fmt.Sprintf(format, args...)); !slices.Contains(d.Mismatches, text) {
			d.Mismatches = append(d.Mismatches, text)
		}
	}
	if a.Version != b.Version {
		mismatch("different simulator versions (%s and %s)", a.Version, b.Version)
	}
	if a.GPU != b.GPU {
		mismatch("different devices (%s and %s)", a.GPU, b.GPU)
	} else if a.Setup.DeviceDigest != b.Setup.DeviceDigest {
		mismatch("different devices (two sets of parameters named %s)", a.GPU)
	}
	run := &RunDiff{Name: cmp.Or(b.Name, b.Kernel), Slowdown: b.TimeUS/a.TimeUS - 1, Changes: []Change{}, a: a, b: b}
	after := b.figures()
	for i, before := range a.figures() {
		if before.value != after[i].value {
			run.Changes = append(run.Changes, Change{before.key, before.value, after[i].value, before.row(after[i])})
		}
	}
	d.Runs = append(d.Runs, run)
}

// figure is a value that a diff looks at. Numbers are float64, and show says how to write them.
type figure struct {
	key, label string
	value      any
	show       func(float64) string
}

func (r *Run) figures() []figure {
	count := func(key, label string, n int64) figure {
		return figure{key, label, float64(n), func(x float64) string { return plain.Count(int64(x)) }}
	}
	rate := func(key, label string, x float64) figure {
		return figure{key, label, x, func(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }}
	}
	text := func(key, label string, value any) figure { return figure{key: key, label: label, value: value} }
	s, n := r.Setup, r.Instructions
	figures := []figure{
		{"time_us", "time", r.TimeUS, plain.Time}, count("cycles", "cycles", r.Cycles),
		{"clock_mhz", "clock, MHz", r.ClockMHz, plain.Number}, {"tflops", "TFLOPS", r.TFLOPS, plain.Number},
		text("bottleneck", "bottleneck", r.Bottleneck), text("sampled", "sampled", r.Sampled),
		text("setup.launches", "--launches", s.Launches), text("setup.pinned_mhz", "--clock-mhz", s.PinnedMHz),
		text("setup.zero_data", "--data zeros", s.ZeroData), text("setup.sustained", "--sustained", s.Sustained),
		count("workgroups", "workgroups", r.Workgroups), count("waves", "waves", r.Waves),
		count("occupancy.waves_per_simd", "waves per SIMD", int64(r.Occupancy.WavesPerSIMD)), text("occupancy.limiter", "limiter", r.Occupancy.Limiter),
		count("setup.vgprs", "VGPRs", int64(s.VGPRs)), count("setup.agprs", "AGPRs", int64(s.AGPRs)),
		count("setup.lds_bytes", "LDS bytes", int64(s.LDSBytes)), count("setup.scratch_bytes", "scratch bytes", int64(s.ScratchBytes)),
		rate("mfma_utilization", "matrix units busy", r.MFMAUtilization), count("lds.conflict_cycles", "LDS conflict cycles", r.LDS.ConflictCycles),
		rate("l1.hit_rate", "L1 hit rate", r.L1.HitRate), rate("l2.hit_rate", "L2 hit rate", r.L2.HitRate),
		rate("llc.hit_rate", "Infinity Cache hit rate", r.LLC.HitRate), count("l2.requests", "L2 requests", r.L2.Requests),
		{"hbm.read_bytes", "HBM read", float64(r.HBM.ReadBytes), plain.Bytes}, {"hbm.write_bytes", "HBM written", float64(r.HBM.WriteBytes), plain.Bytes},
		count("instructions.total", "instructions", n.Total), count("instructions.mfma", "  matrix", n.MFMA), count("instructions.valu", "  vector ALU", n.VALU),
		count("instructions.salu", "  scalar ALU", n.SALU), count("instructions.smem", "  scalar memory", n.SMEM),
		count("instructions.vmem", "  vector memory", n.VMEM), count("instructions.lds", "  LDS", n.LDS), count("instructions.branch", "  branch", n.Branch),
	}
	for _, stall := range stallLabels {
		figures = append(figures, count("stalls."+stall.Key, "stall: "+stall.Label, r.Stalls[gpu.Stall(stall.Key)]))
	}
	return figures
}

// row is the line of the text table, or "" for a change too small to show in it.
func (f figure) row(after figure) string {
	if f.show == nil {
		return fmt.Sprintf("  %s\t%s\t%s\t", f.label, plain.Line(fmt.Sprint(f.value)), plain.Line(fmt.Sprint(after.value)))
	}
	a, _ := f.value.(float64)
	b, _ := after.value.(float64)
	change := fmt.Sprintf("%+.1f%%", 100*(b/a-1))
	switch {
	case strings.HasSuffix(f.show(a), "%"):
		change = fmt.Sprintf("%+.1f points", 100*(b-a))
	case a == 0:
		change = "new"
	case b > 3*a:
		change = plain.Number(b/a) + "x"
	}
	if f.show(a) == f.show(b) || math.Abs(b-a) < 0.0005*a {
		return ""
	}
	return fmt.Sprintf("  %s\t%s\t%s\t%s", f.label, f.show(a), f.show(b), change)
}

// WriteText writes the figures that changed, launch by launch.
func (d *Diff) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, run := range d.Runs {
		run.writeText(&out)
	}
	for _, name := range d.OnlyInA {
		fmt.Fprintf(&out, "%s: only in A\n", plain.Line(name))
	}
	for _, name := range d.OnlyInB {
		fmt.Fprintf(&out, "%s: only in B\n", plain.Line(name))
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

func (d *RunDiff) writeText(out *strings.Builder) {
	summary := "the same time"
	switch {
	case len(d.Changes) == 0:
		summary = "no change"
	case d.Slowdown > 0:
		summary = fmt.Sprintf("B takes %s%% more time than A", plain.Number(100*d.Slowdown))
	case d.Slowdown < 0:
		summary = fmt.Sprintf("B takes %s%% less time than A (%.2fx)", plain.Number(-100*d.Slowdown), d.a.TimeUS/d.b.TimeUS)
	}
	fmt.Fprintf(out, "%s: %s\n", plain.Line(d.Name), summary)
	rows := []string{"  \tA\tB\tchange"}
	for _, change := range d.Changes {
		if change.row != "" {
			rows = append(rows, change.row)
		}
	}
	if len(rows) > 1 {
		out.WriteString("\n")
		writeTable(out, rows)
		out.WriteString("\n")
	}
}
