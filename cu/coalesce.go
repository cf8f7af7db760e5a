package cu

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// pattern is what has been worked out from the lanes of an address register. Most accesses are
// a fixed pattern plus a scalar, so it is kept until the register or EXEC changes.
type pattern struct {
	exec uint64
	id   int32
	// cycles is the time in the LDS banks or the address unit, of which conflicts is lost to collisions.
	cycles, conflicts int32
	// dataCycles is the time that returning the data takes.
	dataCycles int32
	// lanes counts those that reach device memory.
	lanes int32
	// reach is how far the lanes extend past the scalar part of the address, which was base when the runs were found.
	reach int64
	base  uint64
	runs  []run
}

// run is a range of contiguous bytes: the address above the length, so that runs sort as numbers.
type run uint64

const (
	lengthBits  = 16
	addressMask = 1<<(64-lengthBits) - 1
)

func newRun(addr uint64, length int) run {
	return run(min(addr, addressMask)<<lengthBits | uint64(length))
}

func (r run) start() uint64 { return uint64(r >> lengthBits) }

func (r run) end() uint64 { return r.start() + uint64(uint16(r)) }

// patternFor returns where an instruction's pattern is kept, and whether the caller has to fill it.
func (c *CU) patternFor(w *waveSlot, m *memoryOp) (p *pattern, fresh bool) {
	if m.pattern == 0 {
		return &c.shared.pattern, true
	}
	p, exec, bit := &w.patterns[m.slot], w.state.Exec(), uint64(1)<<(m.slot&63)
	if w.valid&bit != 0 && p.id == m.pattern && p.exec == exec {
		return p, false
	}
	w.valid, p.id, p.exec = w.valid|bit, m.pattern, exec
	if w.state.Mode&alu.IndexesVectors != 0 {
		// Any vector instruction may now write the address register.
		w.valid &^= bit
	}
	return p, true
}

// coalesce fills a pattern from the lanes of the located access that reach device memory or scratch.
func (c *CU) coalesce(p *pattern, w *waveSlot, m *memoryOp) {
	a := &c.shared.access
	p.runs, p.cycles, p.conflicts, p.lanes = p.runs[:0], 0, 0, int32(bits.OnesCount64(a.Global))
	lanes := a.Global | a.Scratch
	quads := int32(bits.OnesCount64((lanes | lanes>>1 | lanes>>2 | lanes>>3) & 0x1111_1111_1111_1111))
	if m.Bytes <= 4 {
		// Sixteen lanes go together if they move a dword or less, otherwise only four.
		quads = (quads + 3) / 4
	}
	p.dataCycles = c.vmem.beats(quads)
	if a.Global != 0 {
		breaks := breaksOf(a, m.Bytes)
		if p.gather(a, m.Bytes, breaks); breaks != 1 {
			c.priceLookups(p, a, m.Bytes, breaks)
		}
	}
	if a.Scratch != 0 {
		c.gatherScratch(p, w, m.Bytes)
	}
	if p.cycles = max(p.cycles, p.dataCycles); c.kernel.Ideal.Coalescing {
		p.cycles, p.conflicts = p.dataCycles, 0
	}
}

// breaksOf returns the lanes that do not carry on from the one before. Idle and cut lanes stand alone.
func breaksOf(a *memop.Access, bytes int) uint64 {
	alone := a.Dropped | ^a.Global
	return a.Breaks(bytes) | alone | alone<<1
}

// gather finds the distinct bytes that the lanes touch. Between two breaks they are contiguous.
func (p *pattern) gather(a *memop.Access, bytes int, breaks uint64) {
	sorted := true
	for starts := breaks & a.Global; starts != 0; starts &= starts - 1 {
		lane := bits.TrailingZeros64(starts) & 63
		length := bytes * min(1+bits.TrailingZeros64(breaks>>lane>>1), wave.Lanes-lane)
		if a.Dropped>>lane&1 != 0 {
			length = int(a.Bytes[lane])
		}
		sorted = p.add(newRun(a.Addr[lane], length)) && sorted
	}
	if !sorted {
		p.sort()
	}
}

// add extends the last run or starts one, and reports whether the runs stay in order.
func (p *pattern) add(r run) bool {
	if len(p.runs) == 0 {
		p.runs = append(p.runs, r)
		return true
	}
	last := &p.runs[len(p.runs)-1]
	inOrder := r.start() >= last.start()
	if inOrder && r.start() <= last.end() {
		*last += run(max(r.end(), last.end()) - last.end())
	} else {
		p.runs = append(p.runs, r)
	}
	return inOrder
}

func (p *pattern) sort() {
	runs := p.runs
	slices.Sort(runs)
	p.runs = runs[:0]
	for _, r := range runs {
		p.add(r)
	}
}

