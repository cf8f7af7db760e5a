package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/sweep"
)

func init() { addCommand(newSweepCommand) }

var sweepFormats = []string{"table", "csv", "jsonl", "json"}

type sweepFlags struct {
	axes                 axisFlags
	plot                 plotFlags
	chart                sweep.Chart
	cluster              clusterFlags
	output, format, sort string
	json                 bool
	threads              int
}

func newSweepCommand() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep TARGET...",
		Short: "Run every combination of lists of options",
		Long: `Run every combination of the values given, or every launch of a launch file.
A LIST is values separated by commas. A value may hold ranges: 1..4, 1024..4096+1024 or 1k..64kx2.
With -o, rows are saved as they finish, and the same command resumes where it stopped.

` + targetHelp,
		Example: `  cdnasim sweep gemm --size 1024..4096x2 --tile 128x128,256x256 -o gemm.csv --plot gemm.png
  cdnasim sweep configs.jsonl
  cdnasim sweep copy.hsaco --vary n=1k..1Mx4 --grid '{n/256}' --block 256 \
      --arg 'buf:f64:{n}' --arg 'buf:f64:{n}' --arg 'i32:{n}'
  cdnasim sweep gemm --size 1024..16384+1024 -o big.jsonl --slurm 8 --wait`,
		Args: needArgs(1, 1<<16),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "keep the rows in a .jsonl or .csv `FILE`, and resume from it")
	flags.StringVar(&f.format, "format", "table", "what to print: `table|csv|jsonl|json`")
	addJSONFlag(cmd, &f.json)
	flags.StringVar(&f.sort, "sort", "", "print the best row first by a `METRIC`, or none (default: rank a launch file)")
	flags.IntVar(&f.threads, "threads", 0, "use `N` host threads; never changes a result (default: every core)")
	f.plot.register(cmd)
	flags.StringVar(&f.chart.Kind, "plot-kind", "", "`line|bar|heat|roofline` (default: what suits the sweep)")
	flags.StringVar(&f.chart.X, "x", "", "the `SETTING` that runs across the plot")
	flags.StringVar(&f.chart.Metric, "metric", "", "the `METRIC` to plot, such as tflops, time_us or l2_hit_rate")
	f.cluster.register(cmd)
	f.axes.register(cmd)
	completeWith(cmd, "format", sweepFormats...)
	completeWith(cmd, "plot-kind", "line", "bar", "heat", "roofline")
	completeWith(cmd, "metric", sweep.Metrics()...)
	completeWith(cmd, "sort", sweep.Metrics()...)
	return cmd
}

// journalPath returns where the rows are kept: in the output if that is JSON Lines, and otherwise beside it.
func (f *sweepFlags) journalPath() (string, error) {
	switch extension := strings.ToLower(filepath.Ext(f.output)); {
	case f.output == "" || extension == ".jsonl":
		return f.output, nil
	case extension == ".csv":
		return f.output + ".jsonl", nil
	}
	return "", fmt.Errorf("-o %s: the name must end in .jsonl or .csv", f.output)
}

func (f *sweepFlags) check(plan *sweep.Plan) error {
	f.format, f.chart.Kind = strings.ToLower(f.format), strings.ToLower(f.chart.Kind)
	switch {
	case !slices.Contains(sweepFormats, f.format):
		return suggest.Unknown("format", f.format, sweepFormats)
	case f.threads < 0 || f.threads > maxHostThreads:
		return fmt.Errorf("--threads must be from 1 to %d, not %d", maxHostThreads, f.threads)
	case f.plot.path == "" && f.chart != sweep.Chart{}:
		return errors.New("--plot-kind, --x and --metric need --plot FILE")
	}
	_, sortErr := f.sorted(&sweep.Table{})
	return cmp.Or(sortErr, f.chart.Check(plan.Varied()), f.plot.check(), f.cluster.check(f.output), checkOutputs(f.output))
}

