package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/worker"
)

// ErrNoGPU is wrapped by errors which mean that this machine has no ROCm or no usable GPU.
var ErrNoGPU = hip.ErrUnavailable

// DefaultTimeout is the time limit of one child process.
const DefaultTimeout = 2 * time.Minute

// Machine says how to reach the GPU.
type Machine struct {
	// Worker is the command line of a program that calls Work with its next argument. It is required.
	Worker []string
	// Library is libamdhip64 or its folder; "" searches the usual places. Device is HIP's number for the GPU.
	Library string
	Device  int
	// Timeout limits each child process; 0 means DefaultTimeout.
	Timeout time.Duration
	// NoCounters leaves rocprofv3 alone.
	NoCounters bool
}

// Options say what to measure or compare. The zero value means the whole suite on the matching built-in GPU.
type Options struct {
	// GPU is the model; nil picks the built-in one that matches the hardware.
	GPU *device.Device
	// Partition states modes that cannot be read from the hardware, as device.ParsePartition takes them.
	Partition string
	// Target, if set, takes the place of the suite. Its GPU and Partition are ignored.
	Target *launch.Entry
	// Quick measures little enough to run on the simulator.
	Quick      bool
	Simulation gpu.Options
	// Log, if set, is told of each step.
	Log func(message string)
}

// modelFor returns the model of some hardware, in the hardware's partition modes.
func (o Options) modelFor(hardware recording.Device) (*device.Device, error) {
	hardware, err := hardware.InPartition(o.Partition)
	if err != nil {
		return nil, err
	}
	return hardware.Model(o.GPU)
}

func (o Options) logf(format string, values ...any) {
	if o.Log != nil {
		o.Log(fmt.Sprintf(format, values...))
	}
}

// Work does one job in a child process that Record or Probe has started, and never returns.
func Work(job string) { worker.Main(job) }

// Recording is a set of measurements from one GPU.
type Recording struct{ file *recording.File }

// ReadRecording reads a file that Record wrote.
func ReadRecording(path string) (*Recording, error) {
	file, err := recording.Read(path)
	if err != nil {
		return nil, err
	}
	return &Recording{file}, nil
}

func (m Machine) spawner() *worker.Spawner {
	return &worker.Spawner{Command: m.Worker, Timeout: cmp.Or(m.Timeout, DefaultTimeout)}
}

// identify asks a child what the GPU is. Whatever goes wrong this early means that there is none to use.
func (m Machine) identify(ctx context.Context) (*worker.Result, error) {
	if len(m.Worker) == 0 {
		return nil, errNoWorker
	}
	found, err := m.spawner().Run(ctx, worker.Job{Library: m.Library, Device: m.Device})
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrNoGPU) {
		err = fmt.Errorf("%w: asking HIP for the device failed: %w", ErrNoGPU, err)
	}
	return found, err
}

var errNoWorker = errors.New("validate: Machine.Worker is not set")
