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
	fabric = Variable{Key: "fabric.read_gbps", Rate: true}
	tail   = Variable{Key: "launch.tail_us"}
	lines  = Variable{Key: "l1.lines_in_flight", Rate: true}
)

func with(t *testing.T, dev *device.Device, key string, value float64) *device.Device {
	changed, err := dev.With(key, value, device.User, "test")
	require.NoError(t, err)
	return changed
}

func observe(m model, truth *device.Device) Observation {
	return Observation{Name: "row", TimeUS: m(truth), Predict: func(d *device.Device) (float64, error) { return m(d), nil }}
}

func solve(t *testing.T, dev *device.Device, pairings ...Pairing) []Estimate {
	estimates, err := Solve(dev, pairings, func(string, ...any) {})
	require.NoError(t, err)
	return estimates
}

func pair(variable Variable, observations ...Observation) Pairing {
	return Pairing{variable, observations}
}

// capped is a stream that the fabric limits up to a rate, and something else beyond it.
func capped(limit float64) model {
	return func(d *device.Device) float64 { return 3 + 2e4/min(d.Fabric.ReadGBps, limit) }
}

func TestSolveRecoversPlantedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		factor := math.Exp(2*random.Float64() - 1)
		for _, c := range []struct {
			Variable
			model
			want float64
		}{
			{fabric, capped(1e5), base.Fabric.ReadGBps * factor},
			// The start lies on a plateau, where a small change has no effect.
			{fabric, capped(400), 100 * factor},
			{tail, func(d *device.Device) float64 { return 0.3 + d.Launch.TailUS }, 2 * factor},
			{Variable{Key: "l1.latency_cycles"}, func(d *device.Device) float64 { return 9 + float64(d.L1.LatencyCycles) }, math.Round(70 * factor)},
		} {
			e := solve(t, base, pair(c.Variable, observe(c.model, with(t, base, c.Key, c.want))))[0]
			assert.Empty(t, e.Undetermined)
			assert.InEpsilon(t, c.want, e.Value, 0.003, c.Key)
		}
	}
}

func TestSolveStartsFromZeroAndReachesIt(t *testing.T) {
	launch := func(d *device.Device) float64 { return 1 + d.Launch.TailUS }
	zero, three := with(t, base, tail.Key, 0), with(t, base, tail.Key, 3)
	assert.InEpsilon(t, 3, solve(t, zero, pair(tail, observe(launch, three)))[0].Value, 0.003)
	e := solve(t, three, pair(tail, observe(launch, zero)))[0]
	assert.Empty(t, e.Undetermined)
	assert.Zero(t, e.Value)
	assert.InDelta(t, 0.001, e.Uncertainty, 0.0005)
}

func TestWhatTheDataCannotFixKeepsItsValue(t *testing.T) {
	efficiency := Variable{Key: "l2.read_efficiency", Rate: true}
	through := func(share float64) model {
		return func(d *device.Device) float64 { return 1 - share + share*base.L2.ReadEfficiency/d.L2.ReadEfficiency }
	}
	jitter := func(d *device.Device) float64 { return 1 + 0.004*math.Sin(d.Fabric.ReadGBps) }
	off := func(o Observation, factor, noise float64) Observation {
		o.TimeUS, o.Noise = o.TimeUS*factor, noise
		return o
	}
	for name, c := range map[string]struct {
		Pairing
		want string
	}{
		"flat":             {pair(fabric, observe(capped(300), with(t, base, fabric.Key, 900))), "would not show in row; it is above"},
		"jitter":           {pair(fabric, observe(jitter, base)), "would not show"},
		"plateau, reached": {pair(fabric, observe(capped(1000), with(t, base, fabric.Key, 2000))), "would not show in row; it is above"},
		"too fast":         {pair(fabric, off(observe(capped(300), base), 0.5, 0)), "at +100%"},
		"noisy":            {pair(fabric, off(observe(capped(1e5), base), 1, 0.4)), "would not show"},
		"shallow, to 1":    {pair(efficiency, off(observe(through(0.05), base), 0.975, 0)), "at 1, the end of its range"},
		"steep, past 1":    {pair(efficiency, off(observe(through(1), base), 0.7, 0)), "1 comes closest, at +14%"},
		"just past 1":      {pair(efficiency, off(observe(through(1), base), 0.79, 0)), "at 1, the end of its range"},
		"no row":           {pair(fabric), "not measured"},
	} {
		old, err := base.Parameter(c.Key)
		require.NoError(t, err)
		e := solve(t, base, c.Pairing)[0]
		assert.Contains(t, e.Undetermined, c.want, name)
		assert.Equal(t, old.Value, e.Value, name)
	}
	atTheEnd := solve(t, base, pair(efficiency, observe(through(1), with(t, base, efficiency.Key, 1))))[0]
	assert.Empty(t, atTheEnd.Undetermined)
	assert.InDelta(t, 1, atTheEnd.Value, 0.001)
}

