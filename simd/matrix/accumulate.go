package matrix

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var zeros [32]wave.Vec

// addend finds C: registers or a constant.
type addend struct {
	span
	constant []wave.Vec
	// overlaps says that writing D would change parts of C that are still to be read.
	overlaps bool
}

// addend resolves the C that goes with d. An element takes width registers.
func (c *compiler) addend(d span, width int) addend {
	o, count := c.inst.Src[2], d.end-d.start
	switch {
	case c.matrix.Sparse:
		return addend{span: d}
	case o.Kind != isa.Const:
		r := c.registers(o, count)
		return addend{span: r, overlaps: r != d && r.start < d.end && d.start < r.end}
	case o.Value == 0:
		return addend{constant: zeros[:count]}
	}
	constant := make([]wave.Vec, count)
	for r := range constant {
		for lane := range wave.Lanes {
			constant[r][lane] = uint32(o.Value >> (32 * (r % width)))
		}
	}
	return addend{constant: constant}
}

func (c *addend) read(s *wave.State) []wave.Vec {
	switch {
	case c.constant != nil:
		return c.constant
	case c.overlaps:
		saved := &work(s).c
		return saved[:copy(saved[:], c.in(s))]
	}
	return c.in(s)
}

// accumulator multiplies the unpacked A and B, adds C and writes D.
type accumulator struct {
	shape
	kernels *kernels
	d       span
	c       addend
	integer bool
	// short says that a product has at most 24 significant bits.
	short bool
}

func (c *compiler) accumulator() *accumulator {
	d := c.registers(c.inst.Dst, c.results())
	return &accumulator{c.shape, c.kernels, d, c.addend(d, 1), c.matrix.Acc == "i32", c.matrix.A != "f32"}
}

func (acc *accumulator) run(s *wave.State) {
	w, d, c := work(s), acc.d.in(s), acc.c.read(s)
	if !acc.integer {
		acc.product(d, c, w)
		acc.clampFloats(s)
		return
	}
	// Sums of at most 128 products of bytes are exact as floats.
	sums := w.sums[:len(d)]
	acc.product(sums, zeros[:len(d)], w)
	if s.Mode&saturates != 0 {
		addIntegersSaturating(d, c, sums)
		return
	}
	acc.kernels.addIntegers(d, c, sums)
}

func (acc *accumulator) product(d, c []wave.Vec, w *workspace) {
	k := acc.kernels
	if k.tile == 0 || acc.n == 4 {
		acc.portableProduct(d, c, w)
		return
	}
	product, perBlock := k.product16, 2
	if acc.n == 32 {
		product, perBlock = k.product32, 4
	}
	for register := 0; register < len(d); register += k.tile {
		// This is shape.source for lane 0, without its divisions.
		block, r := register>>perBlock*acc.n, register&(1<<perBlock-1)
		product(&d[register][0], &c[register][0], &w.a[block+r&3+r&^3*2], &w.b[block], acc.k, acc.stride())
	}
}
