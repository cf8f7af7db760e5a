package check

import (
	"context"
	"errors"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
)

// Launches returns the launches of a kernel, each ready to be checked alone. If one faults while it computes
// indices for the later ones, they are returned without those, so that the check can explain the fault.
func Launches(ctx context.Context, dev *device.Device, l *launch.Launch) ([]*launch.Launch, error) {
	steps, err := gpu.Separate(ctx, dev, l)
	if _, faulted := errors.AsType[*gpu.Fault](err); faulted {
		return l.Steps(), nil
	}
	return steps, err
}

// runSequence returns the report of the main launch, with the findings of all.
func runSequence(ctx context.Context, dev *device.Device, l *launch.Launch, options Options) (*Report, error) {
	steps, err := Launches(ctx, dev, l)
	if err != nil {
		return nil, err
	}
	reports := make([]*Report, len(steps))
	for i, step := range steps {
		if reports[i], err = Run(ctx, dev, step, options); err != nil {
			return nil, err
		}
	}
	whole := reports[len(l.Before)]
	for _, r := range reports {
		if r != whole {
			whole.Findings, whole.Stopped = append(whole.Findings, r.Findings...), whole.Stopped || r.Stopped
		}
	}
	return whole, nil
}