func TestSolveSeparatesWhatItCan(t *testing.T) {
	truth := with(t, with(t, base, lines.Key, 150), tail.Key, 2.5)
	mix := func(weight float64) Observation {
		return observe(func(d *device.Device) float64 { return weight*d.Launch.TailUS + 500/float64(d.L1.LinesInFlight) }, truth)
	}
	estimates := solve(t, base, pair(lines, mix(0.2)), pair(tail, mix(3)), pair(fabric, mix(1)))
	assert.InEpsilon(t, 150, estimates[0].Value, 0.01)
	assert.InEpsilon(t, 2.5, estimates[1].Value, 0.01)
	assert.Empty(t, estimates[0].Undetermined+estimates[1].Undetermined)
	assert.NotEmpty(t, estimates[2].Undetermined)

	for _, second := range []Pairing{pair(tail, mix(1)), pair(tail)} {
		confounded := solve(t, base, pair(lines, mix(1)), second)
		assert.Contains(t, confounded[0].Undetermined, "other parameters")
		assert.InDelta(t, base.L1.LinesInFlight, confounded[0].Value, 0)
		assert.NotEmpty(t, confounded[1].Undetermined)
		assert.Equal(t, base.Launch.TailUS, confounded[1].Value)
	}
}

// The fabric is fitted first, and at first absorbs the error of a stream that is really limited by the lines in flight.
func TestALimitThatALaterParameterExplainsIsGivenBack(t *testing.T) {
	truth := with(t, base, lines.Key, 50)
	stream := func(d *device.Device) float64 { return capped(4 * float64(d.L1.LinesInFlight))(d) }
	alone := func(d *device.Device) float64 { return 500 / float64(d.L1.LinesInFlight) }
	estimates := solve(t, base, pair(fabric, observe(stream, truth)), pair(lines, observe(alone, truth)))
	assert.NotEmpty(t, estimates[0].Undetermined)
	assert.Equal(t, base.Fabric.ReadGBps, estimates[0].Value)
	assert.InDelta(t, 50, estimates[1].Value, 0)
}

func TestJitterIsNoSlope(t *testing.T) {
	for phase := range 50 {
		flat := func(d *device.Device) float64 { return 1 + 0.004*math.Sin(float64(phase)*d.Fabric.ReadGBps) }
		assert.NotEmpty(t, solve(t, base, pair(fabric, observe(flat, base)))[0].Undetermined, phase)
	}
}

func TestAWideSpanReplacesOnlyAValueOutsideIt(t *testing.T) {
	for factor, replaces := range map[float64]bool{1.1: false, 3: true} {
		want := factor * base.Fabric.ReadGBps
		o := observe(func(d *device.Device) float64 { return 1 / d.Fabric.ReadGBps }, with(t, base, fabric.Key, want))
		o.Noise = 0.22
		e := solve(t, base, pair(fabric, o))[0]
		if assert.Equal(t, replaces, e.Undetermined == "", factor); replaces {
			assert.InEpsilon(t, want, e.Value, 0.003)
			assert.Greater(t, e.Uncertainty, 1/(1-o.Noise)-1)
		}
	}
}

func TestRowsThatDisagreeWidenTheUncertainty(t *testing.T) {
	launch := func(d *device.Device) float64 { return d.Launch.TailUS }
	e := solve(t, base, pair(tail, observe(launch, with(t, base, tail.Key, 1.9)), observe(launch, with(t, base, tail.Key, 2.1))))[0]
	assert.InEpsilon(t, 2, e.Value, 0.01)
	assert.InDelta(t, 0.07, e.Uncertainty, 0.02)
}

func TestTheTruthLiesWithinTheUncertainty(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	variables, determined := []Variable{tail, fabric, lines}, 0
	const trials = 100
	for range trials {
		want := []float64{between(0.5, 3), between(300, 1200), math.Round(between(100, 500))}
		truth := base
		for i, variable := range variables {
			truth = with(t, truth, variable.Key, want[i])
		}
		stream := func(perLine float64) model {
			return func(d *device.Device) float64 {
				return d.Launch.TailUS + capped(perLine*float64(d.L1.LinesInFlight))(d)/10
			}
		}
		var pairings []Pairing
		for i, m := range []model{func(d *device.Device) float64 { return d.Launch.TailUS }, stream(between(2, 8)), stream(between(1, 3))} {
			o := observe(m, truth)
			o.Noise = between(0, 0.03)
			o.TimeUS /= 1 + between(-o.Noise, o.Noise)
			pairings = append(pairings, pair(variables[i], o))
		}
		for i, e := range solve(t, base, pairings...) {
			if e.Undetermined == "" {
				determined++
				assert.InEpsilon(t, e.Value, want[i], e.Uncertainty, variables[i].Key)
			}
		}
	}
	assert.Greater(t, determined, 2*trials)
}

func TestSolveTakesTheMiddleOfValuesThatLookAlike(t *testing.T) {
	slots := func(d *device.Device) float64 { return float64((d.LDS.LatencyCycles + 3) / 4) }
	for latency := 61.0; latency <= 64; latency++ {
		e := solve(t, base, pair(Variable{Key: "lds.latency_cycles"}, observe(slots, with(t, base, "lds.latency_cycles", latency))))[0]
		assert.InDelta(t, 63, e.Value, 0)
		assert.InDelta(t, 3.0/63, e.Uncertainty, 1e-9, "60 and 65 are the nearest values that miss")
	}
}
