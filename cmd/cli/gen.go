package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/tool/target"
)

func init() { addCommand(newGenCommand) }

func newGenCommand() *cobra.Command {
	var options targetFlags
	var gpuName, partition, output, launchFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "gen KERNEL -o FILE",
		Short: "Write a library kernel as a code object or assembly, and print how to launch it",
		Long: `Write a library kernel as a code object (.hsaco) or as assembly text (.s), and print the command
that launches it. A launch file (.jsonl) is written with its code object beside it.
The kernel takes its options as flags; "cdnasim kernels" lists them.`,
		Example: `  cdnasim gen gemm --size 1024 -o gemm.hsaco
  cdnasim gen gemm --size 1024 --gpu mi355x -o gemm.s --launch-file gemm.jsonl`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := libraryKernel(args[0]); err != nil {
				return err
			}
			if output == "" {
				return errors.New("say where to write with -o: a .hsaco, .s or .jsonl file")
			}
			if target.IsLaunchFile(output) && launchFile == "" {
				output, launchFile = output[:len(output)-len(".jsonl")]+".hsaco", output
			}
			if err := checkOutputs(output, launchFile); err != nil {
				return err
			}
			set, err := options.resolve(cmd, args[0], gpuName)
			if err != nil {
				return err
			}
			if gpuName == "" {
				gpuName = "mi300x"
			}
			written, err := target.Export(set.Launches[0], gpuName, partition, output, launchFile)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, struct {
					Schema int `json:"schema"`
					*target.Exported
				}{jsonSchema, written})
			}
			notef(cmd, "Wrote %s. Launch it with:", strings.Join(written.Files, ", "))
			fmt.Fprintln(cmd.OutOrStdout(), written.Command)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write: .hsaco, .s or .jsonl")
	cmd.Flags().StringVar(&launchFile, "launch-file", "", "also write a launch `FILE` (.jsonl) for it")
	addGPUFlag(cmd, &gpuName)
	addPartitionFlag(cmd, &partition)
	addJSONFlag(cmd, &asJSON)
	options.registerOptions(cmd)
	return cmd
}
