package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"gonum.org/v1/plot/vg"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

// plotFlags say where a figure goes, and how large it is.
type plotFlags struct {
	path, sizeText string
	size           vg.Point
}

func (f *plotFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "plot", "", "draw a figure into a .png, .svg or .pdf `FILE`")
	cmd.Flags().StringVar(&f.sizeText, "plot-size", "", "the figure's `SIZE`: 7x4 in inches, 18x10cm or 1200x800px")
}

// check validates the flags, so that a mistake shows before the simulation and not after it.
func (f *plotFlags) check() (err error) {
	if f.path == "" {
		if f.sizeText != "" {
			return errors.New("--plot-size needs --plot FILE")
		}
		return nil
	}
	if f.size, err = figure.ParseSize(f.sizeText); err != nil {
		return err
	}
	if _, err := figure.Format(f.path); err != nil {
		return err
	}
	return checkOutputs(f.path)
}

// writeIfNamed writes a file unless its flag was left out.
func writeIfNamed(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return atomicfile.Write(path, write)
}
