package asm

import (
	"github.com/cdnasim/cdnasim/isa"
)

// reference is a use of an address by an instruction, which has to follow its target when lines move.
type reference struct {
	target uint64
	// suffix follows the label in the place of the instruction's last operand.
	suffix string
}

// findReferences returns the references of branches, and of the additions that follow an s_getpc_b64, by address.
func findReferences(code []piece) map[uint64]reference {
	references := map[uint64]reference{}
	for i := range code {
		p := &code[i]
		if target, ok := p.target(); ok {
			references[p.address] = reference{target: target}
		}
		if p.Op == nil || p.Op.Name != "s_getpc_b64" || i+2 >= len(code) {
			continue
		}
		low, high := &code[i+1], &code[i+2]
		if low.addsLiteral("s_add_u32", p.Dst.Reg) && high.addsLiteral("s_addc_u32", p.Dst.Reg+1) {
			target := p.end() + (high.Src[1].Value<<32 | low.Src[1].Value)
			references[low.address] = reference{target, "@rel32@lo+4"}
			references[high.address] = reference{target, "@rel32@hi+12"}
		}
	}
	return references
}

func (p *piece) addsLiteral(mnemonic string, register uint16) bool {
	return p.Op != nil && p.Op.Name == mnemonic && p.Src[0] == isa.S(int(register), 1) && p.Src[1].Literal
}
