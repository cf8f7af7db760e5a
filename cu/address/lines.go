package address

import (
	"slices"

	"github.com/cdnasim/cdnasim/cache"
)

// Line is one cache line of an access: its number, then how many of its bytes are touched, then in which halves.
type Line uint64

const (
	numberShift = 10
	// lineMask keeps the address bits that tell device memory apart, and the next one stands for scratch.
	lineMask = 1<<(40-cache.LineShift) - 1
)

// Number returns the line's number, by which the caches know it.
func (l Line) Number() uint64 { return uint64(l >> numberShift) }

// Bytes returns how many of the line's bytes the access touches.
func (l Line) Bytes() int { return int(l >> 2 & 0xff) }

// Halves has a bit for each half of the line that the access touches.
func (l Line) Halves() uint8 { return uint8(l & 3) }

// LineOf returns the line of an address, with none of its bytes touched.
func LineOf(addr uint64) Line {
	return Line(addr>>cache.LineShift&lineMask|addr/scratchBase*(lineMask+1)) << numberShift
}

// AppendLines adds the lines of a pattern that has moved by shift bytes.
func (p *Pattern) AppendLines(lines []Line, shift uint64) []Line {
	// Most accesses are of whole lines, and the loops for those call nothing.
	for done := 0; ; lines = slices.Grow(lines, cap(lines)-len(lines)+1) {
		runs, added := appendWhole(lines[len(lines):cap(lines)], p.runs[done:], shift)
		if lines, done = lines[:len(lines)+added], done+runs; done == len(p.runs) {
			return lines
		}
		if r := p.runs[done]; ((r.start()+shift)|(r.end()+shift))%cache.LineBytes != 0 {
			return appendParts(lines, p.runs[done:], shift)
		}
	}
}

// appendWhole writes the lines of runs for as long as they are whole and have room. It returns how many of each that was.
func appendWhole(room []Line, runs []run, shift uint64) (done, added int) {
	for i, r := range runs {
		at, bytes := r.start()+shift, uint64(uint16(r))
		end := added + int(bytes/cache.LineBytes)
		if (at|bytes)%cache.LineBytes != 0 || end > len(room) {
			return i, added
		}
		for whole := LineOf(at) | cache.LineBytes<<2 | 3; added < end; added, whole = added+1, whole+1<<numberShift {
			room[added] = whole
		}
	}
	return len(runs), added
}

func appendParts(lines []Line, runs []run, shift uint64) []Line {
	const half = cache.LineBytes / 2
	previous := ^uint64(0)
	for _, r := range runs {
		for at, end := r.start()+shift, r.end()+shift; at < end; {
			line := at >> cache.LineShift
			stop := min(end, (line+1)<<cache.LineShift)
			covered := Line(stop-at) << 2
			halves := Line(at/half&1+1) | Line((stop-1)/half&1+1)
			if line == previous {
				lines[len(lines)-1] = (lines[len(lines)-1] + covered) | halves
			} else {
				lines = append(lines, LineOf(at)|covered|halves)
			}
			at, previous = stop, line
		}
	}
	return lines
}

// Extent returns the lowest address of a pattern that has moved by shift bytes, and how many lines it touches.
func (p *Pattern) Extent(shift uint64) (first uint64, lines int) {
	if len(p.runs) == 0 {
		return 0, 0
	}
	// The count changes only with the pattern's place within a line.
	if within := uint8(shift%cache.LineBytes) + 1; p.countedAt != within {
		p.lines, p.countedAt = 0, within
		previous := ^uint64(0)
		for _, r := range p.runs {
			from, to := (r.start()+shift)>>cache.LineShift, (r.end()+shift-1)>>cache.LineShift
			if p.lines += uint16(to - from); from != previous {
				p.lines++
			}
			previous = to
		}
	}
	return p.runs[0].start() + shift, int(p.lines)
}

// Fingerprint returns a hash of the bytes that a pattern touches when it has moved by shift. The pattern must not be empty.
func (p *Pattern) Fingerprint(shift uint64) (hash uint64) {
	for _, r := range p.runs {
		hash = (hash ^ (uint64(r) + shift<<lengthBits)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return hash
}
