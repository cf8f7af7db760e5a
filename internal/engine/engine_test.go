package engine_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

var oneWave = device.Resources{Threads: 64}

func newMachine(t *testing.T, s engine.Settings) (m *engine.Machine, buffer uint64) {
	t.Helper()
	s.MaxCycles, s.ClockMHz = cmp.Or(s.MaxCycles, 1e9), 2000
	m = engine.NewMachine(testkernel.Device(t, 2, 2), s)
	buffer, err := m.Memory.Alloc(4096, nil)
	require.NoError(t, err)
	return m, buffer
}

func start(t *testing.T, m *engine.Machine, text string, workgroups int64, buffer uint64) *engine.Launch {
	t.Helper()
	l, err := m.Start(testkernel.New(t, m.Device, text, oneWave, workgroups, buffer), nil)
	require.NoError(t, err)
	return l
}

func run(t *testing.T, m *engine.Machine, text string, workgroups int64, buffer uint64) *engine.Outcome {
	t.Helper()
	out, err := start(t, m, text, workgroups, buffer).Wait(t.Context())
	require.NoError(t, err)
	return out
}

const (
	load  = "v_mov_b32 v1, 0; global_load_dword v2, v1, s[2:3]"
	store = "v_mov_b32 v1, 0; global_store_dword v1, v2, s[2:3]"
)

func TestPlacesAreDealtToTheDiesInRotation(t *testing.T) {
	m, _ := newMachine(t, engine.Settings{TraceEvents: 100, Order: func(place int64) int64 { return 6 - place }})
	spans := run(t, m, "s_nop 0", 7, 0).Spans.Entries
	require.Len(t, spans, 7)
	for _, span := range spans {
		assert.EqualValues(t, (6-span.ID)%2, span.XCD)
	}
}

func TestSkippedPlacesNeverStart(t *testing.T) {
	m, _ := newMachine(t, engine.Settings{TraceEvents: 100})
	l := start(t, m, "s_nop 0", 12, 0)
	assert.EqualValues(t, 1, l.Queues[1].Skip(1, 3))
	assert.EqualValues(t, 3, l.Queues[1].Skip(2, 5), "place 2 is skipped already")
	out, err := l.Wait(t.Context())
	require.NoError(t, err)
	var ids []int64
	for _, span := range out.Spans.Entries {
		ids = append(ids, span.ID)
	}
	assert.ElementsMatch(t, []int64{0, 2, 4, 6, 8, 10, 1, 11}, ids)
}

func TestL2OutlivesALaunchAndL1DoesNot(t *testing.T) {
	m, buffer := newMachine(t, engine.Settings{})
	run(t, m, load, 1, buffer)
	again := run(t, m, load, 1, buffer).Counters
	assert.Equal(t, []int64{1, 0}, []int64{again[stats.L1Misses], again[stats.L2Misses]})
}

func TestALaunchsWritesRemoveTheOtherDiesCopies(t *testing.T) {
	m, buffer := newMachine(t, engine.Settings{})
	run(t, m, load, 2, buffer)
	assert.EqualValues(t, 1, run(t, m, store, 1, buffer).Counters[stats.FabricWrites], "the end of a launch writes L2 back")
	assert.EqualValues(t, 1, run(t, m, load, 2, buffer).Counters[stats.L2Misses], "only the die that did not write misses")
}

func TestALaunchThatNeedsBytesWhichWereNotComputedSaysSo(t *testing.T) {
	m, buffer := newMachine(t, engine.Settings{})
	run(t, m, store, 1, buffer)
	assert.False(t, m.Known(buffer))
	_, err := start(t, m, "s_load_dword s4, s[2:3], 0; s_waitcnt lgkmcnt(0); s_cmp_eq_u32 s4, 0; s_cbranch_scc1 0", 1, buffer).Wait(t.Context())
	assert.ErrorIs(t, err, engine.ErrNeedsValues)
}

func TestALaunchThatStartsLaterCountsItsOwnCycles(t *testing.T) {
	m, _ := newMachine(t, engine.Settings{MaxCycles: 30_000})
	alone := run(t, m, "s_sleep 100; s_sleep 100; s_sleep 100", 1, 0)
	start(t, m, "s_sleep 100; s_sleep 100; s_sleep 100; s_sleep 100", 1, 0)
	run(t, m, "s_sleep 100; s_sleep 100; s_sleep 100", 1, 0)
	late := run(t, m, "s_sleep 100; s_sleep 100; s_sleep 100", 1, 0)
	assert.Equal(t, alone.Cycles, late.Cycles)
	assert.Zero(t, m.InFlight())
}
