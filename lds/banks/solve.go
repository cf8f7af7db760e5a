package banks

import (
	"math/bits"
	"slices"
)

// Access is one instruction's pattern within a tile.
type Access struct {
	Instruction *Instruction
	// Offsets holds each lane's row-major byte offset.
	Offsets [64]uint32
	// Lanes masks the active lanes. Zero stands for all.
	Lanes uint64
}

// Addresses returns where the lanes go under a layout, and their mask.
func (a *Access) Addresses(l Layout) (addr [64]uint32, lanes uint64) {
	for lane, offset := range a.Offsets {
		addr[lane] = l.Apply(offset)
	}
	if a.Lanes == 0 {
		return addr, AllLanes
	}
	return addr, a.Lanes
}

// Problem asks for one layout that serves several access patterns.
// Under a swizzle, patterns that differ by a constant in bits that no lane uses collide alike, so one of them is enough.
type Problem struct {
	// Bytes is the tile's size and RowBytes the length of a row.
	Bytes, RowBytes int
	// Granule is the run of bytes that must stay together, if that is more than the widest access:
	// 16 for a tile that is filled by 16-byte direct-to-LDS loads.
	Granule  int
	Accesses []Access
}

// Solution is a layout and the conflict cycles that remain, summed over the accesses.
type Solution struct {
	Layout    Layout
	Conflicts int
}

// Conflicts returns the cycles that the accesses lose under a layout.
func (p Problem) Conflicts(l Layout) int { return p.conflictsBelow(l, int(^uint(0)>>1)) }

// conflictsBelow stops counting at a bound, which rejects most candidates after one access.
func (p Problem) conflictsBelow(l Layout, bound int) int {
	total := 0
	for i := 0; i < len(p.Accesses) && total < bound; i++ {
		addr, lanes := p.Accesses[i].Addresses(l)
		total += p.Accesses[i].Instruction.Cost(&addr, lanes).Conflicts
	}
	return total
}

// Solve returns the best layout: a swizzle, which costs no space, unless padding does better.
func (p Problem) Solve() Solution {
	best := p.Swizzle()
	if best.Conflicts > 0 {
		if padded := p.Padding(); padded.Conflicts < best.Conflicts {
			return padded
		}
	}
	return best
}

// Swizzle returns the XOR swizzle with the fewest conflicts, and among those one with few terms.
// It tries every swizzle of one and two terms, then adds terms while that helps.
func (p Problem) Swizzle() Solution {
	best := Solution{Conflicts: p.Conflicts(Layout{})}
	terms := p.terms()
	p.extend(&best, nil, terms)
	for i := 0; i < len(terms) && best.Conflicts > 0; i++ {
		p.extend(&best, terms[i:i+1], terms[i+1:])
	}
	for before := best.Conflicts + 1; best.Conflicts > 0 && best.Conflicts < before; {
		before = best.Conflicts
		p.extend(&best, best.Layout.XORs, terms)
	}
	return best
}

// extend tries a swizzle with each of the terms added.
func (p Problem) extend(best *Solution, base, terms []XOR) {
	trial := append(slices.Clone(base), XOR{})
	for i := 0; i < len(terms) && best.Conflicts > 0; i++ {
		trial[len(base)] = terms[i]
		if conflicts := p.conflictsBelow(Layout{XORs: trial}, best.Conflicts); conflicts < best.Conflicts {
			*best = Solution{Layout{XORs: slices.Clone(trial)}, conflicts}
		}
	}
}

// terms lists the XORs that change banks, keep granules whole and map the tile onto itself, narrowest first.
func (p Problem) terms() []XOR {
	var varying uint32
	bankBits := 0
	for i := range p.Accesses {
		a := &p.Accesses[i]
		bankBits = max(bankBits, bits.Len(uint(a.Instruction.Banks*WordBytes-1)))
		for _, offset := range a.Offsets {
			varying |= offset ^ a.Offsets[0]
		}
	}
	low := bits.Len(uint(p.granule() - 1))
	high := min(bankBits, bits.TrailingZeros(uint(p.Bytes)))
	var terms []XOR
	for width := 1; width <= high-low; width++ {
		for to := low; to+width <= high; to++ {
			for from := to + 1; from+width <= bits.Len32(varying); from++ {
				terms = append(terms, XOR{From: from, To: to, Bits: width})
			}
		}
	}
	return terms
}

// Padding returns the padding with the fewest conflicts, and among those the smallest.
func (p Problem) Padding() Solution {
	const maxPad, maxRows = 256, 16
	best := Solution{Conflicts: p.Conflicts(Layout{})}
	granule := p.granule()
	if p.RowBytes <= 0 {
		return best
	}
	for rows := 1; rows <= maxRows; rows *= 2 {
		// Rows that are not a multiple of the granule are padded up to one first.
		every := rows * p.RowBytes
		for pad := granule - every%granule; pad <= maxPad; pad += granule {
			l := Layout{Pad: pad, PadEvery: every}
			conflicts := p.conflictsBelow(l, best.Conflicts+1)
			if conflicts < best.Conflicts || conflicts == best.Conflicts && l.Size(p.Bytes) < best.Layout.Size(p.Bytes) {
				best = Solution{l, conflicts}
			}
		}
	}
	return best
}

func (p Problem) granule() int {
	granule := max(p.Granule, WordBytes)
	for i := range p.Accesses {
		granule = max(granule, p.Accesses[i].Instruction.Alignment())
	}
	return granule
}
