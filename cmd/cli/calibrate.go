package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/validate"
)

func init() { addCommand(newCalibrateCommand) }

func newCalibrateCommand() *cobra.Command {
	var sim simFlags
	var from, output string
	cmd := &cobra.Command{
		Use:   "calibrate --from FILE -o DEVICE",
		Short: "Fit a device file to a recording from a real GPU",
		Long: "Finds the latencies, bandwidths and launch costs with which the simulator reproduces the microbenchmarks of\n" +
			"a recording, and reports the error before and after on the kernels that were left out. It needs no GPU.",
		Example: `  cdnasim calibrate --from mi300x.json -o my-gpu.json
  cdnasim run gemm --gpu my-gpu.json`,
		Args: needArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return calibrate(cmd, &sim, from, output) },
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "the `FILE` that cdnasim validate --record wrote")
	flags.StringVarP(&output, "output", "o", "", "write the device to `FILE`, for --gpu")
	sim.register(cmd)
	flags.Lookup("gpu").Usage = "the model to start from: a `NAME|FILE` (default: the built-in GPU that matches the recording)"
	flags.Lookup("partition").Usage = "the `MODES` that the GPU was in, as in cpx,nps4, if the recording lacks them"
	for _, name := range fixedByRecording {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

// fixedByRecording lists the simulation flags that would make the model answer another question than the GPU did.
var fixedByRecording = []string{"launches", "clock-mhz", "data", "sustained"}

func checkCalibrateFlags(cmd *cobra.Command, from, output string) error {
	for _, name := range fixedByRecording {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not apply to calibrate, which simulates what was recorded", name)
		}
	}
	if from == "" {
		return errors.New("name the recording with --from; cdnasim validate --record FILE makes one")
	}
	input, inputErr := os.Stat(from)
	if existing, err := os.Stat(output); err == nil && inputErr == nil && os.SameFile(input, existing) {
		return fmt.Errorf("-o %s would overwrite the recording", output)
	}
	return checkOutputs(output)
}

func calibrate(cmd *cobra.Command, sim *simFlags, from, output string) error {
	if err := checkCalibrateFlags(cmd, from, output); err != nil {
		return err
	}
	options, err := validateOptions(cmd, sim)
	if err != nil {
		return err
	}
	recording, err := validate.ReadRecording(from)
	if err != nil {
		return err
	}
	calibration, err := validate.Calibrate(cmd.Context(), recording, options)
	if err != nil {
		return err
	}
	if output == "" {
		notef(cmd, "no device file is written without -o FILE")
	} else if file, err := calibration.Device.MarshalFile(); err != nil {
		return err
	} else if err := atomicfile.WriteBytes(output, file); err != nil {
		return err
	}
	if !sim.json {
		return calibration.WriteText(cmd.OutOrStdout())
	}
	return printJSON(cmd, struct {
		Schema int `json:"schema"`
		*validate.Calibration
	}{jsonSchema, calibration})
}
