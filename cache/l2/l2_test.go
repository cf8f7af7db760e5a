package l2_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// tripCycles is what the memory side takes to answer. A cycle lasts a nanosecond here.
const tripCycles = 300

type die struct {
	*l2.Cache
	*device.Device
}

func newDie(t *testing.T, name string) *die {
	t.Helper()
	dev, err := device.Load(name)
	require.NoError(t, err)
	d, clock := &die{Device: dev}, &fabric.Clock{}
	clock.SetMHz(0, 1000)
	d.Cache = l2.New(dev, clock, false)
	return d
}

func write(halves, bytes uint8) l2.Request {
	return l2.Request{Kind: fabric.Write, Part: l2.Part{Halves: halves, Bytes: bytes}}
}

// settle answers the quantum's requests, and returns the lines that were written.
func (d *die) settle() (written []uint64) {
	for _, requests := range d.Send() {
		for i, r := range requests {
			if requests[i].Time += 1000 * tripCycles; r.Kind == fabric.Write {
				written = append(written, r.Line)
			}
		}
	}
	d.Receive(&[fabric.MaxStacks]int64{})
	return written
}

func (d *die) fetchCycles(line uint64, at int64) float64 {
	d.Advance(at)
	ticket, _ := d.Read(line, &l2.Request{}, at)
	d.settle()
	arrival, _ := d.Answer(ticket)
	return float64(arrival - at)
}

func TestAHitOnALineInFlightWaitsForIt(t *testing.T) {
	d := newDie(t, "mi300x")
	ticket, _ := d.Read(5, &l2.Request{}, 100)
	same, missed := d.Read(5, &l2.Request{}, 40)
	assert.Equal(t, ticket, same)
	assert.False(t, missed)
	d.settle()
	arrival, _ := d.Answer(ticket)
	assert.InDelta(t, 40+d.TLB.MissNS+tripCycles, arrival, 1, "the earlier request is the one that was sent")
	d.Advance(200)
	early, _ := d.Read(5, &l2.Request{}, 200)
	late, _ := d.Read(5, &l2.Request{}, 1000)
	assert.Equal(t, []int64{arrival, 1000}, []int64{early, late})
}

func TestTheTLBMissesOnceAnEntryWithinItsReach(t *testing.T) {
	d := newDie(t, "mi300x")
	entry, reach := uint64(d.TLB.EntryBytes/128), uint64(d.TLB.ReachBytes/128)
	for i, c := range []struct {
		line   uint64
		misses float64
	}{{0, 1}, {entry - 1, 0}, {entry, 1}, {1, 0}, {reach, 1}, {2, 1}} {
		assert.InDelta(t, tripCycles+c.misses*d.TLB.MissNS, d.fetchCycles(c.line, int64(1000*i)), 1, "line %d", c.line)
	}
}

func TestChannelsAndTheLinkBoundBandwidth(t *testing.T) {
	const lines = 8192
	d := newDie(t, "mi300x")
	var last int64
	for line := range uint64(lines) {
		d.Read(line, &l2.Request{}, 0)
	}
	for _, requests := range d.Send() {
		for _, r := range requests {
			last = max(last, r.Time)
		}
	}
	assert.InEpsilon(t, lines*128/d.Fabric.ReadGBps, float64(last)/1000, 0.05, "misses")
	d.Receive(&[fabric.MaxStacks]int64{})
	d.Advance(10_000)
	last = 0
	for line := range uint64(lines) {
		ready, _ := d.Read(line, &l2.Request{}, 10_000)
		last = max(last, ready-10_000)
	}
	assert.InDelta(t, lines/float64(d.L2.Channels)/d.L2.ReadEfficiency, last, 32, "hits, to within one bucket of time")
}

