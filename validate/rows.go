package validate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// rowsOf finds the rows of a target's launches. They then name that target, which may supply what the recording lacks.
func rowsOf(file *recording.File, model *device.Device, spec launch.Entry) (rows []*recording.Row, err error) {
	cases, err := bench.ForTarget(model, spec, file.Quick)
	if err != nil {
		return nil, err
	}
	taken := map[*recording.Row]bool{}
	for _, c := range cases {
		l, err := c.Launch(model)
		if err != nil {
			return nil, err
		}
		identity, found := bench.Identify(l), false
		for _, row := range file.Rows {
			// A library kernel with the same options is the same target, even if another release generated its code.
			matches := row.Launch.Identity == identity || kernels.Has(spec.Target) && reflect.DeepEqual(row.Target, c.Target)
			if found = found || matches; matches && !taken[row] {
				named := *row
				named.Micro, named.Target, named.Index = nil, c.Target, c.Index
				rows, taken[row] = append(rows, &named), true
			}
		}
		if !found {
			return nil, fmt.Errorf("no row of the recording has the code, grid and arguments of %s: leave out the target to compare every row", plain.Line(c.Name))
		}
	}
	return rows, nil
}

// launchOf returns the launch that a row measured. What the recording lacks is taken from the row's target,
// provided that the result has the hashes that were recorded.
func launchOf(file *recording.File, row *recording.Row, model *device.Device) (*launch.Launch, error) {
	l, loadErr := file.Load(row)
	if loadErr == nil {
		return l, nil
	}
	l, err := row.Case.Launch(model)
	if err == nil {
		if code, kernel, err := file.Code(row); err == nil {
			l.Code, l.Kernel = code, kernel
		}
		if bench.Identify(l) == row.Launch.Identity {
			return l, nil
		}
		err = errors.New("its target now gives other code or arguments")
	}
	return nil, fmt.Errorf("%w, and %w. It was measured at %s. %s", loadErr, err, outcome(row), howToSupply(file, row, model))
}

func howToSupply(file *recording.File, row *recording.Row, model *device.Device) string {
	switch {
	case row.Target == nil:
		return "To compare it, use cdnasim " + file.Version
	case !kernels.Has(row.Target.Target):
		return fmt.Sprintf("To supply it, name the files that were measured, with their launch flags: cdnasim validate %s --from RECORDING", row.Target.Target)
	}
	words := []string{row.Target.Target}
	for _, name := range slices.Sorted(maps.Keys(row.Target.Options)) {
		words = append(words, "--"+name+"="+row.Target.Options[name])
	}
	gpu, _, _ := strings.Cut(model.Name, " (")
	if model.Partition.Compute != "" {
		gpu += " --partition " + model.Partition.String()
	}
	return fmt.Sprintf("To supply it, have cdnasim %s write it (cdnasim gen %s --gpu %s -o row.jsonl), then run cdnasim validate row.jsonl --from RECORDING",
		file.Version, strings.Join(words, " "), gpu)
}
