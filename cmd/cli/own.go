package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/kernels"
)

// programName starts the commands that are printed for the user to run.
var programName = "cdnasim"

// registerOwn adds a program's own kernels to the library.
func registerOwn(own []kernels.Kernel) error {
	if len(own) == 0 {
		return nil
	}
	programName = strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	root, _ := newRootCommand(io.Discard, io.Discard)
	for _, kernel := range own {
		for _, option := range kernel.Options {
			// A flag of a command would silently take the option's value.
			for _, command := range root.Commands() {
				command.InitDefaultHelpFlag()
				takesKernels := command.Flags().Lookup("head-dim") != nil
				if takesKernels && command.Flags().Lookup(option.Name) != nil && !isLibraryOption(option.Name) {
					return fmt.Errorf("kernel %s: --%s is a flag of %s: give the option another name", kernel.Name, option.Name, command.Name())
				}
			}
		}
		if err := kernels.Register(kernel); err != nil {
			return err
		}
	}
	return nil
}

func isLibraryOption(name string) bool {
	return slices.ContainsFunc(kernels.All(), func(k kernels.Kernel) bool {
		return slices.ContainsFunc(k.Options, func(o kernels.Option) bool { return o.Name == name })
	})
}