func TestWriteBack(t *testing.T) {
	d := newDie(t, "mi300x")
	d.Write(1, new(write(1, 64)), 0)
	d.Write(2, new(write(1, 64)), 0)
	d.Write(3, new(write(1, 4)), 0)
	assert.Empty(t, d.settle(), "a write fetches nothing and stays")
	d.Advance(0)
	d.Write(1, new(write(2, 64)), 0)
	assert.Equal(t, []uint64{1}, d.settle(), "a line leaves when it has been filled")
	d.Advance(0)
	_, missed := d.Read(2, &l2.Request{}, 0)
	assert.True(t, missed, "the other half of a line has to be fetched")
	for line := range uint64(d.L2.Bytes / 128) {
		d.Read(1<<20+line, &l2.Request{}, 0)
	}
	assert.ElementsMatch(t, []uint64{2, 3}, d.settle(), "dirty lines leave when they are replaced")
	assert.EqualValues(t, 4, d.Counters[0][stats.FabricWrites])
}

func TestWithoutEarlyWriteBackAFilledLineStaysDirty(t *testing.T) {
	d := newDie(t, "mi355x")
	d.Write(1, new(write(3, 128)), 0)
	var warmed fabric.Mailbox
	d.Touch(2, write(3, 128), new(stats.Counters), &warmed)
	assert.Empty(t, d.settle())
	assert.True(t, warmed.Empty())
	assert.Equal(t, 2, d.WriteBack(0, 0))
	assert.ElementsMatch(t, []uint64{1, 2}, d.Written())
}

func TestTimedAndUntimedAccessesHaveTheSameEffect(t *testing.T) {
	for _, name := range []string{"mi300x", "mi355x"} {
		timed, untimed, r := newDie(t, name), newDie(t, name), rand.New(rand.NewPCG(1, 2))
		var counters stats.Counters
		for range 10 {
			timed.Advance(0)
			var passed fabric.Mailbox
			for range 40 {
				request := l2.Request{Kind: []fabric.Kind{fabric.Read, fabric.Write, fabric.Atomic}[r.IntN(3)], Bits: cache.Bits(r.IntN(8) * r.IntN(2)), Part: l2.Part{Halves: uint8(1 + r.IntN(3)), Bytes: 64}}
				batch := l2.Batch{Count: 1 + r.IntN(cache.MaxLookups)*r.IntN(2)}
				for i := range batch.Count {
					// These lines fall into a few sets, so that they replace each other.
					line := r.Uint64N(40)<<20 | r.Uint64N(2)
					for set, _ := timed.Hash().Split(line); set > 1; set, _ = timed.Hash().Split(line) {
						line++
					}
					switch untimed.Touch(line, request, &counters, &passed); request.Kind {
					case fabric.Read:
						batch.Lines[i] = line
					case fabric.Write:
						timed.Write(line, &request, 0)
					case fabric.Atomic:
						timed.Atomic(line, &request, 0)
					}
				}
				if request.Kind == fabric.Read {
					timed.ReadAll(&batch, &request)
				}
			}
			for stack, requests := range timed.Send() {
				require.True(t, slices.EqualFunc(passed[stack], requests, func(a, b fabric.Request) bool { return a.Line == b.Line && a.Kind == b.Kind }), name)
			}
			timed.Receive(&[fabric.MaxStacks]int64{})
		}
		counters[stats.FabricReadLatency] = timed.Counters[0][stats.FabricReadLatency]
		assert.Equal(t, timed.Counters[0], counters, name)
	}
}

func TestAFewDirtyBytesLeaveInA32ByteRequest(t *testing.T) {
	picos := func(bytes uint8) float64 {
		d, clock := newDie(t, "mi300x"), &fabric.Clock{}
		clock.SetMHz(0, 1000)
		d.Fabric.WriteGBps, d.L2.Bytes = 50, 1<<16
		d.Cache = l2.New(d.Device, clock, false)
		var last int64
		for line := range uint64(64 * d.L2.Bytes / cache.LineBytes) {
			last = d.Write(line, new(write(1, bytes)), 0)
		}
		return float64(last)
	}
	assert.InEpsilon(t, 2, picos(60)/picos(4), 0.05)
}
