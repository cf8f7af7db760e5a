package storebuf

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

// table finds lines by their numbers. Unlike a map, it keeps neighbouring lines together in the host's cache,
// and lets the caller prefetch a line before it is touched.
type table struct {
	// Each bucket starts a chain of lines. Their number is a power of two.
	buckets []*line
	count   int
	// counts says how many lines lie in each region, which keeps most reads away from the buckets.
	counts [regions]int32
	// spare chains the lines that are not in use.
	spare *line
}

// Lines are counted in regions of 64 KiB, and runs of 32 lie in neighbouring buckets.
const (
	regionShift, regions = 9, 1 << 12
	runShift             = 5
)

func (t *table) bucket(number uint64) **line {
	return &t.buckets[(number>>runShift*0x9e3779b97f4a7c15>>32^number)&uint64(len(t.buckets)-1)]
}

// first returns the line that is most likely to have a number, or nil if none has.
func (t *table) first(number uint64) *line {
	if t.counts[number>>regionShift%regions] == 0 {
		return nil
	}
	return *t.bucket(number)
}

// near reports whether any line may have a number from first to last. It does not look through a long range.
func (t *table) near(first, last uint64) bool {
	const mostRegions = 16
	if last>>regionShift-first>>regionShift >= mostRegions {
		return true
	}
	for region := first >> regionShift; region <= last>>regionShift; region++ {
		if t.counts[region%regions] != 0 {
			return true
		}
	}
	return false
}

func (t *table) find(number uint64) *line {
	l := t.first(number)
	for l != nil && l.number != number {
		l = l.next
	}
	return l
}

// add returns a new line, with nothing written.
func (t *table) add(number, addr uint64) *line {
	if 4*t.count >= len(t.buckets) {
		t.grow()
	}
	if t.spare == nil {
		block := make([]line, 32)
		for i := range block {
			block[i].next, t.spare = t.spare, &block[i]
		}
	}
	l, bucket := t.spare, t.bucket(number)
	t.spare, l.next, *bucket = l.next, *bucket, l
	l.number, l.addr, l.own, l.dirty = number, addr, mask{}, mask{}
	if t.count++; t.spare != nil {
		hostcpu.PrefetchValue(t.spare)
	}
	t.counts[number>>regionShift%regions]++
	return l
}

func (t *table) grow() {
	old := t.buckets
	t.buckets = make([]*line, max(4*len(old), 64))
	for _, l := range old {
		for l != nil {
			next, bucket := l.next, t.bucket(l.number)
			l.next, *bucket = *bucket, l
			l = next
		}
	}
}

func (t *table) remove(l *line) {
	link := t.bucket(l.number)
	for *link != l {
		link = &(*link).next
	}
	*link, l.next, t.spare = l.next, t.spare, l
	t.count--
	t.counts[l.number>>regionShift%regions]--
}
