package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

func init() { addCommand(newGPUsCommand) }

func newGPUsCommand() *cobra.Command {
	var asJSON bool
	var output, partition string
	cmd := &cobra.Command{
		Use:   "gpus [NAME|FILE]",
		Short: "List the GPUs, or one GPU's parameters with their sources",
		Example: `  cdnasim gpus
  cdnasim gpus mi355x
  cdnasim gpus mi300x --partition cpx,nps4
  cdnasim gpus mi300x -o mine.json`,
		Args: needArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && output+partition != "" {
				return errors.New("name the GPU, as in: cdnasim gpus mi300x -o mine.json")
			}
			if len(args) == 0 {
				return listGPUs(cmd, asJSON)
			}
			dev, err := (&simFlags{gpu: args[0], partition: partition}).device()
			if err != nil {
				return err
			}
			if output == "" {
				return describeGPU(cmd, dev, asJSON)
			}
			file, err := dev.MarshalFile()
			if err != nil {
				return err
			}
			return atomicfile.WriteBytes(output, file)
		},
	}
	addJSONFlag(cmd, &asJSON)
	addPartitionFlag(cmd, &partition)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the GPU as a device `FILE` to edit")
	return cmd
}

type gpuSummary struct {
	Name     string  `json:"name"`
	Arch     string  `json:"arch"`
	XCDs     int     `json:"xcds"`
	CUs      int     `json:"cus"`
	BoostMHz float64 `json:"boost_mhz"`
}

func listGPUs(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		var gpus []gpuSummary
		for _, d := range device.Builtin() {
			gpus = append(gpus, gpuSummary{d.Name, d.Arch.String(), d.XCDs, d.CUs(), d.BoostMHz})
		}
		return printJSON(cmd, map[string]any{"schema": jsonSchema, "gpus": gpus})
	}
	table := newTable(cmd.OutOrStdout())
	fmt.Fprintln(table, "GPU\tarch\tCUs\tboost\tLDS a CU\tL2\tInfinity Cache\tHBM\tpower")
	for _, d := range device.Builtin() {
		fmt.Fprintf(table, "%s\t%s\t%d\t%.0f MHz\t%s\t%d x %s\t%s\t%s at %.1f TB/s\t%.0f W\n", d.Name, d.Arch, d.CUs(), d.BoostMHz,
			plain.Size(d.LDS.Bytes), d.XCDs, plain.Size(d.L2.Bytes), plain.Size(d.LLC.Bytes), plain.Size(d.HBM.Bytes),
			d.HBM.PeakGBps/1000, d.Power.LimitW)
	}
	return table.Flush()
}

func describeGPU(cmd *cobra.Command, dev *device.Device, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, map[string]any{"schema": jsonSchema, "gpu": dev.Name, "arch": dev.Arch.String(), "parameters": dev.Parameters()})
	}
	table := newTable(cmd.OutOrStdout())
	fmt.Fprintf(table, "%s (%s)\n\nparameter\tvalue\tbasis\tmeaning and source\n", plain.Line(dev.Name), dev.Arch)
	for _, p := range dev.Parameters() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s [%s]\n", p.Key, strconv.FormatFloat(p.Value, 'f', -1, 64), p.Basis, p.Meaning, plain.Line(p.Source))
	}
	return table.Flush()
}
