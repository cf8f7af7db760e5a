package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/cluster"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/internal/tool/tune"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/sweep"
)

func init() { addCommand(newTuneCommand) }

const maxFinalists, maxTrials = 20, 1000

type tuneFlags struct {
	sim               simFlags
	options           targetFlags
	cluster           clusterFlags
	trials, finalists int
	budget, output    string
}

func tunableKernels() (names []string) {
	for _, kernel := range kernels.All() {
		if tune.Tunable(kernel) {
			names = append(names, kernel.Name)
		}
	}
	return names
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune KERNEL",
		Short: "Search for a kernel's fastest choices",
		Long: `Search the choices of a library kernel together, and print how to generate the fastest.
The kernel takes its options as flags; a choice that is given is not searched.
With -o, simulations are saved as they finish, and the same command resumes where it stopped.
These kernels have choices: ` + strings.Join(tunableKernels(), ", ") + ".",
		Example: `  cdnasim tune gemm --m 16 --n 1280 --k 8192
  cdnasim tune gemm --gpu mi355x --size 8192 --budget 5m -o trials.jsonl
  cdnasim tune decode --batch 4 --seq 16384`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, strings.ToLower(args[0])) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.trials, "trials", tune.DefaultTrials, "simulate at most `N` configurations, and then a few orders")
	flags.IntVar(&f.finalists, "finalists", 3, "search the orders of the best `N` configurations, and simulate N of the winner's")
	flags.StringVar(&f.budget, "budget", "", "start no simulation after this `TIME`, such as 90s or 5m")
	flags.StringVarP(&f.output, "output", "o", "", "keep the simulations as a sweep's rows in a .jsonl `FILE`, and resume from it")
	flags.Bool("verify", false, "compare each configuration's values with the CPU reference, and rank only those that agree")
	f.cluster.register(cmd)
	f.sim.register(cmd)
	f.options.registerOptions(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(tunableKernels(), cobra.ShellCompDirectiveNoFileComp)
	return cmd
}

func (f *tuneFlags) check(kernel string) (budget time.Duration, err error) {
	if f.budget != "" {
		if _, bare := plain.ParseNumber(f.budget); bare {
			f.budget += "s"
		}
		if budget, err = time.ParseDuration(f.budget); err != nil || budget <= 0 {
			return 0, fmt.Errorf("--budget takes a time above zero, such as 90s, 5m or 1h, not %q", f.budget)
		}
	}
	switch {
	case !slices.Contains(tunableKernels(), kernel):
		err = fmt.Errorf("%w\n\"cdnasim sweep\" ranks the configurations of any other kernel", suggest.Unknown("tunable kernel", kernel, tunableKernels()))
	case f.finalists < 1 || f.finalists > maxFinalists:
		err = fmt.Errorf("--finalists must be from 1 to %d, not %d", maxFinalists, f.finalists)
	case f.trials < 1 || f.trials > maxTrials:
		err = fmt.Errorf("--trials must be from 1 to %d, not %d", maxTrials, f.trials)
	case f.output != "" && !strings.EqualFold(filepath.Ext(f.output), ".jsonl"):
		err = fmt.Errorf("-o %s: the name must end in .jsonl", f.output)
	}
	return budget, cmp.Or(err, f.cluster.check(f.output), checkOutputs(f.output))
}

func (f *tuneFlags) problem(cmd *cobra.Command, kernel string) (p tune.Problem, err error) {
	budget, flagErr := f.check(kernel)
	options, optionErr := f.sim.options()
	spec, specErr := f.options.spec(cmd, kernel, f.sim.gpu)
	if err := cmp.Or(flagErr, optionErr, specErr); err != nil {
		return p, err
	}
	set, err := target.Resolve(spec)
	if err != nil {
		return p, err
	}
	p = tune.Problem{
		Device: set.Device, Options: spec.Options, Settings: report.Settings{Options: options, Launches: f.sim.launches},
		Trials: f.trials, Finalists: f.finalists, Budget: budget, Shard: f.cluster.shard,
	}
	for _, flag := range givenSimFlags(cmd) {
		p.Flags = append(p.Flags, sweep.Axis{Kind: sweep.Flag, Name: flag.Name, Values: []string{flag.Value.String()}})
	}
	p.Kernel, err = kernels.Find(kernel)
	return p, err
}

