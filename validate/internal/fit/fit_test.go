package fit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

type model func(*device.Device) float64

var (
	base   = device.Builtin()[0]
	fabric = Knob{Key: "fabric.read_gbps", Rate: true}
	tail   = Knob{Key: "launch.tail_us"}
	lines  = Knob{Key: "l1.lines_in_flight", Rate: true}
)

func with(t *testing.T, dev *device.Device, key string, value float64) *device.Device {
	changed, err := dev.With(key, value, device.User, "test")
	require.NoError(t, err)
	return changed
}

func observe(m model, truth *device.Device) Observation {
	return Observation{Name: "row", TimeUS: m(truth), Predict: func(d *device.Device) (float64, error) { return m(d), nil }}
}

// capped is a stream that the fabric limits up to a rate, and something else beyond it.
func capped(limit float64) model {
	return func(d *device.Device) float64 { return 3 + 2e4/min(d.Fabric.ReadGBps, limit) }
}

func TestInvertRecoversPlantedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		factor := math.Exp(2*random.Float64() - 1)
		for _, c := range []struct {
			Knob
			model
			want float64
		}{
			{fabric, capped(1e5), base.Fabric.ReadGBps * factor},
			// The start lies on a plateau, where a small change shows nothing.
			{fabric, capped(400), 100 * factor},
			{tail, func(d *device.Device) float64 { return 0.3 + d.Launch.TailUS }, 2 * factor},
			{Knob{Key: "l1.latency_cycles"}, func(d *device.Device) float64 { return 9 + float64(d.L1.LatencyCycles) }, math.Round(70 * factor)},
		} {
			e, err := Invert(base, c.Knob, observe(c.model, with(t, base, c.Key, c.want)))
			require.NoError(t, err)
			assert.Empty(t, e.Undetermined)
			assert.InEpsilon(t, c.want, e.Value, 0.003, c.Key)
		}
	}
}

func TestInvertStartsFromZero(t *testing.T) {
	e, err := Invert(with(t, base, tail.Key, 0), tail, observe(func(d *device.Device) float64 { return 1 + d.Launch.TailUS }, with(t, base, tail.Key, 3)))
	require.NoError(t, err)
	assert.InEpsilon(t, 3, e.Value, 0.003)
}

func TestInvertSaysWhatTheDataCannotFix(t *testing.T) {
	hidden, err := Invert(base, fabric, observe(capped(300), with(t, base, fabric.Key, 900)))
	require.NoError(t, err)
	assert.Contains(t, hidden.Undetermined, "would not show")
	assert.Equal(t, base.Fabric.ReadGBps, hidden.Value)

	tooFast := observe(capped(300), base)
	tooFast.TimeUS /= 2
	unreachable, err := Invert(base, fabric, tooFast)
	require.NoError(t, err)
	assert.Contains(t, unreachable.Undetermined, "stays +100% off")

	noisy := observe(capped(1e5), base)
	noisy.Noise = 0.4
	drowned, err := Invert(base, fabric, noisy)
	require.NoError(t, err)
	assert.NotEmpty(t, drowned.Undetermined)
}

func TestJointSeparatesWhatItCan(t *testing.T) {
	truth := with(t, with(t, base, lines.Key, 150), tail.Key, 2.5)
	mix := func(weight float64) Observation {
		return observe(func(d *device.Device) float64 { return weight*d.Launch.TailUS + 500/float64(d.L1.LinesInFlight) }, truth)
	}
	estimates, err := Joint(base, []Knob{lines, tail, fabric}, []Observation{mix(0.2), mix(3)})
	require.NoError(t, err)
	assert.InEpsilon(t, 150, estimates[0].Value, 0.01)
	assert.InEpsilon(t, 2.5, estimates[1].Value, 0.01)
	assert.Empty(t, estimates[0].Undetermined+estimates[1].Undetermined)
	assert.NotEmpty(t, estimates[2].Undetermined)

	confounded, err := Joint(base, []Knob{lines, tail}, []Observation{mix(1)})
	require.NoError(t, err)
	assert.NotEmpty(t, confounded[0].Undetermined)
	assert.NotEmpty(t, confounded[1].Undetermined)
}

func TestInvertTakesTheMiddleOfValuesThatLookAlike(t *testing.T) {
	slots := func(d *device.Device) float64 { return float64((d.LDS.LatencyCycles + 3) / 4) }
	for latency := 61.0; latency <= 64; latency++ {
		e, err := Invert(base, Knob{Key: "lds.latency_cycles"}, observe(slots, with(t, base, "lds.latency_cycles", latency)))
		require.NoError(t, err)
		assert.InDelta(t, 63, e.Value, 0)
		assert.InDelta(t, 2.0/63, e.Uncertainty, 1e-9)
	}
}
