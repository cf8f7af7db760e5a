package check

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// history holds the accesses to device memory that a later one could conflict with. It grows with the pages touched.
type history struct {
	pages      map[uint64]*historyPage
	recent     *historyPage
	recentPage uint64
	// writeBacks lists each die's write-backs of L2.
	writeBacks [][]*event
}

type historyPage struct {
	buffer *buffer
	blocks [pageBytes / chunkBytes]block
}

// block is the history of 64 bytes of device memory.
type block struct {
	// writes holds the last store to each byte, and reads the loads since then.
	writes, reads []deviceTouch
	atomics       *atomicHistory
	// unwritten has the bytes of an undefined buffer that hold no value yet.
	unwritten uint64
	// inScalarCache says that a scalar load has read the block, which is one line of that cache.
	inScalarCache bool
	// piece is where the block may be among the running instruction's pieces.
	piece uint8
}

// atomicHistory holds a block's atomics since the last store.
type atomicHistory struct {
	touches []deviceTouch
	// past holds, for each word of a buffer with flags, all that happens before any of them.
	past [chunkBytes / 4]*clock
}

// deviceTouch is the part of an event that falls in one block.
type deviceTouch struct {
	event *event
	bytes uint64
	// observed marks a write whose value a wave has read as a flag, which proves that it has landed.
	observed bool
	// repeated marks a store of the very values that an unordered one had left there.
	repeated bool
	// overScalarLine marks a write to a line that a scalar cache may hold.
	overScalarLine bool
}

// piece is the part of the running instruction that falls in one block.
type piece struct {
	block  *block
	buffer *buffer
	// addr is that of the block.
	addr, bytes uint64
	// repeated is as in deviceTouch.
	repeated bool
	// before holds the block's old contents during a store over an earlier one.
	before [chunkBytes]byte
}

func newHistory(xcds int) *history {
	return &history{pages: map[uint64]*historyPage{}, writeBacks: make([][]*event, xcds)}
}

func (c *checker) historyPage(addr uint64) *historyPage {
	h, number := c.history, addr/pageBytes
	if h.recent != nil && h.recentPage == number {
		return h.recent
	}
	page := h.pages[number]
	if page == nil {
		page = &historyPage{buffer: c.bufferAt(addr)}
		for i := 0; page.buffer.undefined && i < len(page.blocks); i++ {
			page.blocks[i].unwritten = allLanes
		}
		// Charging for the page bounds the memory that a default check takes.
		const pageWork = 256
		h.pages[number], c.work = page, c.work+pageWork
	}
	h.recent, h.recentPage = page, number
	return page
}

// gatherPieces splits some lanes of an access by block. It reports whether two of them touch the same byte.
func (c *checker) gatherPieces(st *step, a *memop.Access, lanes uint64) (overlaps bool) {
	c.pieces = c.pieces[:0]
	for starts := a.RunStarts(lanes&^a.Dropped, st.Mem.Bytes); lanes != 0; {
		lane := firstLane(lanes)
		count := min(1+bits.TrailingZeros64(starts>>lane>>1), wave.Lanes-lane)
		addr, size := a.Addr[lane], laneBytes(st, a, lane)*uint64(count)
		lanes &= allLanes << (lane + count)
		if st.Mem.Space == memop.Scalar && st.Mem.Action == memop.Load {
			// Compilers widen scalar loads, and the extra words take no part in a race.
			size = min(size, 4*uint64(c.code.usedRegisters(st)))
		}
		for end := addr + size; addr < end; addr += chunkBytes - addr%chunkBytes {
			p, bytes := c.pieceAt(addr-addr%chunkBytes), bytesFrom(addr, end)
			overlaps = overlaps || p.bytes&bytes != 0
			p.bytes |= bytes
		}
	}
	return overlaps
}

func (c *checker) pieceAt(addr uint64) *piece {
	if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].addr == addr {
		return &c.pieces[last]
	}
	page := c.historyPage(addr)
	b := &page.blocks[addr%pageBytes/chunkBytes]
	if int(b.piece) >= len(c.pieces) || c.pieces[b.piece].block != b {
		b.piece = uint8(len(c.pieces))
		c.pieces = append(c.pieces, piece{block: b, buffer: page.buffer, addr: addr})
	}
	return &c.pieces[b.piece]
}

// wordsOf yields the words of a block in which a mask has any byte.
func wordsOf(bytes uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for bytes != 0 {
			word := bits.TrailingZeros64(bytes) / 4
			if bytes &^= 0xf << (4 * word); !yield(word) {
				return
			}
		}
	}
}

// record adds an access to the block. A store replaces all that went before it, which has been compared with it.
func (b *block) record(now deviceTouch) {
	switch st := now.event.step; st.Mem.Action {
	case memop.Store:
		b.writes, b.reads = append(removeBytes(b.writes, now.bytes), now), removeBytes(b.reads, now.bytes)
		if b.atomics != nil {
			b.atomics.touches = removeBytes(b.atomics.touches, now.bytes)
			for word := range wordsOf(now.bytes) {
				b.atomics.past[word] = nil
			}
		}
		b.unwritten &^= now.bytes
	case memop.Atomic:
		if b.atomics == nil {
			b.atomics = &atomicHistory{}
		}
		b.atomics.touches = addShared(b.atomics.touches, now)
		b.unwritten &^= now.bytes
	default:
		b.reads = addShared(b.reads, now)
		b.inScalarCache = b.inScalarCache || st.Mem.Space == memop.Scalar && st.scope == waveScope
	}
}

func removeBytes(touches []deviceTouch, bytes uint64) []deviceTouch {
	kept := touches[:0]
	for _, t := range touches {
		if t.bytes &^= bytes; t.bytes != 0 {
			kept = append(kept, t)
		}
	}
	clear(touches[len(kept):])
	return kept
}

// addShared adds a load or an atomic, of which any number can share a byte. The first few and the latest are kept.
// Forgetting one can hide a race, but never makes one up.
func addShared(touches []deviceTouch, now deviceTouch) []deviceTouch {
	const oldest, plenty, most = 4, 16, 48
	e, covered := now.event, -1
	for i, t := range touches {
		if t.bytes&^now.bytes != 0 {
			continue
		}
		if o := t.event; o.group == e.group && o.wave == e.wave && o.step.scope == e.step.scope {
			touches[i] = now
			return touches
		}
		if covered < 0 && i >= oldest {
			covered = i
		}
	}
	if len(touches) >= most || len(touches) >= plenty && covered >= 0 {
		at := max(covered, oldest)
		touches = slices.Delete(touches, at, at+1)
	}
	return append(touches, now)
}
