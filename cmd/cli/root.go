package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/pprof"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/base/version"
)

var commandBuilders []func() *cobra.Command

// addCommand registers a command. Each command's file calls it from init.
func addCommand(build func() *cobra.Command) { commandBuilders = append(commandBuilders, build) }

// newRootCommand builds the tree of commands. It also returns the function that finishes --cpuprofile.
func newRootCommand(stdout, stderr io.Writer) (*cobra.Command, func() error) {
	var profilePath string
	var profile bytes.Buffer
	root := &cobra.Command{
		Use:   programName,
		Short: "Simulate kernels on AMD CDNA GPUs",
		Long: "cdnasim runs gfx942 and gfx950 machine code on a simulated MI300A, MI300X, MI325X, MI350X or MI355X,\n" +
			"and says how long it takes and why. It needs no GPU and no ROCm.",
		Example: `  cdnasim run gemm
  cdnasim run gemm --gpu mi355x --size 2048 --html gemm.html
  cdnasim run copy.hsaco --grid 4 --block 256 --arg buf:f64:1024:random --arg buf:f64:1024 --arg i32:1024`,
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if profilePath == "" {
				return nil
			}
			return pprof.StartCPUProfile(&profile)
		},
	}
	root.PersistentFlags().StringVar(&profilePath, "cpuprofile", "", "write a Go CPU profile of cdnasim itself")
	root.PersistentFlags().Lookup("cpuprofile").Hidden = true
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetVersionTemplate("cdnasim {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	for _, build := range commandBuilders {
		command := build()
		command.Flags().SortFlags = false
		root.AddCommand(command)
	}
	addCompletion(root)
	addKernelHelp(root)
	return root, func() error {
		if profilePath == "" {
			return nil
		}
		pprof.StopCPUProfile()
		return atomicfile.WriteBytes(profilePath, profile.Bytes())
	}
}

// addCompletion adds cobra's command, with an example and an error for a shell that it does not know.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd("completion")
	command, _, _ := root.Find([]string{"completion"})
	command.Example, command.Args = "  cdnasim completion bash > cdnasim.bash", needArgs(1, 1)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return suggest.Unknown("shell", args[0], []string{"bash", "fish", "powershell", "zsh"})
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		name := unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			name, _, _ = strings.Cut(letters, "=")
		}
		if nearest := suggest.Nearest(name, names); nearest != "" {
			return fmt.Errorf("%w: did you mean --%s?", err, nearest)
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if kind := invalid.GetFlag().Value.Type(); strings.Contains(kind, "int") {
			return fmt.Errorf("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
		} else if strings.HasPrefix(kind, "float") {
			return fmt.Errorf("--%s takes a number, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
	}
	return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
}

// needArgs accepts from least to most positional arguments, and otherwise shows how the command is used.
func needArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := fmt.Sprintf("\nUsage: %s\nExamples:\n%s", cmd.UseLine(), cmd.Example)
		if len(args) < least {
			return fmt.Errorf("an argument is missing%s", usage)
		}
		if len(args) > most {
			return fmt.Errorf("unexpected argument %q%s", args[most], usage)
		}
		return nil
	}
}

// completeWith offers fixed values for a flag in the shell.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveDefault))
}
