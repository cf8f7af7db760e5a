package values

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/untimed"
)

const (
	// A memo starts again when it holds mostLaunches, or mostPages of their results: 1 GiB.
	mostLaunches, mostPages = 1 << 14, 1 << 18
	// A launch is no longer looked up once it has met mostStates of memory, and none of them twice.
	mostStates = 1 << 10
	// Hashing is worth alwaysHashed bytes, and hashedPerInstruction for each that it may save.
	alwaysHashed, hashedPerInstruction = 1 << 16, 64
	// The first results of a launch of costlyInstructions are kept before it is known to repeat.
	costlyInstructions = 20e6
)

// memo remembers what launches did. A benchmark runs one launch on the same input over and over, or restores its input
// and runs a chain of launches again, and computing that more than once or twice would tell nothing new.
type memo struct {
	launches map[Key]*repeats
	pages    int
}

// repeats is what is known of the launches with one Key.
type repeats struct {
	// last is the latest outcome. It read and wrote the buffers, of which the host can write the shared ones.
	last            *Outcome
	buffers, shared []uint64
	// If the last launch changed nothing that it read, sharedHash is not 0. Together with clock it gives the state that it left.
	clock      int64
	sharedHash uint64
	// results has an entry for each hash of the buffers that a launch has started from. It is nil at first.
	results map[uint64]*result
	recurs  bool
}

// result is a launch's outcome, and the pages that it changed.
type result struct {
	*Outcome
	addrs []uint64
	pages []page
}

func (m *memo) repeatsOf(key Key) *repeats {
	if len(m.launches) >= mostLaunches || m.pages > mostPages {
		m.launches, m.pages = map[Key]*repeats{}, 0
	}
	if m.launches[key] == nil {
		m.launches[key] = &repeats{results: map[uint64]*result{}}
	}
	return m.launches[key]
}

func (r *repeats) worthHashing() float64 {
	return alwaysHashed + hashedPerInstruction*r.last.Work[untimed.Instructions]
}

// changesNothing reports whether a launch would only write the same bytes again.
func (c *Computer) changesNothing(r *repeats) bool {
	return r.sharedHash != 0 && !c.changedSince(r.clock, r.buffers) && c.hash(r.shared, r.worthHashing()) == r.sharedHash
}

// stateOf returns a hash of the buffers that a launch used the last time, or 0 if that is not worth taking.
func (c *Computer) stateOf(r *repeats) uint64 {
	if r.last == nil || len(r.results) >= mostStates && !r.recurs {
		return 0
	}
	return c.hash(r.buffers, r.worthHashing())
}

// replay writes what the launch wrote when it last started from a state. It returns nil if that is not known.
func (c *Computer) replay(r *repeats, state uint64) (*Outcome, error) {
	known := r.results[state]
	if known == nil {
		return nil, nil
	}
	for i, addr := range known.addrs {
		if err := c.journal.write(addr, known.pages[i][:]); err != nil {
			return nil, err
		}
	}
	r.recurs = true
	return known.Outcome, nil
}

// record notes the state that a launch has just run from and, if that is likely to come again, what it wrote.
func (c *Computer) record(r *repeats, state uint64, out *Outcome) {
	unhashed := func(buffer uint64) bool { return !slices.Contains(r.buffers, buffer) }
	if state == 0 || slices.ContainsFunc(out.Read, unhashed) || slices.ContainsFunc(out.Written, unhashed) {
		return
	}
	_, seen := r.results[state]
	costly := len(r.results) < 2 && out.Work[untimed.Instructions] >= costlyInstructions
	if len(r.results) >= 16*mostStates {
		return
	}
	r.results[state], r.recurs = nil, r.recurs || seen
	saved := c.journal.saved
	if !seen && !costly || len(saved) >= mostPages*3/4 {
		return
	}
	kept := &result{out, make([]uint64, len(saved)), make([]page, len(saved))}
	for i, p := range saved {
		kept.addrs[i], kept.pages[i] = p.addr, *p.now
	}
	// An outcome itself takes about a page.
	r.results[state], c.pages = kept, c.pages+len(saved)+1
}

// noteOutcome takes in what a launch has just done.
func (c *Computer) noteOutcome(r *repeats, out *Outcome) {
	changed := c.journal.changed()
	for _, buffer := range changed {
		c.noteChange(buffer)
	}
	r.last, r.buffers, r.shared, r.sharedHash = out, out.Footprint.buffers, nil, 0
	for _, buffer := range r.buffers {
		if c.content(buffer).shared {
			r.shared = append(r.shared, buffer)
		}
	}
	if r.clock = c.clock; !out.ReadsAny(changed) {
		r.sharedHash = c.hash(r.shared, r.worthHashing())
	}
}
