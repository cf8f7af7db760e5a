package validate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// planted gives the factor by which each parameter of the simulated hardware differs from the model.
var planted = map[string]float64{
	"boost_mhz": 0.9, "launch.tail_us": 2.5, "lds.latency_cycles": 1.5, "scalar.latency_cycles": 1.5,
	"l1.latency_cycles": 1.25, "l2.latency_cycles": 1.3, "llc.latency_ns": 0.75, "hbm.latency_ns": 1.4,
	"l2.read_efficiency": 0.8, "l2.write_efficiency": 1.2, "fabric.read_gbps": 0.85, "fabric.write_gbps": 1.1,
	"hbm.read_efficiency": 0.7, "hbm.write_efficiency": 0.75,
	"dispatch.wave_cycles": 1.4, "dispatch.turnover_cycles": 1.5, "dispatch.least_group_cycles": 1.5, "llc.atomic_gbps": 0.7, "llc.atomic_repeat_ns": 3, "l2.fence_ns": 0.6,
	"power.mfma16_pj_per_flop": 1.3, "power.mfma8_pj_per_flop": 1.4, "power.int8_pj_per_op": 0.8, "power.hbm_pj_per_byte": 1.3,
}

// markerGapUS is what the stand-in puts between a marker and the next kernel. A measurement that took it in would triple launch.tail_us.
const markerGapUS = 5

// hungry returns the small GPU in the proportions of a real one: its memory takes much of its power, and atomics are slower than its fabric.
func hungry(t *testing.T) *device.Device {
	dev, err := small().With("power.hbm_pj_per_byte", 600, device.User, "test")
	require.NoError(t, err)
	dev, err = dev.With("llc.atomic_gbps", 5, device.User, "test")
	require.NoError(t, err)
	return dev
}

func plant(t *testing.T, dev *device.Device) *device.Device {
	for _, p := range dev.Parameters() {
		value := p.Value * planted[p.Key]
		if p.Integer {
			value = float64(int(value))
		}
		if value != 0 {
			var err error
			dev, err = dev.With(p.Key, value, device.User, "planted")
			require.NoError(t, err)
		}
	}
	return dev
}

// assertWithinUncertainty checks that each parameter is as near the truth as it claims, or else untouched. It returns those that are.
func assertWithinUncertainty(t *testing.T, c *Calibration, base, truth *device.Device) (undetermined map[string]string) {
	t.Helper()
	undetermined = map[string]string{}
	for _, p := range c.Parameters {
		old, _ := base.Parameter(p.Key)
		want, _ := truth.Parameter(p.Key)
		got, _ := c.Device.Parameter(p.Key)
		assert.Equal(t, p.After, got.Value, p.Key)
		if p.Undetermined == "" {
			assert.InEpsilon(t, got.Value, want.Value, p.Uncertainty, p.Key)
		} else {
			undetermined[p.Key] = p.Undetermined
			assert.Equal(t, old, got)
		}
	}
	return undetermined
}

// With 16 CUs a die, the workgroups of a CU read the same chunks, so L1 serves most of read-l2. The events are those of ROCm 6.2.
func TestCalibrationReportsWhatTheRowsDoNotDetermine(t *testing.T) {
	base, err := hungry(t).With("cus_per_xcd", 16, device.User, "test")
	require.NoError(t, err)
	truth := plant(t, base)
	serve(t, hipsim.Config{Device: truth, KernelStamps: true, MarkerGapUS: markerGapUS})
	r, err := Record(t.Context(), testMachine(), "", Options{GPU: base, Quick: true})
	require.NoError(t, err)
	calibrate := func(keep func(*recording.Row) bool) (*Calibration, map[string]string) {
		r.file.Rows = slices.DeleteFunc(r.file.Rows, func(row *recording.Row) bool { return !keep(row) })
		c, err := Calibrate(t.Context(), r, Options{GPU: base})
		require.NoError(t, err)
		return c, assertWithinUncertainty(t, c, base, truth)
	}

	c, undetermined := calibrate(func(row *recording.Row) bool { return isFitted(base, row) })
	assert.Contains(t, undetermined["l2.read_efficiency"], "would not show in read-l2")
	for key := range planted {
		want, _ := truth.Parameter(key)
		if got, _ := c.Device.Parameter(key); key != "l2.read_efficiency" {
			assert.InEpsilon(t, want.Value, got.Value, 0.05, key)
		}
	}

	// Without latency-l2, only the sum of the latencies of L2 and the Infinity Cache shows.
	_, undetermined = calibrate(func(row *recording.Row) bool {
		return slices.Contains([]string{bench.LaunchOne, bench.LaunchDies, bench.LatencyL1, bench.LatencyLLC}, row.Name)
	})
	assert.Contains(t, undetermined["l2.latency_cycles"], "no usable result of latency-l2")
	assert.Contains(t, undetermined["llc.latency_ns"], "other parameters")
	assert.Contains(t, undetermined, "power.mfma16_pj_per_flop")
	assert.NotContains(t, undetermined, "l1.latency_cycles")
}

