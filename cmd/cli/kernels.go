package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/kernels"
)

func init() { addCommand(newKernelsCommand) }

func newKernelsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "kernels [KERNEL]",
		Short: "List the library's kernels with their options",
		Example: `  cdnasim kernels
  cdnasim kernels gemm`,
		Args:              needArgs(0, 1),
		ValidArgsFunction: completeKernels,
		RunE: func(cmd *cobra.Command, args []string) error {
			list := kernels.All()
			if len(args) > 0 {
				kernel, err := libraryKernel(args[0])
				if err != nil {
					return err
				}
				list = []kernels.Kernel{kernel}
			}
			if asJSON {
				return printJSON(cmd, map[string]any{"schema": jsonSchema, "kernels": list})
			}
			return listKernels(cmd, list)
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func libraryKernel(name string) (kernels.Kernel, error) {
	all := kernels.All()
	if i := slices.IndexFunc(all, func(k kernels.Kernel) bool { return strings.EqualFold(k.Name, name) }); i >= 0 {
		return all[i], nil
	}
	names := make([]string, len(all))
	for i, kernel := range all {
		names[i] = kernel.Name
	}
	return kernels.Kernel{}, suggest.Unknown("library kernel", name, names)
}

func listKernels(cmd *cobra.Command, list []kernels.Kernel) error {
	table := newTable(cmd.OutOrStdout())
	for i, kernel := range list {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "%s: %s\n", kernel.Name, kernel.Summary)
		for _, option := range kernel.Options {
			usage := option.Usage
			if option.Default != "" && !option.Bool {
				usage += " (default " + option.Default + ")"
			}
			fmt.Fprintf(table, "  --%s\t%s\n", option.Name, usage)
		}
	}
	return table.Flush()
}

// addKernelHelp makes the help of a command line that names a library kernel end with that kernel's options.
func addKernelHelp(root *cobra.Command) {
	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		usual(cmd, args)
		if kernel, err := libraryKernel(cmd.Flags().Arg(0)); err == nil {
			fmt.Fprintln(cmd.OutOrStdout())
			_ = listKernels(cmd, []kernels.Kernel{kernel}) // execute reports a failed write.
		}
	})
}

// takesOrder reports whether a target is a library kernel with an --order.
func takesOrder(name string) bool {
	kernel, _ := kernels.Find(name)
	return slices.ContainsFunc(kernel.Options, func(o kernels.Option) bool { return o.Name == "order" })
}
