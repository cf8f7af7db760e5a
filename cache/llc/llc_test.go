package llc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const sliceLines = 2048

func newSlice(t *testing.T) (d *device.Device, counters *stats.Counters, serve func(line uint64, at int64, kind fabric.Kind) fabric.Request) {
	t.Helper()
	d, err := device.Load("mi300x")
	require.NoError(t, err)
	d.HBM.Stacks, d.LLC.Bytes, d.HBM.RefreshNS = 1, 128*sliceLines, 0
	slice := llc.New(d, false)
	return d, slice.Counters(0), func(line uint64, at int64, kind fabric.Kind) fabric.Request {
		requests := []fabric.Request{{Line: line, Time: at, Kind: kind}}
		slice.Serve(0, requests)
		return requests[0]
	}
}

func TestASecondDieWaitsForTheSameFill(t *testing.T) {
	d, counters, serve := newSlice(t)
	miss, inFlight, hit := serve(9, 0, fabric.Read), serve(9, 1000, fabric.Read), serve(9, 1e6, fabric.Read)
	assert.InDelta(t, 1000*(d.LLC.LatencyNS+d.HBM.LatencyNS), miss.Time, 1)
	assert.Equal(t, miss.Time, inFlight.Time)
	assert.InDelta(t, 1e6+1000*d.LLC.LatencyNS, hit.Time, 1)
	assert.Equal(t, []stats.Level{stats.HBM, stats.LLC}, []stats.Level{miss.Level, hit.Level})
	assert.EqualValues(t, 1, counters[stats.HBMReads])
}

func TestWritesReachHBMOnceAndOnlyWhenReplaced(t *testing.T) {
	_, counters, serve := newSlice(t)
	for line := range uint64(2 * sliceLines) {
		serve(line%sliceLines, 0, fabric.Write)
	}
	assert.Zero(t, counters[stats.HBMReads]+counters[stats.HBMWrites])
	for line := range uint64(2 * sliceLines) {
		serve(sliceLines+line, 0, fabric.Read)
	}
	assert.EqualValues(t, sliceLines, counters[stats.HBMWrites])
}

func TestEveryDirtiedLineIsHeldOrHasReachedHBM(t *testing.T) {
	d, err := device.Load("mi300x")
	require.NoError(t, err)
	d.HBM.Stacks, d.LLC.Bytes = 1, 128*sliceLines
	slice := llc.New(d, false)
	counters := slice.Counters(0)
	const lines = 3 * sliceLines
	for line := range uint64(lines) {
		requests := []fabric.Request{{Line: line, Kind: fabric.Write}, {Line: line, Kind: fabric.Write}, {Line: lines + line}}
		if line%2 == 0 {
			slice.Serve(0, requests)
		} else {
			slice.Touch(requests, counters)
		}
		require.EqualValues(t, line+1, slice.Dirty()+counters[stats.HBMWrites])
	}
	assert.Positive(t, counters[stats.HBMWrites])
	slice.Clear()
	assert.Zero(t, slice.Dirty())
}

func TestANonTemporalReadHitsButAllocatesNothing(t *testing.T) {
	_, _, serve := newSlice(t)
	var levels []stats.Level
	for _, kind := range []fabric.Kind{fabric.ReadOnce, fabric.Read, fabric.ReadOnce} {
		levels = append(levels, serve(9, 0, kind).Level)
	}
	assert.Equal(t, []stats.Level{stats.HBM, stats.HBM, stats.LLC}, levels)
}