func TestMedianErrorSeesTheOddOneOfAFewButNotOfMany(t *testing.T) {
	assert.InDelta(t, 0.1, medianError([]float64{10, 11, 10}), 1e-9)
	assert.Zero(t, medianError([]float64{10}))
	many := []float64{500}
	for i := range 20 {
		many = append(many, float64(90+i))
	}
	assert.InDelta(t, 0.05, medianError(many), 1e-9)
}

// The whole path: purego, the stand-in library, the stand-in profiler, the file, the comparison and the fit.
// The events are those of current ROCm.
func TestCalibrationRecoversAPlantedDevice(t *testing.T) {
	base := hungry(t)
	if name := os.Getenv("CDNASIM_CALIBRATE_GPU"); name != "" {
		var err error
		base, err = device.Load(name)
		require.NoError(t, err)
	}
	truth, path := plant(t, base), filepath.Join(t.TempDir(), "m.json")
	serveProfiled(t, hipsim.Config{Device: truth, MarkerGapUS: markerGapUS}, "7.0")
	_, err := Record(t.Context(), profiledMachine(), path, Options{GPU: base, Quick: true})
	require.NoError(t, err)
	r, err := ReadRecording(path)
	require.NoError(t, err)
	require.Empty(t, r.Summary().Failures)
	require.Empty(t, r.Summary().CountersError)

	calibration, err := Calibrate(t.Context(), r, Options{GPU: base})
	require.NoError(t, err)
	for key := range planted {
		want, _ := truth.Parameter(key)
		got, _ := calibration.Device.Parameter(key)
		assert.InEpsilon(t, want.Value, got.Value, 0.05, key)
		assert.Contains(t, got.Source, "SIMULATED")
	}
	assertWithinUncertainty(t, calibration, base, truth)
	assert.Greater(t, calibration.BeforeErrors.Median, 0.05)
	assert.Less(t, calibration.AfterErrors.Median, 0.03)

	c, err := Compare(t.Context(), r, Options{GPU: truth})
	require.NoError(t, err)
	assert.Empty(t, c.Past(0.05))
	assert.NotEmpty(t, c.Rates)
	assert.NotEmpty(t, c.Estimates)

	var fitText, compareText strings.Builder
	require.NoError(t, calibration.WriteText(&fitText))
	require.NoError(t, c.WriteText(&compareText, true))
	plot := filepath.Join(t.TempDir(), "plot.svg")
	require.NoError(t, c.WritePlot(plot))
	svg, err := os.ReadFile(plot)
	require.NoError(t, err)
	t.Log(fitText.String())
	for _, shown := range []string{fitText.String(), compareText.String(), string(svg)} {
		assert.Contains(t, shown, "SIMULATED, not hardware")
		assert.Contains(t, shown, "recorded (simulated)")
	}
}

func TestQuickSuiteNeedsAtMost5ms(t *testing.T) {
	if os.Getenv("CDNASIM_CALIBRATE_GPU") == "" {
		t.Skip("set CDNASIM_CALIBRATE_GPU to a GPU's name; this takes a minute")
	}
	dev, err := device.Load(os.Getenv("CDNASIM_CALIBRATE_GPU"))
	require.NoError(t, err)
	server := serveProfiled(t, hipsim.Config{Device: dev}, "7.0")
	r, err := Record(t.Context(), profiledMachine(), "", Options{Quick: true})
	require.NoError(t, err)
	require.Empty(t, r.Summary().CountersError)
	report, _ := server.Close()
	t.Log(report.TimeUS, "us")
	assert.Less(t, report.TimeUS, 5000.0)
}

func TestAKernelThatCannotBeSimulatedCostsOnlyItsScore(t *testing.T) {
	file := recording.New(recording.Device{Arch: small().Arch.String(), CUs: small().CUs()}, true)
	for _, c := range bench.Suite(small(), true) {
		if c.Name == bench.LaunchOne || c.Name == "triad" {
			l, err := c.Launch(small())
			require.NoError(t, err)
			row := &recording.Row{Case: c, Launch: file.Store(l)}
			row.Timings = []recording.Timing{{Caches: bench.Warm, SamplesUS: []float64{3}, ClockMHz: 2100}}
			file.Rows = append(file.Rows, row)
		}
	}
	c, err := Calibrate(t.Context(), &Recording{file}, Options{GPU: small(), Simulation: gpu.Options{MaxCycles: 1000}})
	require.NoError(t, err)
	assert.InDelta(t, 2.88, c.Device.Launch.TailUS, 0.01)
	assert.Regexp(t, "^triad: .*cycle limit", strings.Join(c.Skipped, ""))
	assert.Equal(t, []Point{}, c.After, "JSON gets a list, not null")

	var text strings.Builder
	require.NoError(t, c.WriteText(&text))
	assert.Contains(t, text.String(), "made with --quick")
}
