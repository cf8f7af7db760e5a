package l2

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Request is one access to one line.
type Request struct {
	Kind fabric.Kind
	// Halves has a bit for each half of the line that a write or an atomic touches, and Bytes counts the bytes of a write.
	Halves, Bytes uint8
	Owner         stats.Owner
}

// state describes a line, which has two halves of 64 bytes. It is 0 for a line that the cache does not hold.
type state uint16

const (
	// dirty and present have a bit for each half.
	dirty        = 3
	presentShift = 2
	present      = 3 << presentShift
	// unwritten counts down the bytes of a line that a write has allocated.
	unwrittenShift = 4
	unwritten      = 0xff << unwrittenShift
	stateMask      = dirty | present | unwritten
)

// policy says what requests do to lines. It is the only place that does: timed accesses, untimed ones and
// the quick model of package locality all come here through Contents.
type policy struct {
	// earlyWriteBack sends a line on as soon as the writes that allocated it have filled it.
	earlyWriteBack bool
}

// allocates reports whether a request needs its line in the cache. Atomics are done at the memory side,
// the only place that all dies share.
func (policy) allocates(r Request) bool { return r.Kind != fabric.Atomic }

// apply returns a line's state after a request, whether the line has to be fetched, and the halves to write back now.
func (p policy) apply(s state, r Request) (next state, fetch bool, writeBack uint8) {
	if r.Kind == fabric.Read {
		if s&present == present {
			return s, false, 0
		}
		return present | s&dirty, true, 0
	}
	// A write fetches nothing.
	if s == 0 && p.earlyWriteBack {
		s = cache.LineBytes << unwrittenShift
	}
	s |= state(r.Halves)<<presentShift | state(r.Halves)
	if left := s & unwritten >> unwrittenShift; left > state(r.Bytes) {
		s -= state(r.Bytes) << unwrittenShift
	} else if left > 0 {
		next, writeBack = p.clean(s)
		return next, false, writeBack
	}
	return s, false, 0
}

// clean returns the state of a line that has been written back, and the halves that left. That happens
// when a line is replaced and at the end of a launch.
func (policy) clean(s state) (next state, writeBack uint8) { return s & present, uint8(s & dirty) }
