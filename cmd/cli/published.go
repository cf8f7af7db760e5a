package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/tool/aiter"
	"github.com/cdnasim/cdnasim/validate"
	"github.com/cdnasim/cdnasim/validate/published"
)

// publishedFlags are the flags of validate --published.
type publishedFlags struct {
	on    bool
	rows  []string
	aiter string
	code  string
}

func (f *publishedFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "published", false, "compare with measurements that others have published; needs no GPU")
	flags.StringSliceVar(&f.rows, "rows", nil, "with --published, only the rows whose id starts with one of these `PATTERNS`, such as chase,hk.t4")
	flags.StringVar(&f.aiter, "aiter", "", "with --published, a checkout of ROCm/aiter in `FOLDER`, for the rows that need its binaries (default $"+aiter.EnvVar+")")
	flags.StringVar(&f.code, "code", "", "with --published, a `FOLDER` with the code objects of the whole launches, as docs/accuracy.md describes")
}

func (f *validateFlags) runPublished(cmd *cobra.Command, options validate.Options) error {
	bar := newProgressBar(cmd, "published rows")
	comparison, err := published.Compare(cmd.Context(), published.Options{
		Rows: f.published.rows, AITER: cmp.Or(f.published.aiter, os.Getenv(aiter.EnvVar)), Code: f.published.code, GPU: options.GPU,
		Exact: options.Simulation.Exact, Threads: options.Simulation.Threads, Progress: bar.update,
	})
	bar.clear()
	switch {
	case err != nil:
		return err
	case f.sim.json:
		err = printJSON(cmd, struct {
			Schema int `json:"schema"`
			*published.Comparison
		}{jsonSchema, comparison})
	default:
		err = comparison.WriteText(cmd.OutOrStdout())
	}
	if err != nil || f.plot == "" {
		return err
	}
	return comparison.WritePlot(f.plot)
}
