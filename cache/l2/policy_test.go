package l2_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const mebibyte = 1 << 20 / cache.LineBytes

func store(bits cache.Bits) l2.Request {
	return l2.Request{Kind: fabric.Write, Bits: bits, Part: l2.Part{Halves: 3, Bytes: cache.LineBytes}}
}

// touch passes a request over some lines untimed, and returns its counters.
func (d *die) touch(first, lines uint64, r l2.Request) (c stats.Counters) {
	for line := first; line < first+lines; line++ {
		d.Touch(line, r, &c, new(fabric.Mailbox))
	}
	return c
}

func (d *die) fetches(line uint64) bool { return d.touch(line, 1, l2.Request{})[stats.FabricReads] > 0 }

func TestTheFirstReadOfAWrittenLineFetchesItAndCountsAsAHit(t *testing.T) {
	d := newDie(t, "mi355x")
	assert.Zero(t, d.touch(1, 1, store(0))[stats.FabricReads], "a store miss fetches nothing")
	read := d.touch(1, 1, l2.Request{})
	assert.Equal(t, []int64{1, 0}, []int64{read[stats.FabricReads], read[stats.L2Misses]})
	d.touch(1, 1, store(0))
	assert.False(t, d.fetches(1), "a line that was valid first stays so")
}

func TestDirtyLinesAreCapped(t *testing.T) {
	rewritten := func(lines uint64) int64 {
		d := newDie(t, "mi355x")
		d.touch(0, lines, store(0))
		return d.touch(0, lines, store(0))[stats.FabricWrites] / 2
	}
	assert.Zero(t, rewritten(3*mebibyte/2), "1.5 MiB is rewritten in place")
	assert.EqualValues(t, 2*mebibyte, rewritten(2*mebibyte), "every pass over 2 MiB is written back")
	d := newDie(t, "mi355x")
	assert.InDelta(t, 2*mebibyte, d.touch(0, 4*mebibyte, store(0))[stats.FabricWrites]/2, mebibyte/4, "about half of 4 MiB leaves early")
	assert.Zero(t, d.touch(0, 4*mebibyte, l2.Request{})[stats.L2Misses], "and all of it stays readable")
}

// The figures are those measured on MI355X: a die writes some MiB, reads others, and reads the first back, newest first.
func TestWhichWrittenLinesStay(t *testing.T) {
	for _, c := range []struct {
		rule             string
		bits             cache.Bits
		readFirst        bool
		written, between uint64
		percent          float64
	}{
		{"plain stores stay", 0, false, 2, 2, 100},
		{"until they are the oldest", 0, false, 2, 4, 1},
		{"a streaming store allocates the next victim", cache.SC0 | cache.NT, false, 2, 0, 13},
		{"which goes at once", cache.SC0 | cache.NT, false, 2, 1, 2},
		{"unless its line was valid first", cache.SC0 | cache.NT, true, 2, 2, 100},
		{"a store of wide scope keeps no copy", cache.SC0 | cache.SC1, true, 2, 0, 0},
	} {
		d, lines := newDie(t, "mi355x"), c.written*mebibyte
		if d.touch(1<<20, 4*mebibyte, l2.Request{}); c.readFirst {
			d.touch(0, lines, l2.Request{})
		}
		d.touch(0, lines, store(c.bits))
		d.touch(1<<21, c.between*mebibyte, l2.Request{})
		hits := lines
		for line := range lines {
			hits -= uint64(d.touch(lines-1-line, 1, l2.Request{})[stats.L2Misses])
		}
		assert.InDelta(t, c.percent, 100*float64(hits)/float64(lines), 3, c.rule)
	}
}

func TestAStreamingLoadHitsWithoutRenewingItsLine(t *testing.T) {
	for bits, kept := range map[cache.Bits]bool{0: true, cache.SC1: true, cache.NT: false} {
		d := newDie(t, "mi355x")
		d.touch(0, 4*mebibyte, l2.Request{})
		assert.Zero(t, d.touch(0, 1, l2.Request{Bits: bits})[stats.L2Misses])
		d.touch(1<<20, mebibyte, l2.Request{})
		assert.Equal(t, kept, !d.fetches(0), bits)
	}
}

func TestAStoreOfWideScopeWritesThroughAndWaitsForTheMemorySide(t *testing.T) {
	d := newDie(t, "mi355x")
	d.Write(1, new(write(1, 4)), 0)
	ticket := d.Write(1, &l2.Request{Kind: fabric.Write, Bits: cache.SC1, Part: l2.Part{Halves: 2, Bytes: 4}}, 0)
	assert.Equal(t, []uint64{1}, d.settle())
	done, _ := d.Answer(ticket)
	assert.InDelta(t, tripCycles, done, 2)
	assert.EqualValues(t, 2, d.Counters[0][stats.FabricWrites], "the line's dirty half goes with it")
	assert.Zero(t, d.Dirty())
}

func TestAnAtomicTakesItsLineOutOfL2(t *testing.T) {
	d := newDie(t, "mi355x")
	d.fetches(1)
	d.Write(1, new(write(1, 4)), 0)
	d.Atomic(1, &l2.Request{Kind: fabric.Atomic, Part: l2.Part{Halves: 1}}, 0)
	assert.Equal(t, []uint64{1}, d.settle(), "its dirty bytes go first")
	assert.True(t, d.fetches(1))
}

func TestDataThatReachesMemoryRemovesOtherCopies(t *testing.T) {
	writer, reader, sharer := newDie(t, "mi355x"), newDie(t, "mi355x"), newDie(t, "mi355x")
	directory := l2.NewDirectory([]*l2.Cache{writer.Cache, reader.Cache, sharer.Cache})
	for _, d := range []*die{writer, reader, sharer} {
		d.fetches(1)
	}
	writer.Write(1, new(write(1, 4)), 0)
	sharer.Write(1, new(write(2, 4)), 0)
	directory.Probe()
	assert.False(t, reader.fetches(1), "a dirty line is private")
	writer.Fence(true, 0, 0)
	directory.Probe()
	assert.Equal(t, []bool{false, true, true}, []bool{writer.fetches(1), reader.fetches(1), sharer.fetches(1)})
	assert.EqualValues(t, 1, sharer.Dirty(), "another die's own bytes stay dirty")
}

func TestFencesTakeTurnsAndWaitForTheirLines(t *testing.T) {
	d := newDie(t, "mi355x")
	var done int64
	for i := range 32 {
		done = d.Fence(i%2 == 0, 0, 0)
	}
	assert.InDelta(t, 6400, done, 50, "as measured for the 32 CUs of a die")
	d.touch(0, mebibyte, store(0))
	d.Fence(false, 10_000, 0)
	assert.EqualValues(t, mebibyte, d.Dirty(), "an invalidation leaves L2's lines alone")
	assert.InEpsilon(t, 1700-500, d.Fence(true, 20_000, 0)-20_000, 0.1, "as measured for 1 MiB, less the floor of the method")
	assert.Zero(t, d.Dirty())
	assert.Len(t, d.settle(), mebibyte)
}

func TestOnlyCDNA4KeepsTheLinesThatItFlushes(t *testing.T) {
	for name, kept := range map[string]bool{"mi300x": false, "mi355x": true} {
		d := newDie(t, name)
		d.touch(1, 2, l2.Request{})
		d.touch(1, 1, store(0))
		d.Fence(true, 0, 0)
		assert.Equal(t, []uint64{1}, d.settle(), name)
		assert.Equal(t, !kept, d.fetches(1), name)
		assert.False(t, d.fetches(2), "a clean line stays on %s", name)
	}
}
