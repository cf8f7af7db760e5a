package ir

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// fetchBytes is the width of an instruction fetch. An instruction that straddles two issues late.
const fetchBytes = 32

// alignLoops keeps the instructions of innermost loops within one fetch each, by means that cost
// nothing per trip: padding before the loop, and the long encoding of short vector instructions.
func alignLoops(p *Program) error {
	for _, loop := range innermostLoops(p.Code) {
		start := slices.Index(p.Code, loop[0])
		address := 0
		for _, in := range p.Code[:start] {
			address += in.Size
		}
		bestPad, fewest := 0, len(loop)
		for pad := 0; pad < fetchBytes; pad += 4 {
			if n, _ := straddles(loop, address+pad); n < fewest {
				bestPad, fewest = pad, n
			}
		}
		_, widened := straddles(loop, address+bestPad)
		for _, in := range widened {
			in.Form, in.Size = isa.Form64, 8
		}
		for range bestPad / 4 {
			nop := p.control("s_nop", 0, loop[0])
			nop.Size = 4
			p.Code = slices.Insert(p.Code, start, nop)
		}
	}
	return nil
}

// innermostLoops returns the bodies of the loops that hold no other, in order.
func innermostLoops(code []*Inst) [][]*Inst {
	var loops [][]*Inst
	labels, lastEnd := labelIndex(code), -1
	for i, in := range code {
		if start, ok := labels[in.Target]; ok && start < i {
			if start > lastEnd {
				loops = append(loops, slices.Clone(code[start:i+1]))
			}
			lastEnd = i
		}
	}
	return loops
}

// straddles lays a loop out at an address. It returns how many instructions straddle a fetch, and
// which ones it widened to push others off a boundary.
func straddles(loop []*Inst, address int) (count int, widened []*Inst) {
	// spare is the last 4-byte instruction, if it has an 8-byte form. Widening it moves all that follow by 4 bytes.
	var spare *Inst
	for _, in := range loop {
		switch {
		case in.Size == 4 && canWiden(in):
			spare = in
		case in.Size == 4:
			spare = nil
		case in.Size > 4 && address%fetchBytes == fetchBytes-4:
			if spare == nil {
				count++
			} else {
				widened, spare = append(widened, spare), nil
				address += 4
			}
		}
		address += in.Size
	}
	return count, widened
}

func canWiden(in *Inst) bool {
	if in.Op.Encoding != isa.VOP1 && in.Op.Encoding != isa.VOP2 {
		return false
	}
	wide := in.Inst
	wide.Form = isa.Form64
	_, err := isa.Encode(nil, &wide)
	return err == nil
}
