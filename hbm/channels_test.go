package hbm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
)

func mi300x(t *testing.T) *device.Device {
	t.Helper()
	d, err := device.Load("mi300x")
	require.NoError(t, err)
	return d
}

func TestMemoryMovesToAnotherStackEvery4KiB(t *testing.T) {
	interleave, places := hbm.NewInterleave(mi300x(t)), map[[2]uint64]bool{}
	const lines, pageLines = 1 << 13, 32
	for line := range uint64(lines) {
		stack, local := interleave.Stack(line), interleave.Local(line)
		require.True(t, stack == interleave.Stack(line&^(pageLines-1)) && local < lines/8, "line %d", line)
		places[[2]uint64{uint64(stack), local}] = true
	}
	assert.Len(t, places, lines, "every line has a place of its own")
}

// The masks are those of Linux's drivers/ras/amd/atl/dehash.c. Names of channels may differ from stack to stack.
func TestLinesShareAChannelAsTheMI300HashSays(t *testing.T) {
	d := mi300x(t)
	interleave, stack, random := hbm.NewInterleave(d), hbm.NewStack(d), rand.New(rand.NewPCG(1, 2))
	places := map[uint64][2]int{}
	for range 20_000 {
		addr, documented := random.Uint64N(1<<40), uint64(0)
		for _, terms := range [][]int{
			{8, 12, 15, 22, 29, 36}, {9, 13, 16, 23, 30, 37}, {10, 14, 17, 24, 31, 38}, {11, 18, 25, 32, 39},
			{14, 19, 26, 33}, {13, 21, 28, 35}, {12, 20, 27, 34},
		} {
			documented <<= 1
			for _, bit := range terms {
				documented ^= addr >> bit & 1
			}
		}
		place := [2]int{interleave.Stack(addr / 128), stack.Channel(interleave.Local(addr / 128))}
		if first, ok := places[documented]; ok {
			require.Equal(t, first, place, "address %#x", addr)
		}
		require.EqualValues(t, documented%8, place[0], "address %#x", addr)
		places[documented] = place
	}
	used := map[[2]int]bool{}
	for _, place := range places {
		used[place] = true
	}
	assert.Len(t, used, 128)
}

func TestNoPowerOfTwoStrideKeepsToAFewChannels(t *testing.T) {
	d := mi300x(t)
	interleave, stack := hbm.NewInterleave(d), hbm.NewStack(d)
	for shift := range 16 {
		used := map[[2]int]bool{}
		for row := range uint64(2048) {
			used[[2]int{interleave.Stack(row << shift), stack.Channel(interleave.Local(row << shift))}] = true
		}
		assert.Len(t, used, d.HBM.Stacks*d.HBM.ChannelsPerStack, "a stride of %d lines", 1<<shift)
	}
}

func TestStreamsReachTheirShareOfThePeak(t *testing.T) {
	const lines = 200_000
	d := mi300x(t)
	// The wait for the first burst is no part of the rate.
	d.HBM.WriteIntervalNS = 0
	h := d.HBM
	for writesInTwo, want := range []float64{h.ReadEfficiency, 2 / (1/h.ReadEfficiency + 1/h.WriteEfficiency) * h.MixedEfficiency, h.WriteEfficiency} {
		stack, end := hbm.NewStack(d), int64(0)
		for line := range lines {
			end = max(end, stack.Access(uint64(line), 0, line%2 < writesInTwo))
		}
		assert.InEpsilon(t, want, float64(lines*128*h.Stacks)*1000/float64(end)/h.PeakGBps, 0.015, "%d writes in two", writesInTwo)
	}
}

func TestRefreshBlocksAChannelOnceAnInterval(t *testing.T) {
	d := mi300x(t)
	const step = 10
	stack, blocked, longest := hbm.NewStack(d), 0, int64(0)
	for at := int64(0); at < int64(d.HBM.RefreshIntervalNS*1000); at += step * 1000 {
		stack.Restart()
		if wait := stack.Access(6, at, false) - at - int64(d.HBM.LatencyNS*1000); wait != 0 {
			require.Positive(t, wait)
			blocked, longest = blocked+step, max(longest, wait/1000)
		}
	}
	assert.InDelta(t, d.HBM.RefreshNS, blocked, step)
	assert.InDelta(t, d.HBM.RefreshNS, longest, step)
}

func TestWritesGoInABurstThatReadsWaitOut(t *testing.T) {
	d := mi300x(t)
	d.HBM.RefreshNS = 0
	h, stack := d.HBM, hbm.NewStack(d)
	const writes = 100
	latency, turn := int64(h.LatencyNS*1000), int64(h.WriteIntervalNS*1000)
	for i := range int64(writes) {
		assert.GreaterOrEqual(t, stack.Access(0, i*turn/writes, true), turn+latency)
	}
	assert.Equal(t, turn/2+latency, stack.Access(0, turn/2, false), "a read overtakes the gathered writes")
	burst := writes * 128 * 1000 * float64(h.Stacks*h.ChannelsPerStack) / h.PeakGBps / h.WriteEfficiency
	assert.InEpsilon(t, burst, stack.Access(0, turn, false)-turn-latency, 0.15, "a read waits for the whole burst")
}
