package validate

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/fit"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/worker"
)

func quickCase(dev *device.Device, name string) bench.Case {
	suite := bench.Suite(dev, true)
	return suite[slices.IndexFunc(suite, func(c bench.Case) bool { return c.Name == name })]
}

func TestASustainedLoadIsNeverInterrupted(t *testing.T) {
	var calls []string
	injector := &faultInjector{}
	injector.set(func(_ int, call string) hip.Status {
		injector.mutex.Lock()
		defer injector.mutex.Unlock()
		calls = append(calls, call)
		return hip.Success
	})
	serve(t, hipsim.Config{BeforeCall: injector.before})
	load, spawner := quickCase(small(), bench.PowerInt8), testMachine().spawner()
	load.Caches, load.Samples, spawner.Model = []bench.Caches{bench.Sustained}, 3, small()
	result, err := spawner.Run(t.Context(), worker.Job{Case: &load})
	require.NoError(t, err)
	timing := result.Measurement.Timings[0]
	assert.Len(t, timing.SamplesUS, 3)
	assert.Less(t, timing.ClockMHz, 0.9*small().BoostMHz, "a kernel between the launches would read the boost clock")

	injector.mutex.Lock()
	defer injector.mutex.Unlock()
	assert.Regexp(t, `(hipExtModuleLaunchKernel ){5,}(hipEventCreateWithFlags )*hipEventRecord (hipExtModuleLaunchKernel ){4}hipEventSynchronize`, strings.Join(calls, " "))
}

// Planted parameters cannot show this, since the stand-in and the comparison could both start from idle.
func TestALaunchIsTimedAndSimulatedInABusyQueue(t *testing.T) {
	dev, spawner := device.Builtin()[0], testMachine().spawner()
	serve(t, hipsim.Config{Device: dev, MarkerGapUS: markerGapUS})
	c := quickCase(dev, bench.LaunchDies)
	spawner.Model = dev
	result, err := spawner.Run(t.Context(), worker.Job{Quick: true, Case: &c})
	require.NoError(t, err)
	l, err := c.Launch(dev)
	require.NoError(t, err)
	simulated, err := bench.Repeat(t.Context(), dev, l, Options{}.Simulation, c.Caches)
	require.NoError(t, err)
	queued := dev.Launch.StartUS + dev.Launch.TailUS
	assert.InDelta(t, queued, result.Measurement.Timings[0].MedianUS(), 0.02)
	assert.InDelta(t, queued, simulated[bench.Warm].TimeUS, 0.02)
}

// On gfx942, repeats of triad alternate between two times, and a short load reads a clock 1% below its launch's mean.
func TestTheSimulatorAgreesWithItsOwnRecording(t *testing.T) {
	dev, spawner := device.Builtin()[0], testMachine().spawner()
	serve(t, hipsim.Config{Device: dev})
	spawner.Model = dev
	file := recording.New(recording.Device{Arch: dev.Arch.String(), CUs: dev.CUs()}, true)
	for _, name := range []string{"triad", bench.PowerInt8} {
		c := quickCase(dev, name)
		result, err := spawner.Run(t.Context(), worker.Job{Quick: true, Case: &c})
		require.NoError(t, err)
		l, err := c.Launch(dev)
		require.NoError(t, err)
		file.Rows = append(file.Rows, &recording.Row{Case: c, Launch: file.Store(l), Measurement: result.Measurement})
	}
	c := &calibrator{file: file, base: dev, observations: map[string][]fit.Observation{}, result: &Calibration{}}
	c.observe(t.Context())
	require.Len(t, c.observations, len(file.Rows))
	for name, observed := range c.observations {
		predicted, err := observed[0].Predict(dev)
		require.NoError(t, err)
		assert.InEpsilon(t, observed[0].TimeUS, predicted, 0.003, name)
	}
}

func TestTheModelTakesTheHardwaresPartition(t *testing.T) {
	part, err := device.Builtin()[0].Partitioned("cpx,nps4")
	require.NoError(t, err)
	serve(t, hipsim.Config{Device: part})
	options := threeLaunches()
	options.GPU, options.Target.Kernel = nil, "first"
	r, err := Record(t.Context(), testMachine(), "", options)
	require.NoError(t, err)
	c, err := Compare(t.Context(), r, Options{})
	require.NoError(t, err)
	assert.Equal(t, part.Name, c.GPU)
	_, err = Compare(t.Context(), r, Options{Partition: "nps1"})
	assert.ErrorContains(t, err, "is not in nps1")

	r.file.Device.ComputePartition, r.file.Device.MemoryPartition = "", ""
	for stated, want := range map[string]string{"": "(CPX, NPS1)", "nps4": "(CPX, NPS4)"} {
		c, err = Compare(t.Context(), r, Options{Partition: stated})
		require.NoError(t, err)
		assert.Contains(t, c.GPU, want, "a container hides the modes")
	}
}
