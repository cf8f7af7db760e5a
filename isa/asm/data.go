package asm

import (
	"math"

	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func littleEndian(value int64, size int) []byte { return le.AppendUint64(nil, uint64(value))[:size] }

func fits(value int64, size int) bool {
	return size == 8 || value >= -1<<(8*size-1) && value < 1<<(8*size)
}

// list calls item for each entry of a list with commas. In a discarded section it reads nothing.
func (a *assembler) list(c *cursor, item func() error) error {
	if a.current.kind == discarded {
		c.skipRest()
	}
	for more := !c.atEnd(); more; more = c.accept(",") {
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

func integers(size int) handler {
	return func(a *assembler, c *cursor) error {
		return a.list(c, func() error {
			e, err := a.expression(c)
			if err != nil {
				return err
			}
			value, err := a.evaluate(e)
			if err != nil || value.Base != 0 || !fits(value.Int, size) {
				a.fixups = append(a.fixups, fixup{expression: a.keep(e), section: a.current, offset: int(a.current.size()), size: size})
				value.Int = 0
			}
			return a.emit(e.at, littleEndian(value.Int, size))
		})
	}
}

func floats(size int) handler {
	return func(a *assembler, c *cursor) error {
		return a.list(c, func() error {
			e, err := a.expression(c)
			if err != nil {
				return err
			}
			x, isReal := e.node.Real()
			if !isReal {
				n, err := a.number(e)
				if err != nil {
					return err
				}
				x = float64(n)
			}
			if size == 4 {
				return a.emit(e.at, le.AppendUint32(nil, math.Float32bits(float32(x))))
			}
			return a.emit(e.at, le.AppendUint64(nil, math.Float64bits(x)))
		})
	}
}

func texts(terminator string) handler {
	return func(a *assembler, c *cursor) error {
		return a.list(c, func() error {
			text, err := c.quoted()
			if err != nil {
				return err
			}
			return a.emit(*c, []byte(text+terminator))
		})
	}
}

// optional reads ", value" if it is there and not empty.
func (a *assembler) optional(c *cursor, what string, initial, lowest, highest int64) (int64, error) {
	if !c.accept(",") || c.hasPrefix(",") {
		return initial, nil
	}
	return a.bounded(c, what, lowest, highest)
}

func (a *assembler) space(c *cursor) error {
	at := *c
	count, err := a.bounded(c, "the size", 0, hsaco.MaxImageBytes)
	if err != nil {
		return err
	}
	value, err := a.optional(c, "the byte", 0, math.MinInt8, math.MaxUint8)
	if err != nil {
		return err
	}
	return a.emitRepeated(at, []byte{byte(value)}, count)
}

func (a *assembler) fill(c *cursor) error {
	at := *c
	count, err := a.bounded(c, "the count", 0, hsaco.MaxImageBytes)
	if err != nil {
		return err
	}
	size, err := a.optional(c, "the size", 1, 0, 8)
	if err != nil {
		return err
	}
	value, err := a.optional(c, "the value", 0, math.MinInt32, math.MaxUint32)
	if err != nil {
		return err
	}
	return a.emitRepeated(at, littleEndian(int64(uint32(value)), int(size)), count)
}

// aligner handles "alignment, fill, most bytes to skip", where the fill has the given size.
func aligner(exponent bool, size int) handler {
	return func(a *assembler, c *cursor) error {
		at := *c
		alignment, err := a.alignment(c, exponent)
		if err != nil {
			return err
		}
		value, err := a.optional(c, "the fill", 0, math.MinInt32, math.MaxUint32)
		if err != nil {
			return err
		}
		most, err := a.optional(c, "the most to skip", maxAlignment, 0, math.MaxInt32)
		if err != nil || -a.current.size()&(alignment-1) > most {
			return err
		}
		if a.current.kind == hsaco.Text && value == 0 {
			return a.align(at, alignment, littleEndian(sNop, 4))
		}
		return a.align(at, alignment, littleEndian(value, size))
	}
}

func (a *assembler) alignment(c *cursor, exponent bool) (int64, error) {
	if exponent {
		n, err := a.bounded(c, "the power of two", 0, 16)
		return 1 << n, err
	}
	at := *c
	n, err := a.bounded(c, "the alignment", 0, maxAlignment)
	if n&(n-1) != 0 {
		return 0, at.errorf("the alignment must be a power of two")
	}
	return max(n, 1), err
}

func (a *assembler) align(at cursor, alignment int64, pattern []byte) error {
	a.current.alignment = max(a.current.alignment, alignment)
	gap, size := -a.current.size()&(alignment-1), int64(len(pattern))
	if err := a.emitRepeated(at, []byte{0}, gap%size); err != nil {
		return err
	}
	return a.emitRepeated(at, pattern, gap/size)
}

// common reserves a variable that starts as zeros: "name, size, alignment".
func (a *assembler) common(c *cursor) error {
	at := *c
	name := c.name()
	if name == "" || !c.accept(",") {
		return at.errorf("expected a name and a size")
	}
	e, err := a.expression(c)
	if err != nil {
		return err
	}
	size, err := a.number(e)
	alignment := int64(1)
	if err == nil && c.accept(",") {
		alignment, err = a.alignment(c, false)
	}
	if err != nil {
		return err
	}
	defer func(current, previous *section) { a.current, a.previous = current, previous }(a.current, a.previous)
	a.enter(".bss", "")
	a.lookup(name).kind, a.lookup(name).size = hsaco.Variable, &e
	if err := a.align(at, alignment, []byte{0}); err != nil {
		return err
	}
	if err := a.defineLabel(at, name); err != nil {
		return err
	}
	return a.emitRepeated(at, []byte{0}, max(0, min(size, hsaco.MaxImageBytes+1)))
}
