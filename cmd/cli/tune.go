package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/tune"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newTuneCommand) }

const maxFinalists = 20

type tuneFlags struct {
	sim       simFlags
	options   targetFlags
	finalists int
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune gemm|attention",
		Short: "Search for the fastest tile, schedule and order",
		Long: `Search for the fastest tile, schedule and order of a library kernel, and print how to generate it.
The kernel takes its options as flags; a choice that is given is not searched.`,
		Example: `  cdnasim tune gemm --m 2048 --n 4096 --k 1024
  cdnasim tune gemm --gpu mi355x --size 8192 --tile 256x256x64
  cdnasim tune attention --heads 32 --kv-heads 8 --causal`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, strings.ToLower(args[0])) },
	}
	cmd.Flags().IntVar(&f.finalists, "finalists", 3, "simulate the best `N` tiles and the best N orders")
	f.sim.register(cmd)
	f.options.registerOptions(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(tune.Kernels, cobra.ShellCompDirectiveNoFileComp)
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, kernel string) error {
	if !slices.Contains(tune.Kernels, kernel) {
		return fmt.Errorf("%w\n\"cdnasim sweep\" ranks the configurations of any other kernel", suggest.Unknown("tunable kernel", kernel, tune.Kernels))
	}
	if f.finalists < 1 || f.finalists > maxFinalists {
		return fmt.Errorf("--finalists must be from 1 to %d, not %d", maxFinalists, f.finalists)
	}
	gpuName := cmp.Or(f.sim.gpu, "mi300x")
	options, optionErr := f.sim.options()
	spec, specErr := f.options.spec(cmd, kernel, gpuName)
	dev, deviceErr := device.Load(gpuName)
	if err := cmp.Or(optionErr, specErr, deviceErr); err != nil {
		return err
	}
	ranking, err := tune.Run(cmd.Context(), tune.Problem{
		Kernel: kernel, Device: dev, Options: spec.Options, Finalists: f.finalists,
		Settings: report.Settings{Options: options, Launches: f.sim.launches},
		Progress: func(stage string) { notef(cmd, "%s", stage) },
	})
	if err != nil {
		return err
	}
	words := []string{"cdnasim", "gen", kernel, "--gpu", gpuName}
	for _, name := range slices.Sorted(maps.Keys(ranking.Options)) {
		if value := ranking.Options[name]; value == "true" {
			words = append(words, "--"+name)
		} else if value != "false" {
			words = append(words, "--"+name, value)
		}
	}
	ranking.Command = plain.Shell(append(words, "-o", kernel+".hsaco")...)
	if f.sim.json {
		return printJSON(cmd, ranking)
	}
	return ranking.WriteText(cmd.OutOrStdout())
}