func (f *sweepFlags) run(cmd *cobra.Command, targets []string) error {
	plan, planErr := sweep.NewPlan(targets, f.axes.axes)
	path, pathErr := f.journalPath()
	if err := cmp.Or(planErr, pathErr); err != nil {
		return err
	}
	if err := f.check(plan); err != nil {
		return err
	}
	if f.sort == "" && slices.Equal(plan.Varied(), []string{"target"}) && target.IsLaunchFile(targets[0]) {
		f.sort = "auto"
	}
	if f.cluster.tasks > 0 {
		words := slices.Concat([]string{"sweep", "--output=" + f.output}, f.axes.given)
		if ended, err := f.cluster.submit(cmd, plan, path, words, targets); !ended || err != nil {
			return err
		}
	}
	shard := f.cluster.shard
	journal, err := openJournals(path, shard)
	if err != nil {
		return err
	}
	if !f.cluster.merge {
		if err := f.simulate(cmd, plan, journal); err != nil {
			return errors.Join(err, journal.Close(nil))
		}
	}
	table := plan.Table(journal, shard)
	if err := journal.Close(table); err != nil {
		return err
	}
	err = f.write(cmd, table, path != f.output && shard == sweep.Shard{})
	return cmp.Or(f.cluster.missing(plan, journal, path), err, f.failures(table))
}

func (f *sweepFlags) simulate(cmd *cobra.Command, plan *sweep.Plan, journal *sweep.Journal) error {
	shard, varied := f.cluster.shard, plan.Varied()
	pending, done := plan.Pending(journal, shard), 0
	if kept := len(plan.Table(journal, shard).Rows); kept > 0 {
		notef(cmd, "Resuming: %s done, %d to run.", plain.Plural(kept, "configuration"), pending)
	}
	bar := newProgressBar(cmd, plain.Plural(pending, "run"))
	defer bar.clear()
	return plan.Run(cmd.Context(), journal, shard, f.threads, func(row *sweep.Row) {
		done++
		label := cmp.Or(row.Label(varied), row.Label([]string{"target"}))
		// There is no progress bar unless stderr is a terminal, so print a line for each row.
		if bar.out == nil {
			notef(cmd, "%d/%d %s", done, pending, label)
		}
		if row.Result != nil && len(row.Warnings) > 0 {
			bar.clear()
			printWarnings(cmd, []string{label + ": " + strings.Join(row.Warnings, "; ")})
		}
		bar.update(float64(done) / float64(pending))
	})
}

func (f *sweepFlags) sorted(table *sweep.Table) (*sweep.Table, error) {
	if f.sort == "" || f.sort == "none" {
		return table, nil
	}
	return table.Sorted(f.sort)
}

func (f *sweepFlags) write(cmd *cobra.Command, table *sweep.Table, saveCSV bool) error {
	sorted, err := f.sorted(table)
	if err != nil {
		return err
	}
	switch out := cmd.OutOrStdout(); {
	case f.json || f.format == "json":
		err = printJSON(cmd, sorted)
	case f.format == "csv":
		err = sorted.WriteCSV(out)
	case f.format == "jsonl":
		err = sorted.WriteJSONLines(out)
	default:
		err = sorted.WriteText(out)
	}
	if saveCSV {
		err = errors.Join(err, writeIfNamed(f.output, sorted.WriteCSV))
	}
	if f.chart.Size = f.plot.size; f.plot.path != "" && f.cluster.shard == (sweep.Shard{}) {
		err = errors.Join(err, table.Plot(f.plot.path, f.chart))
	}
	return err
}

// failures sets the exit status. An invalid configuration is no failure, unless every one is invalid.
func (f *sweepFlags) failures(table *sweep.Table) error {
	if i := slices.IndexFunc(table.Rows, func(row *sweep.Row) bool { return row.Fault }); i >= 0 {
		return withStatus(statusKernelFault, fmt.Errorf("a kernel is at fault: %s", table.Rows[i].Error))
	}
	if len(table.Rows) > 0 && len(table.Finished()) == 0 && f.cluster.shard == (sweep.Shard{}) {
		return fmt.Errorf("no configuration could run: %s", table.Rows[0].Error)
	}
	return nil
}
