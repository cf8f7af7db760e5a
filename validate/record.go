package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
	"github.com/cdnasim/cdnasim/validate/internal/worker"
)

// maxProfilerFailures is the number of consecutive rows on which rocprofv3 may fail before it is no longer tried.
const maxProfilerFailures = 2

const unknownMemoryMode = "the memory mode cannot be read here, and is taken to be NPS1; --partition states another"

type recorder struct {
	Machine
	Options
	spawner *worker.Spawner
	file    *recording.File
	path    string
}

// Record measures on the GPU: all timings first, then the counters. A kernel that fails costs only its own row.
// With a path, the recording is saved after each step, and one that is already there is resumed.
// Without one, hardware that cannot be compared with a model is refused before anything is measured.
func Record(ctx context.Context, machine Machine, path string, options Options) (*Recording, error) {
	found, err := machine.identify(ctx)
	if err == nil {
		found.Device, err = found.Device.InPartition(options.Partition)
	}
	if err != nil {
		return nil, err
	}
	options.logf("%s", found.Device)
	r := &recorder{Machine: machine, Options: options, spawner: machine.spawner(), path: path}
	if r.spawner.Model, err = found.Device.Model(options.GPU); err != nil && path != "" && options.GPU == nil {
		options.logf("warning: %v", err)
		r.spawner.Model, err = reshape(found.Device, err)
	}
	if err == nil {
		err = r.open(found.Device)
	}
	if err != nil {
		return nil, err
	}
	if r.spawner.Model.Partition.Compute != "" && found.Device.MemoryPartition == "" {
		options.logf("warning: %s", unknownMemoryMode)
	}
	rows, err := r.plan()
	if err == nil {
		err = r.time(ctx, rows)
	}
	if err == nil {
		err = r.count(ctx, rows, found.Library)
	}
	return &Recording{r.file}, err
}

// reshape gives the nearest built-in GPU the hardware's dies and CUs, so that a GPU with no model can still be measured.
func reshape(hardware recording.Device, unlike error) (*device.Device, error) {
	model := hardware.Nearest()
	if model == nil || hardware.CUs < 1 {
		return nil, unlike
	}
	xcds := hardware.XCDs
	if xcds == 0 {
		xcds = max(hardware.CUs/model.CUsPerXCD, 1)
	}
	model, err := model.With("xcds", float64(xcds), device.User, "HIP")
	if err != nil {
		return nil, err
	}
	return model.With("cus_per_xcd", float64(hardware.CUs/xcds), device.User, "HIP")
}

func (r *recorder) open(hardware recording.Device) (err error) {
	r.file = recording.New(hardware, r.Quick)
	if info, err := os.Stat(r.path); err != nil || info.Size() == 0 {
		return nil //nolint:nilerr // There is nothing to resume.
	}
	const advice = "remove it, or record to another file"
	switch r.file, err = recording.Read(r.path); {
	case err != nil:
		return fmt.Errorf("%w; %s", err, advice)
	case !r.file.Device.SameAs(hardware):
		return fmt.Errorf("%s was recorded on another GPU or ROCm (%s): %s", r.path, r.file.Device, advice)
	case r.file.Quick != r.Quick:
		return fmt.Errorf("%s cannot hold rows both with and without --quick: %s", r.path, advice)
	}
	return nil
}

func (r *recorder) save() error {
	if r.path == "" {
		return nil
	}
	return r.file.Write(r.path)
}

// plan gives each case a row, and returns the rows to work on. It never discards a measurement.
func (r *recorder) plan() (rows []*recording.Row, err error) {
	cases := bench.Suite(r.spawner.Model, r.Quick)
	if r.Target != nil {
		if cases, err = bench.ForTarget(r.spawner.Model, *r.Target, r.Quick); err != nil {
			return nil, err
		}
	}
	for _, c := range cases {
		fresh := r.newRow(c)
		row := r.file.Row(c.Name)
		if r.Target != nil {
			row, fresh.Name = r.place(&fresh, rows)
		}
		switch {
		case row == nil:
			row = &fresh
			r.file.Rows = append(r.file.Rows, row)
		case len(row.Timings) == 0:
			*row = fresh
		case row.Launch.Same(fresh.Launch):
			// A row of schema 1 gains its arguments here, and one whose files have moved gains their new place.
			row.Launch, row.Target, row.Index = fresh.Launch, fresh.Target, fresh.Index
		default:
			r.logf("%s was measured with other code or sizes, and is kept; record to another file to measure it as it is now", plain.Line(row.Name))
			continue
		}
		rows = append(rows, row)
	}
	return rows, r.save()
}

// newRow builds a case's launch and stores it in the recording.
func (r *recorder) newRow(c bench.Case) recording.Row {
	l, err := c.Launch(r.spawner.Model)
	if err != nil {
		return recording.Row{Case: c, Error: err.Error()}
	}
	row := recording.Row{Case: c, Launch: r.file.Store(l)}
	if r.path != "" && !r.file.Holds(row.Launch) {
		r.logf("warning: the data of %s is past the %d MiB that a recording stores; keep its files to compare it later", plain.Line(c.Name), recording.MaxDataBytes>>20)
	}
	return row
}

