package address

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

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

// coalesce fills a pattern from the lanes of the located access that reach device memory or scratch.
func (u *Unit) coalesce(p *Pattern, w *Wave, m *kernel.MemoryOp) {
	a := &u.Access
	// Before they are merged the runs may be many, so they are gathered apart from the pattern's own small storage.
	own := p.runs[:0]
	p.runs, p.Cycles, p.Conflicts, p.Lanes = u.gathered[:0], 0, 0, int32(bits.OnesCount64(a.Global))
	p.Unmerged, p.countedAt = 0, 0
	lanes := a.Global | a.Scratch
	quads := int32(bits.OnesCount64((lanes | lanes>>1 | lanes>>2 | lanes>>3) & 0x1111_1111_1111_1111))
	if m.Bytes <= 4 {
		// Sixteen lanes go together if they move a dword or less, otherwise only four.
		quads = (quads + 3) / 4
	}
	p.DataCycles = u.l1.TransferCycles(quads)
	if a.Global != 0 {
		breaks := breaksOf(a, m.Bytes)
		if p.gather(a, m.Bytes, breaks); breaks != 1 {
			u.priceLookups(p, a, m.Bytes, breaks)
			if m.Action == memop.Store && m.Bytes <= 4 {
				p.Unmerged = unmerged(a)
			}
		}
	}
	if a.Scratch != 0 {
		u.gatherScratch(p, w, m.Bytes)
	}
	p.runs, u.gathered = append(own, p.runs...), p.runs
	if p.Cycles = max(p.Cycles, p.DataCycles); u.ideal.Coalescing {
		p.Cycles, p.Conflicts = p.DataCycles, 0
	}
}

// breaksOf returns the lanes that do not carry on from the one before. Idle and cut lanes stand alone.
func breaksOf(a *memop.Access, bytes int) uint64 {
	alone := a.Dropped | ^a.Global
	return a.Breaks(bytes) | alone | alone<<1
}

// gather finds the distinct bytes that the lanes touch. Between two breaks they are contiguous.
func (p *Pattern) gather(a *memop.Access, bytes int, breaks uint64) {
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
func (p *Pattern) add(r run) bool {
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

func (p *Pattern) sort() {
	runs := p.runs
	slices.Sort(runs)
	p.runs = runs[:0]
	for _, r := range runs {
		p.add(r)
	}
}

// priceLookups counts the cycles of the tag lookups. Four lanes are looked up together,
// and take a further cycle for each further line that falls in the same L1 set.
func (u *Unit) priceLookups(p *Pattern, a *memop.Access, bytes int, breaks uint64) {
	for first := 0; first < wave.Lanes; first += 16 {
		if row := a.Global & (0xffff << first); row == 0 || bytes <= 4 && inOneLine(a, row, breaks) {
			p.Cycles += int32(min(row, 1))
			continue
		}
		for quad := first; quad < first+16; quad += 4 {
			if lanes := a.Global & (15 << quad); lanes != 0 {
				turns := u.turns(a, lanes, breaks)
				p.Cycles, p.Conflicts = p.Cycles+turns, p.Conflicts+turns-1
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

func (u *Unit) turns(a *memop.Access, quad, breaks uint64) int32 {
	if inOneLine(a, quad, breaks) {
		return 1
	}
	var lines [4]uint64
	var perSet [4]int32
	for n := 0; quad != 0; quad &= quad - 1 {
		if line := a.Addr[bits.TrailingZeros64(quad)&63] >> cache.LineShift; !slices.Contains(lines[:n], line) {
			lines[n] = line
			n++
			perSet[u.l1.Set(line)&3]++
		}
	}
	return max(perSet[0], perSet[1], perSet[2], perSet[3])
}

// Scratch is timed as if it lay at scratchBase, above all device memory.
const scratchBase = 1 << 47

// gatherScratch adds the scratch lanes' bytes. Each wave slot has a region, in which lanes interleave by dword.
func (u *Unit) gatherScratch(p *Pattern, w *Wave, bytes int) {
	a, region := &u.Access, scratchBase+w.scratchOffset
	dwords, sorted := (bytes+3)/4, true
	// Lanes nearly always agree on the offset, and each of their dwords is then one run.
	alike := a.Scratch == 1<<wave.Lanes-1 && bytes >= 4 && a.Breaks(0) == 1
	for dword := range uint64(dwords) {
		if alike {
			sorted = p.add(newRun(region+(a.Addr[0]/4+dword)*wave.Lanes*4, wave.Lanes*4)) && sorted
			continue
		}
		for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
			lane := uint64(bits.TrailingZeros64(lanes) & 63)
			sorted = p.add(newRun(region+((a.Addr[lane]/4+dword)*wave.Lanes+lane)*4, min(bytes, 4))) && sorted
		}
	}
	if !sorted {
		p.sort()
	}
	if dwords > 1 {
		p.Cycles += int32(dwords) * p.DataCycles
	}
}
