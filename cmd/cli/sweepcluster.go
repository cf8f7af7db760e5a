package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/cluster"
	"github.com/cdnasim/cdnasim/sweep"
)

// clusterFlags split a sweep among machines.
type clusterFlags struct {
	shardText   string
	shard       sweep.Shard
	tasks       int
	sbatch      []string
	wait, merge bool
}

func (f *clusterFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.shardText, "shard", "", "run only part `I/N`, from 1/N to N/N, into a file beside -o")
	flags.BoolVar(&f.merge, "merge", false, "run nothing: gather the shards into -o, and report those that are missing")
	flags.IntVar(&f.tasks, "slurm", 0, "submit `N` shards as a Slurm job array")
	flags.StringArrayVar(&f.sbatch, "sbatch", nil, "an `OPTION` for sbatch, as in --sbatch=--cpus-per-task=8")
	flags.BoolVar(&f.wait, "wait", false, "wait for the job array, then merge")
}

func (f *clusterFlags) check(output string) (err error) {
	switch sharded := f.shardText != ""; {
	case f.tasks < 0 || f.tasks > cluster.MaxShards:
		return fmt.Errorf("--slurm must be from 1 to %d, not %d", cluster.MaxShards, f.tasks)
	case f.tasks == 0 && (f.wait || len(f.sbatch) > 0):
		return errors.New("--wait and --sbatch need --slurm N")
	case sharded && (f.merge || f.tasks > 0):
		return errors.New("--shard runs one part, so it goes with neither --merge nor --slurm")
	case output == "" && (f.merge || f.tasks > 0):
		return errors.New("--merge and --slurm need -o FILE, beside which the shards keep their rows")
	case sharded:
		f.shard, err = cluster.ParseShard(f.shardText)
	}
	return err
}

// borrowAll counts the rows in a sweep's file and in those of its shards as done.
func borrowAll(journal *sweep.Journal, path string) error {
	shards, err := cluster.FindShards(path)
	if err != nil {
		return err
	}
	paths := []string{path}
	for _, shard := range shards {
		paths = append(paths, cluster.Path(shard, path))
	}
	return journal.Borrow(paths...)
}

// openJournals opens a shard's journal, or the whole sweep's. Rows that any other has need not run again.
func openJournals(path string, shard sweep.Shard) (*sweep.Journal, error) {
	if path == "" {
		return new(sweep.Journal), nil
	}
	journal, err := sweep.OpenJournal(cluster.Path(shard, path))
	if err != nil {
		return nil, err
	}
	if err := borrowAll(journal, path); err != nil {
		return nil, errors.Join(err, journal.Close(nil))
	}
	return journal, nil
}

// submit sends the unfinished shards to Slurm, and reports whether they have ended and can be merged.
func (f *clusterFlags) submit(cmd *cobra.Command, plan *sweep.Plan, path string, words, targets []string) (ended bool, err error) {
	var done sweep.Journal
	if err := borrowAll(&done, path); err != nil {
		return false, err
	}
	shards := cluster.Unfinished(plan, &done, f.tasks)
	if f.merge = f.merge || len(shards) == 0; f.merge {
		return true, nil
	}
	for _, name := range targets {
		if strings.HasPrefix(name, "-") {
			name = "." + string(filepath.Separator) + name
		}
		words = append(words, name)
	}
	return f.submitShards(cmd, shards, path, words)
}

// submitShards runs a command of this program as a job array, and reports whether it has ended.
func (f *clusterFlags) submitShards(cmd *cobra.Command, shards []int, path string, words []string) (ended bool, err error) {
	program, err := os.Executable()
	if err != nil {
		return false, err
	}
	array := cluster.JobArray{
		Command: slices.Concat([]string{program}, words), Shards: shards, Count: f.tasks, Journal: path, Options: f.sbatch, Wait: f.wait,
	}
	if f.merge = f.wait; f.wait {
		notef(cmd, "Submitting shards %s of %d and waiting. After Ctrl-C they run on; --merge gathers them.", cluster.Spans(shards), f.tasks)
	}
	id, err := array.Submit(cmd.Context())
	if err == nil && !f.wait {
		notef(cmd, "Submitted shards %s of %d. When they have ended, run the same command with --merge. The job's id is:", cluster.Spans(shards), f.tasks)
		fmt.Fprintln(cmd.OutOrStdout(), id)
	}
	return f.wait, err
}

// missing is the error of a merge that lacks rows.
func (f *clusterFlags) missing(plan *sweep.Plan, journal *sweep.Journal, path string) error {
	pending := plan.Pending(journal, sweep.Shard{})
	if !f.merge || pending == 0 {
		return nil
	}
	shards, err := cluster.FindShards(path)
	if err != nil {
		return err
	}
	count, where := f.tasks, "no shard has a file beside "+path
	if count == 0 && len(shards) > 0 {
		count = shards[0].Count
	}
	if count > 0 {
		where = fmt.Sprintf("missing or unfinished shards: %s of %d", cluster.Spans(cluster.Unfinished(plan, journal, count)), count)
	}
	return fmt.Errorf("%d of %s have no row (%s).\nWithout --merge, the same command runs only those", pending, plain.Plural(plan.Len(), "configuration"), where)
}