// place finds the name for a launch of the user's, and the row that has it, if any. Different launches can share a
// name, so it passes over the suite's names, the rows that are planned, and those that hold the times of another launch.
func (r *recorder) place(fresh *recording.Row, planned []*recording.Row) (*recording.Row, string) {
	suite := bench.Suite(r.spawner.Model, false)
	for n, name := 2, fresh.Name; ; n, name = n+1, fmt.Sprintf("%s #%d", fresh.Name, n) {
		row := r.file.Row(name)
		if slices.Contains(planned, row) || slices.ContainsFunc(suite, func(s bench.Case) bool { return s.Name == name }) {
			continue
		}
		if row == nil || len(row.Timings) == 0 || row.Launch.Same(fresh.Launch) {
			return row, name
		}
	}
}

func (r *recorder) job(row *recording.Row) worker.Job {
	return worker.Job{Library: r.Library, Device: r.Device, Quick: r.Quick, Case: &row.Case}
}

func (r *recorder) time(ctx context.Context, rows []*recording.Row) error {
	open := slices.DeleteFunc(slices.Clone(rows), func(row *recording.Row) bool { return len(row.Timings) > 0 })
	if done := len(rows) - len(open); done > 0 {
		r.logf("resuming %s: %d of %d rows are timed already", r.path, done, len(rows))
	}
	for i, row := range open {
		if row.Error == "" {
			result, err := r.spawner.Run(ctx, r.job(row))
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				row.Error = err.Error()
			case result.Launch != row.Launch.Identity:
				row.Error = "its code or launch changed while the recording ran; the same command measures it again"
			default:
				row.Measurement = result.Measurement
			}
		}
		if err := r.save(); err != nil {
			return err
		}
		r.logf("[%d/%d] %s: %s", i+1, len(open), plain.Line(row.Name), outcome(row))
	}
	return nil
}

// outcome says in a few words what became of a row.
func outcome(row *recording.Row) string {
	switch {
	case row.Error != "":
		return "failed: " + plain.Line(row.Error)
	case len(row.Timings) == 0:
		return "not measured yet; the same --record command resumes"
	case row.Mismatch != "":
		return "wrong values: " + plain.Line(row.Mismatch)
	case row.Stale != nil:
		return plain.Percent(*row.Stale) + " stale"
	}
	return plain.Time(row.Timings[0].MedianUS())
}

func (r *recorder) count(ctx context.Context, rows []*recording.Row, library string) error {
	open := slices.DeleteFunc(slices.Clone(rows), func(row *recording.Row) bool {
		return !row.Case.Counters || len(row.Timings) == 0 || len(row.Counters) > 0
	})
	if len(open) == 0 {
		return nil
	}
	r.file.CountersError = ""
	tool, err := r.profiler(library)
	if err != nil {
		r.file.CountersError, open = err.Error(), nil
	}
	for i, failures := 0, 0; i < len(open) && failures < maxProfilerFailures; i++ {
		r.logf("[%d/%d] counters of %s", i+1, len(open), plain.Line(open[i].Name))
		open[i].Counters, err = collect(ctx, tool, r.spawner, r.job(open[i]), open[i].Launch.Kernel)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failures++; err == nil {
			failures = 0
		} else {
			r.file.CountersError = err.Error()
		}
		if err := r.save(); err != nil {
			return err
		}
	}
	return r.save()
}

func (m Machine) profiler(library string) (string, error) {
	if m.NoCounters {
		return "", errors.New("--no-counters was given")
	}
	return rocprof.Find(library)
}

func collect(ctx context.Context, tool string, spawner *worker.Spawner, job worker.Job, kernel string) (map[string]float64, error) {
	job.Profile = true
	return rocprof.Collect(tool, kernel, func(prefix []string) error {
		_, err := spawner.Run(ctx, job, prefix...)
		return err
	})
}

// Summary counts what a recording holds.
type Summary struct {
	Device recording.Device `json:"device"`
	Rows   int              `json:"rows"`
	Timed  int              `json:"timed"`
	// Verified rows gave the values of their reference.
	Verified     int `json:"verified"`
	WithCounters int `json:"with_counters"`
	// Failures has a line for each row that failed, gave wrong values, or was not reached.
	Failures []string `json:"failures"`
	// CountersError says why counters are missing.
	CountersError string `json:"counters_error,omitempty"`
	// Caution, if set, says why some times may be too long.
	Caution string `json:"caution,omitempty"`
}

// Summary counts the rows.
func (r *Recording) Summary() Summary { return summarize(r.file, r.file.Rows) }

func summarize(file *recording.File, rows []*recording.Row) Summary {
	s := Summary{Device: file.Device, Rows: len(rows), CountersError: file.CountersError, Caution: file.Caution(), Failures: []string{}}
	for _, row := range rows {
		s.Timed += min(len(row.Timings), 1)
		s.WithCounters += min(len(row.Counters), 1)
		if row.Verified {
			s.Verified++
		}
		if len(row.Timings) == 0 || row.Mismatch != "" {
			s.Failures = append(s.Failures, plain.Line(row.Name)+": "+outcome(row))
		}
	}
	return s
}

// WriteText prints the counts, and what is missing.
func (s Summary) WriteText(w io.Writer) error {
	text := fmt.Sprintf("Recorded on %s\n%d of %s timed, %d with verified values, %d with counters.\n",
		s.Device, s.Timed, plain.Plural(s.Rows, "row"), s.Verified, s.WithCounters)
	if s.CountersError != "" {
		text += "Counters are missing, which does not affect the timings: " + plain.Line(s.CountersError) + ".\n"
	}
	if s.Caution != "" {
		text += "Caution: " + s.Caution + ".\n"
	}
	for _, failure := range s.Failures {
		text += failure + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
