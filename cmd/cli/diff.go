package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newDiffCommand) }

func newDiffCommand() *cobra.Command {
	var maxSlowdown string
	var force, asJSON bool
	cmd := &cobra.Command{
		Use:   "diff A.json B.json",
		Short: "Show what changed between two runs, and fail past a slowdown",
		Long:  `Compare two outputs of "cdnasim run --json". The runs of launch files are paired by name.`,
		Example: `  cdnasim run gemm --size 1024 --json > a.json
  cdnasim run gemm --size 1024 --swizzle none --json > b.json
  cdnasim diff a.json b.json --max-slowdown 2%`,
		Args: needArgs(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			limit := math.Inf(1)
			diff, err := compareFiles(args[0], args[1])
			if err == nil && cmd.Flags().Changed("max-slowdown") {
				limit, err = parsePercent("max-slowdown", maxSlowdown)
			}
			if err != nil {
				return err
			}
			if mismatch := strings.Join(diff.Mismatches, " and "); mismatch != "" && !force {
				return fmt.Errorf("the runs come from %s: run both again alike, or pass --force to compare them anyway", mismatch)
			} else if mismatch != "" {
				notef(cmd, "warning: the runs come from %s", mismatch)
			}
			if asJSON {
				err = printJSON(cmd, diff)
			} else {
				err = diff.WriteText(cmd.OutOrStdout())
			}
			return errors.Join(err, gateSlowdown(diff, limit))
		},
	}
	cmd.Flags().StringVar(&maxSlowdown, "max-slowdown", "", "exit 1 if B takes over `PERCENT` more time than A, such as 2%")
	cmd.Flags().BoolVar(&force, "force", false, "compare runs from different devices or simulator versions")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func compareFiles(pathA, pathB string) (*report.Diff, error) {
	a, err := report.ReadRuns(pathA)
	if err != nil {
		return nil, err
	}
	b, err := report.ReadRuns(pathB)
	if err != nil {
		return nil, err
	}
	return report.Compare(a, b)
}

// parsePercent insists on the percent sign, since a bare 0.5 could mean 0.5% or 50%.
func parsePercent(flag, text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(value >= 0) || !percent && value != 0 {
		return 0, fmt.Errorf("--%s takes a percentage with its sign, such as 2%%, not %q", flag, text)
	}
	return value / 100, nil
}

func gateSlowdown(diff *report.Diff, limit float64) error {
	const rounding = 1e-12
	var slower []error
	for _, run := range diff.Runs {
		if run.Slowdown > limit+rounding {
			slower = append(slower, fmt.Errorf("%s is %s%% slower, past the limit of %.6g%%", plain.Line(run.Name), plain.Number(100*run.Slowdown), 100*limit))
		}
	}
	if len(slower) == 0 {
		return nil
	}
	return withStatus(statusKernelFault, errors.Join(slower...))
}
