package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newRunCommand) }

type runFlags struct {
	sim                     simFlags
	target                  targetFlags
	outputs                 runOutputs
	verify, profile, whatIf bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run TARGET",
		Short: "Simulate a launch and report on it",
		Long:  "Simulate a launch, and report its time and what limits it.\n\n" + targetHelp,
		Example: `  cdnasim run gemm
  cdnasim run gemm --gpu mi355x --size 2048 --what-if --html gemm.html
  cdnasim run copy.hsaco --grid 4 --block 256 --profile \
      --arg buf:@in.npy --arg buf:f64:1024 --arg i32:1024 --save 1=out.npy`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.verify, "verify", false, "compute every value of a library kernel and compare with a CPU reference")
	flags.BoolVar(&f.profile, "profile", false, "list what each instruction and source line costs, with advice")
	flags.BoolVar(&f.whatIf, "what-if", false, "run again with each hardware limit lifted, and rank the gains")
	f.outputs.register(cmd)
	f.sim.register(cmd)
	f.target.register(cmd)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, name string) error {
	options, err := f.sim.options()
	if err != nil {
		return err
	}
	set, err := f.target.resolve(cmd, name, f.sim.gpu)
	if err != nil {
		return err
	}
	settings := report.Settings{Options: options, Launches: f.sim.launches, Verify: f.verify}
	settings.Options.Profile = f.profile || f.whatIf
	if _, err := set.Only(name); err != nil && (f.outputs.any() || settings.Options.Profile && !f.sim.json) {
		return fmt.Errorf("%w for --profile, --what-if, --trace, --html or --save", err)
	}
	if err := f.outputs.prepare(cmd, set, &settings); err != nil {
		return err
	}
	runs, err := f.simulate(cmd, set, settings)
	if err != nil {
		return err
	}
	if err := f.outputs.write(cmd, runs[0]); err != nil {
		return err
	}
	return errors.Join(f.print(cmd, runs, target.IsLaunchFile(name)), verifyFailures(name, runs))
}

func (f *runFlags) simulate(cmd *cobra.Command, set *target.Set, settings report.Settings) ([]*report.Run, error) {
	bar := newProgressBar(cmd, "simulating")
	defer bar.clear()
	var runs []*report.Run
	settings.Options.Progress = func(done float64) { bar.update((float64(len(runs)) + done) / float64(len(set.Launches))) }
	for _, l := range set.Launches {
		run, err := report.Simulate(cmd.Context(), set.Device, l, settings)
		bar.clear()
		printKernelOutput(cmd, run, err)
		if err == nil && f.whatIf {
			reruns := newProgressBar(cmd, "lifting limits")
			err = run.LiftLimits(cmd.Context(), reruns.update)
			reruns.clear()
		}
		if err != nil {
			return nil, nameLaunch(set, l, err)
		}
		printWarnings(cmd, run.Warnings[len(l.Warnings):])
		runs = append(runs, run)
	}
	return runs, nil
}

// printKernelOutput passes on what printf wrote. A failed assertion is left to the error, which quotes it.
func printKernelOutput(cmd *cobra.Command, run *report.Run, err error) {
	var output []gpu.Message
	if fault, ok := errors.AsType[*gpu.Fault](err); ok {
		output = fault.Output
	} else if err == nil {
		output = run.Output
	}
	for _, message := range output {
		if !message.Stderr || err == nil {
			cmd.PrintErr(message.Text)
		}
	}
}

func nameLaunch(set *target.Set, l *launch.Launch, err error) error {
	if len(set.Launches) == 1 {
		return err
	}
	return fmt.Errorf("%s: %w", plain.Line(l.Name), err)
}

func (f *runFlags) print(cmd *cobra.Command, runs []*report.Run, launchFile bool) error {
	if !f.profile {
		for _, run := range runs {
			run.Listing = nil
			for _, step := range run.Steps {
				step.Listing = nil
			}
		}
	}
	batch := report.NewBatch(runs)
	switch {
	case f.sim.json && launchFile:
		return printJSON(cmd, batch)
	case f.sim.json:
		return printJSON(cmd, runs[0])
	}
	if f.profile {
		if err := runs[0].WriteProfiles(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return batch.WriteText(cmd.OutOrStdout())
}

func verifyFailures(name string, runs []*report.Run) error {
	var failures []error
	for _, run := range runs {
		if run.VerifyError != "" {
			failures = append(failures, fmt.Errorf("%s gives wrong values: %s", plain.Line(run.Name), run.VerifyError))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return withStatus(statusKernelFault, fmt.Errorf(
		"%w\n\"%s check %s\" with the same options looks for missing waits, races and hazards", errors.Join(failures...), programName, name))
}
