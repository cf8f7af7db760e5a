package validate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/worker"
)

const probeLimit = 28 * time.Second

// Check is one thing that Probe tried.
type Check struct {
	Name   string `json:"name"`
	Works  bool   `json:"works"`
	Detail string `json:"detail"`
}

type checks []Check

func (c *checks) add(name, detail string, err error) {
	if err != nil {
		detail = err.Error()
	}
	*c = append(*c, Check{name, err == nil, plain.Line(detail)})
}

// Probe tries each part of a recording once, in under 30 seconds. model may be nil.
// If kernels cannot be run, it returns an error that wraps ErrNoGPU along with the checks so far.
func Probe(ctx context.Context, machine Machine, model *device.Device) ([]Check, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, worker.Stretch(probeLimit), errors.New("the probe ran out of time; a recording waits longer"))
	defer cancel()
	found, err := machine.identify(ctx)
	if err != nil {
		if !errors.Is(err, ErrNoGPU) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("%w: HIP did not start: %w", ErrNoGPU, err)
		}
		return nil, err
	}
	var done checks
	done.add("runtime", fmt.Sprintf("%s, HIP %s, %s", found.Library, found.Device.HIP, plain.Plural(found.Devices, "device")), nil)
	done.add("device", found.Device.String(), nil)
	if found.Device.MemoryPartition == "" && !found.Device.Simulated {
		done.add("partition", "", errors.New(unknownMemoryMode))
	}
	spawner := machine.spawner()
	if spawner.Model, err = found.Device.Model(model); err == nil {
		done.add("comparison", "with "+spawner.Model.Name, nil)
	} else {
		done.add("comparison", "", err)
		if spawner.Model, err = reshape(found.Device, err); err != nil {
			return done, fmt.Errorf("%w: %w", ErrNoGPU, err)
		}
	}
	const footprint = 1 << 20
	sweep := bench.Sweep(spawner.Model, bench.Read, footprint, footprint)
	job := worker.Job{
		Library: machine.Library, Device: machine.Device, Quick: true,
		Case: &bench.Case{Micro: &sweep, Caches: []bench.Caches{bench.Warm}, Samples: 3},
	}
	if err := done.runKernel(ctx, spawner, job); err != nil {
		return done, fmt.Errorf("%w: a test kernel failed: %w", ErrNoGPU, err)
	}
	tool, err := machine.profiler(found.Library)
	if err == nil {
		_, err = collect(ctx, tool, spawner, job, bench.Read)
	}
	done.add("counters", tool, err)
	return done, nil
}

func (c *checks) runKernel(ctx context.Context, spawner *worker.Spawner, job worker.Job) error {
	result, err := spawner.Run(ctx, job)
	if err == nil && result.Measurement.Mismatch != "" {
		err = errors.New("wrong values: " + result.Measurement.Mismatch)
	}
	if c.add("kernels", "a code object of cdnasim's loads and gives the right values", err); err != nil {
		return err
	}
	timing := result.Measurement.Timings[0]
	c.add("timing", fmt.Sprintf("it takes %s ±%.1f%%", plain.Time(timing.MedianUS()), 100*timing.Spread()), nil)
	if timing.ClockMHz == 0 {
		err = errors.New("the wall clock stands still inside kernels")
	}
	c.add("clock", fmt.Sprintf("%.0f MHz inside a kernel", timing.ClockMHz), err)
	return nil
}
