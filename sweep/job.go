package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

const maxLaunches = 10_000

// job is a point whose values have been read into the settings of a run.
type job struct {
	spec           target.Spec
	gpu, partition string
	settings       report.Settings
	changes        []change
}

// change sets a parameter of the device.
type change struct {
	key   string
	value float64
}

var flagSetters = map[string]func(j *job, text string) error{
	"gpu":        func(j *job, text string) error { j.gpu = text; return nil },
	"partition":  func(j *job, text string) error { j.partition = text; return nil },
	"kernel":     (*job).setKernel,
	"grid":       func(j *job, text string) (err error) { j.spec.Grid, err = launch.ParseDim(text); return err },
	"block":      func(j *job, text string) (err error) { j.spec.Block, err = launch.ParseDim(text); return err },
	"lds":        func(j *job, text string) error { return setNumber(&j.spec.LDS, text, 0, math.MaxInt32) },
	"flops":      func(j *job, text string) error { return setNumber(&j.spec.FLOPs, text, 0, 1e30) },
	"launches":   func(j *job, text string) error { return setNumber(&j.settings.Launches, text, 1, maxLaunches) },
	"clock-mhz":  func(j *job, text string) error { return setNumber(&j.settings.Options.ClockMHz, text, 0, 1e6) },
	"max-cycles": func(j *job, text string) error { return setNumber(&j.settings.Options.MaxCycles, text, 1, 1e18) },
	"sustained":  func(j *job, text string) error { return setBool(&j.settings.Options.Sustained, text) },
	"exact":      func(j *job, text string) error { return setBool(&j.settings.Options.Exact, text) },
	"verify":     func(j *job, text string) error { return setBool(&j.settings.Verify, text) },
	"data":       (*job).setData,
}

// setKernel names the kernel in a file of code. For a launch file the name picks a launch, which the plan has already done.
func (j *job) setKernel(name string) error {
	if j.spec.Line == 0 {
		j.spec.Kernel = name
	}
	return nil
}

func (j *job) setData(kind string) error {
	if j.settings.Options.ZeroData = strings.EqualFold(kind, "zeros"); !j.settings.Options.ZeroData && !strings.EqualFold(kind, "random") {
		return suggest.Unknown("kind of data", kind, []string{"random", "zeros"})
	}
	return nil
}

func setNumber[N int | int64 | float64](field *N, text string, least, most float64) error {
	value, ok := plain.ParseNumber(text)
	if !ok || value < least || value > most {
		return fmt.Errorf("%q is not a number from %g to %g", text, least, most)
	}
	if *field = N(value); float64(*field) != value {
		return fmt.Errorf("%q is not a whole number", text)
	}
	return nil
}

func setBool(field *bool, text string) (err error) {
	if *field, err = strconv.ParseBool(text); err != nil {
		return fmt.Errorf("%q is not true or false", text)
	}
	return nil
}

// job starts from the point's target or launch, and applies the value of each axis.
func (p *Plan) job(pt point) (*job, error) {
	j := &job{spec: pt.entry}
	options := map[string]string{}
	var args []string
	for i, axis := range p.axes {
		var err error
		switch text := pt.values[i]; axis.Kind {
		case Option:
			options[axis.Name] = text
		case Flag:
			err = flagSetters[axis.Name](j, text)
		case Argument:
			args = append(args, text)
			j.spec.Args = args
		case Parameter:
			c := change{key: axis.Name}
			err = setNumber(&c.value, text, 0, 1e18)
			j.changes = append(j.changes, c)
		case Variable:
		}
		if err != nil {
			return j, fmt.Errorf("%s: %w", axis.Name, err)
		}
	}
	j.spec = target.WithOptions(j.spec, options)
	return j, nil
}

func (j *job) adjust(dev *device.Device) (_ *device.Device, err error) {
	for _, c := range j.changes {
		if dev, err = dev.With(c.key, c.value, device.Inferred, "set by a sweep"); err != nil {
			return nil, err
		}
	}
	return dev, nil
}

// errChanged stops a sweep, since a row of the new files must not be kept under the key of the old ones.
var errChanged = errors.New("a file that the sweep reads changed while it ran: run the same command again")

// measure runs one point. Whatever goes wrong with that point alone is put in the row.
func (p *Plan) measure(ctx context.Context, pt point, threads int) (*Row, error) {
	row := &Row{Schema: schema, Key: pt.key, Params: p.params(pt)}
	err := p.simulate(ctx, pt, threads, row)
	if errors.Is(err, errChanged) {
		return nil, err
	}
	if err != nil {
		_, fault := errors.AsType[*gpu.Fault](err)
		row.Error, row.Fault = err.Error(), row.Fault || fault
	}
	return row, nil
}

func (p *Plan) simulate(ctx context.Context, pt point, threads int, row *Row) error {
	j, err := p.job(pt)
	if err != nil {
		return err
	}
	variant := target.NewVariant(pt.dir, j.gpu, j.partition, j.spec)
	code := variant.CodeDigest()
	set, err := variant.Resolve(j.adjust)
	if p.key(pt, code, variant.Files()) != pt.key {
		return errChanged
	}
	if err != nil {
		return err
	}
	j.settings.Options.Threads = threads
	run, err := report.Simulate(ctx, set.Device, set.Launches[0], j.settings)
	if err != nil {
		return err
	}
	if row.Fault = run.VerifyError != ""; row.Fault {
		return fmt.Errorf("wrong values: %s", run.VerifyError)
	}
	row.Result = newResult(set.Device, run)
	return nil
}