// priceLookups counts the cycles of the tag lookups. Four lanes are looked up together,
// and take a further cycle for each further line that falls in the same L1 set.
func (c *CU) priceLookups(p *pattern, a *memop.Access, bytes int, breaks uint64) {
	for first := 0; first < wave.Lanes; first += 16 {
		if row := a.Global & (0xffff << first); row == 0 || bytes <= 4 && inOneLine(a, row, breaks) {
			p.cycles += int32(min(row, 1))
			continue
		}
		for quad := first; quad < first+16; quad += 4 {
			if lanes := a.Global & (15 << quad); lanes != 0 {
				turns := c.turns(a, lanes, breaks)
				p.cycles, p.conflicts = p.cycles+turns, p.conflicts+turns-1
			}
		}
	}
}

func inOneLine(a *memop.Access, lanes, breaks uint64) bool {
	first := a.Addr[bits.TrailingZeros64(lanes)&63]
	if lanes&(lanes-1)&breaks == 0 {
		return a.Addr[(bits.Len64(lanes)-1)&63]^first < cache.LineBytes
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		if a.Addr[bits.TrailingZeros64(lanes)&63]^first >= cache.LineBytes {
			return false
		}
	}
	return true
}

func (c *CU) turns(a *memop.Access, quad, breaks uint64) int32 {
	if inOneLine(a, quad, breaks) {
		return 1
	}
	var lines [4]uint64
	var perSet [4]int32
	for n := 0; quad != 0; quad &= quad - 1 {
		if line := a.Addr[bits.TrailingZeros64(quad)&63] >> cache.LineShift; !slices.Contains(lines[:n], line) {
			lines[n] = line
			n++
			perSet[c.vmem.l1.Set(line)&3]++
		}
	}
	return max(perSet[0], perSet[1], perSet[2], perSet[3])
}

// Scratch is timed as if it lay at scratchBase, above all device memory.
const scratchBase = 1 << 47

// gatherScratch adds the scratch lanes' bytes. Each wave slot has a region, in which lanes interleave by dword.
func (c *CU) gatherScratch(p *pattern, w *waveSlot, bytes int) {
	d, a := c.kernel.Device, &c.shared.access
	slot := ((c.shared.Die*d.CUsPerXCD+c.index)*len(c.simds)+int(w.simd))*d.CU.WaveSlots + int(w.slot)
	region := scratchBase + uint64(slot*c.kernel.Dispatch.ScratchBytes*wave.Lanes)
	dwords, sorted := (bytes+3)/4, true
	for dword := range uint64(dwords) {
		for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
			lane := uint64(bits.TrailingZeros64(lanes) & 63)
			sorted = p.add(newRun(region+((a.Addr[lane]/4+dword)*wave.Lanes+lane)*4, min(bytes, 4))) && sorted
		}
	}
	if !sorted {
		p.sort()
	}
	if dwords > 1 {
		p.cycles += int32(dwords) * p.dataCycles
	}
}

// touch is one cache line of an access: its number, then how many of its bytes are touched, then in which halves.
type touch uint64

const (
	touchShift = 10
	// lineMask keeps the address bits that tell device memory apart, and the next one stands for scratch.
	lineMask = 1<<(40-cache.LineShift) - 1
)

func (t touch) line() uint64 { return uint64(t >> touchShift) }

func (t touch) bytes() int { return int(t >> 2 & 0xff) }

func (t touch) halves() uint8 { return uint8(t & 3) }

// lineOf returns a touch of none of the bytes of an address's line.
func lineOf(addr uint64) touch {
	return touch(addr>>cache.LineShift&lineMask|addr/scratchBase*(lineMask+1)) << touchShift
}

// appendLines adds the lines of a pattern that has moved by shift bytes.
func (p *pattern) appendLines(lines []touch, shift uint64) []touch {
	const half = cache.LineBytes / 2
	previous := ^uint64(0)
	for _, r := range p.runs {
		at, end := r.start()+shift, r.end()+shift
		if (at|end)%cache.LineBytes == 0 {
			for whole := lineOf(at) | cache.LineBytes<<2 | 3; at < end; at, whole = at+cache.LineBytes, whole+1<<touchShift {
				lines = append(lines, whole)
			}
		}
		for at < end {
			line := at >> cache.LineShift
			stop := min(end, (line+1)<<cache.LineShift)
			covered := touch(stop-at) << 2
			halves := touch(1<<(at/half&1) | 1<<((stop-1)/half&1))
			if line == previous {
				lines[len(lines)-1] = (lines[len(lines)-1] + covered) | halves
			} else {
				lines = append(lines, lineOf(at)|covered|halves)
			}
			at, previous = stop, line
		}
	}
	return lines
}