// givenSimFlags returns the flags on the command line that change a simulation's result.
func givenSimFlags(cmd *cobra.Command) (given []*pflag.Flag) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if sweep.HasFlag(flag.Name) {
			given = append(given, flag)
		}
	})
	return given
}

func (f *tuneFlags) run(cmd *cobra.Command, kernel string) error {
	p, err := f.problem(cmd, kernel)
	if err != nil {
		return err
	}
	if f.cluster.tasks > 0 && !f.cluster.merge {
		if ended, err := f.submit(cmd, kernel); !ended || err != nil {
			return err
		}
	}
	if p.Journal, err = openJournals(f.output, p.Shard); err != nil {
		return err
	}
	ranking, err := f.search(cmd, p)
	if failed, ok := errors.AsType[*tune.DefaultError](err); ok && failed.Row.Fault {
		err = withStatus(statusKernelFault, err)
	}
	if err := errors.Join(err, p.Journal.Close(nil)); err != nil {
		return err
	}
	if ranking.Command = f.genCommand(cmd, kernel, ranking.Options); f.sim.json {
		err = printJSON(cmd, ranking)
	} else {
		err = ranking.WriteText(cmd.OutOrStdout())
	}
	if err == nil && len(ranking.Faults) > 0 {
		err = withStatus(statusKernelFault, fmt.Errorf("the kernel is at fault with %s", ranking.Faults[0]))
	}
	return cmp.Or(err, f.missingShards())
}

func (f *tuneFlags) search(cmd *cobra.Command, p tune.Problem) (*tune.Ranking, error) {
	if f.cluster.merge {
		return tune.Merge(p)
	}
	bar := newProgressBar(cmd, "tuning")
	defer bar.clear()
	p.Progress = func(done int, choices string, row *sweep.Row, bestUS float64) {
		if bar.update(min(float64(done)/float64(f.trials+f.finalists), 1)); bar.out == nil && row.Result != nil {
			notef(cmd, "%d: %s takes %s; the best so far %s", done, choices, plain.Time(row.TimeUS), plain.Time(bestUS))
		}
	}
	return tune.Run(cmd.Context(), p)
}

// submit sends every shard to Slurm. One that has finished finds its rows and ends at once.
func (f *tuneFlags) submit(cmd *cobra.Command, kernel string) (ended bool, err error) {
	words, shards := []string{"tune", kernel}, make([]int, f.cluster.tasks)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"slurm", "sbatch", "wait", "threads", "json"}, flag.Name) {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	for i := range shards {
		shards[i] = i + 1
	}
	return f.cluster.submitShards(cmd, shards, f.output, words)
}

// missingShards is the error of a merge that lacks the file of a shard.
func (f *tuneFlags) missingShards() error {
	if !f.cluster.merge {
		return nil
	}
	shards, err := cluster.FindShards(f.output)
	if err != nil || len(shards) == 0 {
		return err
	}
	count, missing := cmp.Or(f.cluster.tasks, shards[0].Count), []int{}
	for index := 1; index <= count; index++ {
		if !slices.Contains(shards, sweep.Shard{Index: index, Count: count}) {
			missing = append(missing, index)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the ranking lacks shards %s of %d, which have no file beside %s", cluster.Spans(missing), count, f.output)
}

func (f *tuneFlags) genCommand(cmd *cobra.Command, kernel string, options map[string]string) string {
	words := []string{programName, "gen", kernel, "--gpu", cmp.Or(f.sim.gpu, "mi300x")}
	if f.sim.partition != "" {
		words = append(words, "--partition", f.sim.partition)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options[name]; {
		case cmd.Flags().Lookup(name).Value.Type() != "bool":
			words = append(words, "--"+name, value)
		case value == "true":
			words = append(words, "--"+name)
		default:
			words = append(words, "--"+name+"="+value)
		}
	}
	return plain.Shell(append(words, "-o", kernel+".hsaco")...)
}
