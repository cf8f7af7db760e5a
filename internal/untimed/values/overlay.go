package values

import (
	"math/bits"
	"slices"
)

// lineBytes gives a line a bit of one word for each of its bytes.
const lineBytes = 64

// overlay holds written bytes by their addresses.
type overlay struct {
	lines []line
	// table finds a line by open addressing. An entry is one more than the line's index.
	table []int32
}

type line struct {
	addr, written uint64
	data          [lineBytes]byte
}

func (o *overlay) clear() {
	const usual = 1 << 14
	if len(o.table) > usual {
		*o = overlay{}
	} else if len(o.lines) > 0 {
		clear(o.table)
		o.lines = o.lines[:0]
	}
}

// entry returns the place in the table that holds a line, or else the free one where it belongs.
func (o *overlay) entry(addr uint64) *int32 {
	mask := uint64(len(o.table) - 1)
	for i := addr / lineBytes * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if e := &o.table[i&mask]; *e == 0 || o.lines[*e-1].addr == addr {
			return e
		}
	}
}

func (o *overlay) lineFor(addr uint64) *line {
	n := len(o.lines)
	if 2*n >= len(o.table) {
		o.table = make([]int32, max(4*len(o.table), 1024))
		for i := range o.lines {
			*o.entry(o.lines[i].addr) = int32(i + 1)
		}
	}
	e := o.entry(addr)
	if *e == 0 {
		o.lines = slices.Grow(o.lines, 1)[:n+1]
		o.lines[n].addr, o.lines[n].written, *e = addr, 0, int32(n+1)
	}
	return &o.lines[*e-1]
}

func maskOf(offset uint64, n int) uint64 { return ^uint64(0) >> (64 - n) << offset }

// firstRun returns the first run of set bits in a mask that is not zero.
func firstRun(mask uint64) (from, to int) {
	from = bits.TrailingZeros64(mask)
	return from, from + bits.TrailingZeros64(^(mask >> from))
}

func (o *overlay) write(addr uint64, src []byte) error {
	for len(src) > 0 {
		offset := addr % lineBytes
		l := o.lineFor(addr - offset)
		n := copy(l.data[offset:], src)
		l.written |= maskOf(offset, n)
		addr, src = addr+uint64(n), src[n:]
	}
	return nil
}

// read replaces those bytes of dst that have been written.
func (o *overlay) read(addr uint64, dst []byte) {
	for len(dst) > 0 && len(o.lines) > 0 {
		offset := addr % lineBytes
		n := min(len(dst), lineBytes-int(offset))
		if e := *o.entry(addr - offset); e != 0 {
			l := &o.lines[e-1]
			for mask := l.written & maskOf(offset, n); mask != 0; {
				from, to := firstRun(mask)
				copy(dst[from-int(offset):], l.data[from:to])
				mask &^= maskOf(0, to)
			}
		}
		addr, dst = addr+uint64(n), dst[n:]
	}
}

// each hands on every run of written bytes.
func (o *overlay) each(write func(addr uint64, src []byte) error) error {
	for i := range o.lines {
		l := &o.lines[i]
		for mask := l.written; mask != 0; {
			from, to := firstRun(mask)
			if err := write(l.addr+uint64(from), l.data[from:to]); err != nil {
				return err
			}
			mask &^= maskOf(0, to)
		}
	}
	return nil
}
