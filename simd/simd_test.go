package simd_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/simd"
)

func timingOf(t *testing.T, gpu, text string) (*device.Device, *simd.Timing) {
	t.Helper()
	d, err := device.Load(gpu)
	require.NoError(t, err)
	inst := testkernel.Program(t, d, text).Insts[0].Inst
	timing := simd.VectorTiming(d, &inst)
	if _, ok := inst.Op.Matrix(); ok {
		timing = simd.MatrixTiming(d, &inst)
	}
	return d, &timing
}

const mfma = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]"

func TestTheEarliestSlotOfOneInstructionAfterAnother(t *testing.T) {
	d, _ := timingOf(t, "mi300x", mfma)
	for _, c := range []struct {
		rule, first, second string
		earliest            int
	}{
		{"a full-rate instruction takes a slot", "v_max_f32 v0, v1, v2", "v_max_f32 v0, v1, v2", 4},
		{"a transcendental holds the ALU", "v_exp_f32 v0, v1", "v_max_f32 v0, v1, v2", d.Issue.TranscendentalCycles},
		{"an F64 transcendental takes four slots", "v_rcp_f64 v[0:1], v[2:3]", "v_max_f32 v0, v1, v2", 16},
		{"an MFMA of 8 passes holds the matrix unit", mfma, mfma, 32},
		{"an MFMA waits for the ALU", "v_rcp_f64 v[0:1], v[2:3]", mfma, 16},
		{"an MFMA closes the ALU for its first cycles", mfma, "v_max_f32 v0, v1, v2", d.Issue.MFMAClosedCycles},
		{"packed F32 waits for the end of an MFMA", mfma, "v_pk_mul_f32 v[0:1], v[2:3], v[4:5]", 32 + d.Issue.PackedAfterMFMACycles},
		{"an F32 MFMA closes the ALU throughout", "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]", "v_max_f32 v0, v1, v2", 32 + d.Issue.WideMFMAExtraCycles},
	} {
		const start = 400
		var pipes simd.Pipes
		if _, first := timingOf(t, "mi300x", c.first); strings.Contains(c.first, "mfma") {
			pipes.StartMatrix(first, start)
		} else {
			pipes.StartVector(first, start)
		}
		_, second := timingOf(t, "mi300x", c.second)
		ready, behindMFMA := pipes.VectorReady(second)
		if c.second == mfma {
			ready, behindMFMA = pipes.MatrixReady()
		}
		assert.Equal(t, simd.NextSlot(int64(start+c.earliest)), ready, c.rule)
		assert.Equal(t, strings.Contains(c.first, "mfma"), behindMFMA, c.rule)
	}
}

func TestTheQueueOrdersByTimeThenPriorityThenAge(t *testing.T) {
	type wave struct {
		slot, priority uint8
		ready, age     int64
	}
	r, q := rand.New(rand.NewPCG(1, 2)), simd.NewQueue()
	var waves []wave
	// Many more waves start than the queue has ages for.
	for age := range int64(5000) {
		slot, action := uint8(r.IntN(simd.MaxWaves)), r.IntN(6)
		switch {
		case !slices.ContainsFunc(waves, func(w wave) bool { return w.slot == slot }):
			waves = append(waves, wave{slot: slot, ready: age/4*simd.Slot + 40, age: age})
			q.Start(slot)
			q.Add(slot, waves[len(waves)-1].ready)
		case action < 2:
			waves = waves[1:]
			q.RemoveFirst()
		case action == 2:
			delayed := 1 + r.IntN(len(waves))
			for place := range delayed {
				by := simd.Slot * r.Int64N(4)
				waves[place].ready += by
				q.Delay(place, by)
			}
			q.Sort(delayed)
		default:
			w := &waves[0]
			w.priority, w.ready = uint8(r.IntN(4)*r.IntN(2)), w.ready+simd.Slot*(1+r.Int64N(8))
			q.SetPriority(w.slot, w.priority)
			first := q.FirstUntil(w.slot)
			q.Postpone(w.slot, w.ready)
			got, _ := q.First()
			require.Equal(t, w.ready < first, got == w.slot)
		}
		slices.SortFunc(waves, func(a, b wave) int {
			return cmp.Or(cmp.Compare(a.ready, b.ready), cmp.Compare(b.priority, a.priority), cmp.Compare(a.age, b.age))
		})
		for place, want := range waves {
			slot, ready := q.At(place)
			require.True(t, slot == want.slot && ready == want.ready && q.Priority(slot) == want.priority, "step %d, place %d", age, place)
		}
		_, ready := q.At(len(waves))
		require.EqualValues(t, simd.Never, ready)
	}
}

func TestAWaitingMFMAKeepsItsSlotFromAllButHigherPriorities(t *testing.T) {
	var pipes simd.Pipes
	pipes.Claim(40, 0)
	assert.True(t, pipes.IsClaimed(40) && pipes.Yields(0))
	assert.False(t, pipes.Yields(1))
	assert.False(t, pipes.IsClaimed(44))
}

func TestEachPortIssuesOnceInASlot(t *testing.T) {
	var ports simd.Ports
	assert.True(t, ports.Claim(simd.ScalarPort, 0))
	assert.False(t, ports.Claim(simd.ScalarPort, 0))
	assert.True(t, ports.Claim(simd.LDSPort, 0))
	assert.True(t, ports.Claim(simd.ScalarPort, simd.Slot))
}
