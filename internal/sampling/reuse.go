package sampling

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// reuseTable follows the sampled accesses of all dies, to tell which of them the Infinity Cache will still hold.
type reuseTable struct {
	// clock counts the distinct lines of each period so far, and cold those of them that were cold.
	clock, cold, capacity float64
	// period is the clock at which the current one began.
	period, sampled float64
	entries         []reuseEntry
	// dirty lists the stores that the cache still holds, the oldest first.
	dirty []storedRange
}

// storedRange is some lines that were stored while the count of cold lines went from one value to another.
type storedRange struct{ from, to, lines float64 }

// evict returns how many stored lines leave the cache, now that a whole capacity of cold lines has come in after them.
func (t *reuseTable) evict() (lines float64) {
	oldest := t.cold - t.capacity
	for ; len(t.dirty) > 0 && t.dirty[0].to <= oldest; t.dirty = t.dirty[1:] {
		lines += t.dirty[0].lines
	}
	if len(t.dirty) > 0 && t.dirty[0].from < oldest {
		r := &t.dirty[0]
		part := r.lines * (oldest - r.from) / (r.to - r.from)
		r.from, r.lines, lines = oldest, r.lines-part, lines+part
	}
	return lines
}

type reuseEntry struct {
	key uint32
	at  float64
}

// newReuseTable returns the table for a cache that starts with some dirty lines.
func newReuseTable(d *device.Device, dirty int64) *reuseTable {
	lines, sampled := d.LLC.Bytes/cache.LineBytes, untimed.SampledAccesses(d)
	return &reuseTable{
		capacity: float64(lines), entries: make([]reuseEntry, max(2*lines/sampled, 1024)), sampled: float64(sampled - 1),
		dirty: []storedRange{{-float64(lines), 0, float64(dirty)}},
	}
}

// sign completes the signatures of the dies' work in one period.
func (t *reuseTable) sign(work []untimed.Work, touches [][]untimed.Touch) []signature {
	signatures := make([]signature, len(work))
	t.period = t.clock
	var cold, distinct, stored float64
	for die := range work {
		distinct, stored = distinct+work[die][untimed.DistinctLines], stored+work[die][untimed.StoredLines]
		for _, touch := range touches[die] {
			e := &t.entries[int(touch.Key)%len(t.entries)]
			known := e.key == touch.Key && e.at > 0
			if known && e.at > t.period {
				continue
			}
			if t.clock += float64(touch.Lines); !known || t.clock-e.at > t.capacity {
				cold += float64(touch.Lines)
			}
			*e = reuseEntry{touch.Key, t.clock}
		}
	}
	// A line that is stored again and again leaves only once.
	t.dirty, t.cold = append(t.dirty, storedRange{t.cold, t.cold + cold, min(stored, cold)}), t.cold+cold
	evicted := t.evict()
	for die := range work {
		s := &signatures[die]
		s.sampled = t.sampled
		// Which die is the first to touch a line that several share is chance, so each gets its share of the cold ones.
		share := work[die][untimed.DistinctLines] / max(distinct, 1)
		s.Work, s.coldLines, s.evictedStores = work[die], cold*share, evicted*share
	}
	return signatures
}
