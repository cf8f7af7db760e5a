package check

import (
	"github.com/cdnasim/cdnasim/isa"
)

// register numbers all of a wave's registers: the vector ones by their place in wave.State, then the scalar ones, then SCC.
type register uint16

const (
	firstScalar   register = 512
	scc                    = firstScalar + 128
	registerCount          = scc + 1
)

// resetRegisters gives a value to the entries of a wave's scalar registers, and of as many vector registers as it has.
func resetRegisters[T any](entries *[registerCount]T, vectors int, value T) {
	fill(entries[:min(vectors, int(firstScalar))], value)
	fill(entries[firstScalar:], value)
}

// span is a run of registers.
type span struct{ first, end register }

var (
	execPair = scalars(isa.EXEC, isa.EXEC+2)
	m0       = scalars(isa.M0, isa.M0+1)
)

func scalars(first, end int) span {
	return span{firstScalar + register(first), min(firstScalar+register(end), scc)}
}

func (s span) has(r register) bool { return s.first <= r && r < s.end }

func (s span) empty() bool { return s.first >= s.end }

// span returns an operand's registers; a constant has none.
func (c *code) span(o isa.Operand) span {
	count := max(int(o.Count), 1)
	switch {
	case o.Kind == isa.VGPR || o.Kind == isa.AGPR:
		first := c.Layout.Index(o)
		return span{register(first), register(min(first+count, c.Layout.Registers))}
	case o.Kind == isa.SGPR:
		return scalars(int(o.Reg), int(o.Reg)+count)
	case o.Kind == isa.Special && o.Reg == isa.SCC:
		return span{scc, scc + 1}
	}
	return span{}
}

func (c *code) spans(operands ...isa.Operand) []span {
	var spans []span
	for _, o := range operands {
		if regs := c.span(o); !regs.empty() {
			spans = append(spans, regs)
		}
	}
	return spans
}

// name spells a register as assembly does.
func (c *code) name(r register) string {
	switch n := int(r); {
	case r == scc:
		return "scc"
	case r >= firstScalar:
		return isa.S(int(r-firstScalar), 1).String()
	case n >= c.Layout.AccumOffset:
		return isa.A(n-c.Layout.AccumOffset, 1).String()
	default:
		return isa.V(n, 1).String()
	}
}
