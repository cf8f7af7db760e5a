package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/kernels"
)

// programName starts the commands that are printed for the user to run.
var programName = "cdnasim"

// registerOwn adds a program's own kernels to the library.
func registerOwn(own []kernels.Kernel) error {
	for _, kernel := range own {
		programName = strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
		// Every option must be usable in these commands. In the others, checkShadowed refuses only a flag that is given.
		for _, command := range []*cobra.Command{newRunCommand(), newSweepCommand(), newTuneCommand(), newGenCommand()} {
			command.InitDefaultHelpFlag()
			for _, option := range kernel.Options {
				// The options of other kernels are hidden flags, and may be shared.
				if flag := command.Flags().Lookup(option.Name); flag != nil && !flag.Hidden {
					return shadowedError(kernel, option, command)
				}
			}
		}
		if err := kernels.Register(kernel); err != nil {
			return err
		}
	}
	return nil
}

// checkShadowed refuses a flag of the command that has the name of one of the kernel's options, and would silently
// take its value. The --order of locality is meant to stand for that option.
func (f *targetFlags) checkShadowed(cmd *cobra.Command, name string) error {
	kernel, _ := kernels.Find(name) // A file has no options.
	for _, option := range kernel.Options {
		if cmd.Flags().Changed(option.Name) && !slices.Contains(f.options, option.Name) && option.Name != "order" {
			return shadowedError(kernel, option, cmd)
		}
	}
	return nil
}

func shadowedError(kernel kernels.Kernel, option kernels.Option, cmd *cobra.Command) error {
	return fmt.Errorf("kernel %s: --%s is a flag of %s: give the option another name", kernel.Name, option.Name, cmd.Name())
}
