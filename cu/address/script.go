package address

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

// Script holds what a wave has found out by running ahead of its time, in the order in which its instructions will ask for it.
type Script struct {
	// left is what has yet to be taken.
	left []run
}

// ScriptWriter builds a Script.
type ScriptWriter struct{ words []run }

// Add appends a number.
func (s *ScriptWriter) Add(number uint64) { s.words = append(s.words, run(number)) }

// Take returns the next number.
func (s *Script) Take() uint64 {
	number := s.left[0]
	s.left = s.left[1:]
	return uint64(number)
}

// AddRange appends a range of less than 64 KiB.
func (s *ScriptWriter) AddRange(start, end uint64) { s.Add(uint64(newRun(start, int(end-start)))) }

// TakeRange returns the next range.
func (s *Script) TakeRange() (start, end uint64) {
	r := run(s.Take())
	return r.start(), r.end()
}

// AddPattern appends the pattern of a vector memory instruction, which has moved by shift bytes.
func (s *ScriptWriter) AddPattern(p *Pattern, shift uint64) {
	s.Add(uint64(len(p.runs)) | uint64(p.Cycles)<<16 | uint64(p.DataCycles)<<32 | uint64(p.Lanes)<<48 | uint64(p.Unmerged)<<56)
	for _, r := range p.runs {
		s.words = append(s.words, r+run(shift<<lengthBits))
	}
}

// TakePattern sets a pattern's lines and times from the next one, but not its conflicts.
func (s *Script) TakePattern(p *Pattern) {
	word := s.Take()
	p.Cycles, p.DataCycles, p.Lanes, p.Unmerged = int32(uint16(word>>16)), int32(uint16(word>>32)), int32(uint8(word>>48)), int32(word>>56)
	p.runs, s.left = s.left[:uint16(word)], s.left[uint16(word):]
}

// Restart empties the writer, whose last script must have been taken.
func (s *ScriptWriter) Restart() { s.words = s.words[:0] }

// Script returns what has been added.
func (s *ScriptWriter) Script() Script { return Script{s.words} }

// Prefetch prepares the host for the next entries.
func (s *Script) Prefetch() { hostcpu.Prefetch(s.left[:min(len(s.left), 9)]) }
