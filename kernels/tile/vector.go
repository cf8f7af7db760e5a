package tile

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
)

// Vec holds one value for each row, or for each column, of register tiles of one shape and layout.
// Every lane has the values of the elements that it holds, so maps broadcast a Vec for free.
type Vec struct {
	typ    Type
	length int
	layout Layout
	// along means that the values follow a strip, in the registers that a strip would take.
	// Otherwise there is one for each strip, in a register of its own.
	along bool
	first isa.Operand
}

// RowVec returns a new vector with a value for each row of tiles like the given one.
func (k *Kernel) RowVec(name string, t Type, like Reg) Vec {
	return k.vec(name, t, like, like.rows, like.layout.Major == ColMajor)
}

// ColVec returns a new vector with a value for each column of tiles like the given one.
func (k *Kernel) ColVec(name string, t Type, like Reg) Vec {
	return k.vec(name, t, like, like.cols, like.layout.Major == RowMajor)
}

func (k *Kernel) vec(name string, t Type, like Reg, length int, along bool) Vec {
	like.check()
	require(t == F32 || along && t.Bits() == 16 && like.layout.Run > 1,
		"%s must be f32, or bf16 or f16 if it runs along the lanes' runs of two or more", name)
	v := Vec{typ: t, length: length, layout: like.layout, along: along}
	v.first, _ = k.registers(name, isa.VGPR, t.dwords(v.values()))
	return v
}

// String gives the length and type.
func (v Vec) String() string { return fmt.Sprintf("a vector of %d %s", v.length, v.typ) }

// values returns how many of the values one lane holds.
func (v Vec) values() int {
	require(v.length > 0, "a vector is used before it is made")
	if v.along {
		return v.length * v.layout.Lanes / waveLanes
	}
	return v.length / v.layout.Lanes
}

// pieces lists a lane's consecutive values. Each piece's col is its place in the vector.
func (k *Kernel) pieces(v Vec) []run {
	l, length, place, step := v.layout, 1, k.Lane().Mod(v.layout.Lanes), v.layout.Lanes
	if v.along {
		length, place, step = l.Run, k.Lane().Div(l.Lanes).Mul(l.Run), l.period()
	}
	size := min(length, 128/v.typ.Bits())
	var pieces []run
	for i := 0; i < v.values(); i += size {
		pieces = append(pieces, run{part(v.first, v.typ.dwords(i), v.typ.dwords(size)), k.Int(0), place.Add(i/length*step + i%length)})
	}
	return pieces
}

// LoadVec fills a vector from the first row of a view of a Global or a Shared.
func (k *Kernel) LoadVec(dst Vec, src Tile) {
	for _, p := range k.pieces(dst) {
		k.moveRow(src, dst.typ, p, false)
	}
}

// StoreVec writes a vector to the first row of a view of a Global or a Shared of its type.
func (k *Kernel) StoreVec(dst Tile, src Vec) {
	// Of the lanes that hold the same values, the first writes them.
	first := k.Lane().Less(src.layout.Lanes)
	if src.along {
		first = k.Lane().Mod(src.layout.Lanes).Equal(0)
	}
	k.If(first, func() {
		for _, p := range k.pieces(src) {
			k.moveRow(dst, src.typ, p, true)
		}
	})
}

func (k *Kernel) moveRow(memory Tile, t Type, p run, store bool) {
	dwords := int(p.registers.Count)
	switch m := memory.(type) {
	case Global:
		require(m.typ == t, "%s holds %s and the vector %s", m.name, m.typ, t)
		if !store {
			k.loadDwords(p.registers, m.At(0, p.col))
			return
		}
		inst := m.At(0, p.col).access(32*dwords/t.Bits(), true)
		inst.Data = p.registers
		k.EmitInst("buffer_store_"+dwordSuffix(dwords), inst)
	case Shared:
		at, direction, inst := m.At(0, p.col), "read", isa.Inst{Dst: p.registers}
		if store {
			direction, inst = "write", isa.Inst{Data: p.registers}
		}
		offset := at.offset()
		require(m.typ == t, "%s holds %s and the vector %s", m.name, m.typ, t)
		at.checkRun(4 * dwords)
		k.accessShared(sharedMnemonic(direction, 4*dwords), m.sharedTile, offset, 4*dwords, inst)
	default:
		fail("a vector moves to and from a Global or a Shared, not a %T", memory)
	}
}
