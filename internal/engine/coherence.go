package engine

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
)

// newStores returns a die's view of memory, with nothing written.
func (m *Machine) newStores(die int) *storebuf.Buffer {
	stores := storebuf.New(m.Memory)
	stores.AfterAtomic = m.answerHostCall
	stores.BeforeChange = func(addr uint64) {
		for others := m.directory.Sharers(hbm.Line(addr), die); others != 0; others &= others - 1 {
			m.dies[bits.TrailingZeros32(others)].KeepOld(addr)
		}
	}
	return stores
}

// settle takes to memory the values of the lines that have left the L2s, and removes the other dies' copies of them.
// It reports whether what any die sees may have changed.
func (m *Machine) settle() (changed bool, err error) {
	for _, die := range m.dies {
		wrote, failed := die.Stores.Commit(die.L2.Written())
		changed, err = changed || wrote, cmp.Or(err, failed)
	}
	// With these limits lifted, not every store reaches L2, and nothing would write its values back.
	if m.PerfectL2 || m.Ideal.L1 || m.Ideal.Coalescing {
		m.writeBackValues()
	}
	m.directory.Probe()
	return changed, err
}

// releaseFinishedDies makes a die's stores visible once it has finished its workgroups and the launch's tail has passed,
// and reports whether it did. The traffic is charged with that of the other dies, when the launch ends.
func (l *Launch) releaseFinishedDies() (released bool) {
	if !l.Kernel.Slice.All {
		return false
	}
	m := l.machine
	tail := int64(m.Device.Launch.TailUS * m.mhz)
	for i, part := range l.Parts {
		if l.released>>i&1 == 0 && part.Start != cu.Never && part.End+tail <= m.now && !l.RunsOn(i) {
			m.dies[i].Stores.WriteBackAll()
			l.released, released = l.released|1<<i, true
		}
	}
	return released
}

// writeBackValues takes all that the dies have written to memory, where the host and later launches find it.
func (m *Machine) writeBackValues() {
	for _, die := range m.dies {
		die.Stores.WriteBackAll()
	}
}

// stopAtStalePoll ends a deadlocked launch at a wave that a cache keeps from seeing a store, if there is one.
func (l *Launch) stopAtStalePoll() {
	m := l.machine
	for i, die := range m.dies {
		if wave := die.Starved(l.Parts[i], func(p cu.Poll) error { return m.whyStale(i, p) }); wave != nil {
			l.Stop(wave)
			return
		}
	}
}

// whyStale says what keeps a die's read from seeing the latest store, or returns nil if nothing does.
func (m *Machine) whyStale(reader int, p cu.Poll) error {
	switch {
	case p.Stale && p.Scalar:
		return fmt.Errorf("it polls 0x%x, which has been written since, but the scalar cache keeps giving the old value: "+
			"poll with an atomic load of device scope (sc1, or glc on a scalar load)", p.Addr)
	case p.Stale:
		return fmt.Errorf("it polls 0x%x, which has been written since, but its CU's L1 keeps giving the old value: "+
			"poll with an atomic load of device scope (sc1), or put buffer_inv sc1 in the loop", p.Addr)
	}
	for i, die := range m.dies {
		if i != reader && die.Stores.Hides(p.Addr, p.Bytes) {
			return fmt.Errorf("it polls 0x%x from die %d, but the store to it is still in the L2 of die %d: "+
				"make that an atomic store of device scope (sc1), or follow it with buffer_wbl2 sc1", p.Addr, reader, i)
		}
	}
	return nil
}
