package tile

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
)

// Reg is a tile in the registers of one wave, or a view of one. It takes up registers only from
// its first write to its last read, one register at a time.
type Reg struct {
	typ        Type
	rows, cols int
	layout     Layout
	owner      *ir.Owner
	first      isa.Operand
	// stride is the number of registers from one strip to the next.
	stride int
}

// Reg returns a new register tile in VGPRs. The name appears in errors.
func (k *Kernel) Reg(name string, t Type, rows, cols int, l Layout) Reg {
	l.check(t)
	r := Reg{typ: t, rows: rows, cols: cols, layout: l}
	r.checkShape(name, rows, cols)
	require(rows <= 1<<15 && cols <= 1<<15 && r.strips()*r.stripDwords() <= simdRegisters,
		"%s, %s, needs more than the %d registers that a wave can have", name, r, simdRegisters)
	r.stride = r.stripDwords()
	r.first, r.owner = k.registers(name, isa.VGPR, r.strips()*r.stride)
	return r
}

func (r Reg) checkShape(name string, rows, cols int) {
	rowStep, colStep := orient(r.layout, r.layout.Lanes, r.layout.period())
	require(rows > 0 && cols > 0 && rows%rowStep == 0 && cols%colStep == 0,
		"%s is %dx%d, and its layout (%s) needs a multiple of %dx%d", name, rows, cols, r.layout, rowStep, colStep)
}

// In returns the tile, kept in isa.VGPR or isa.AGPR registers. Call it before the tile's first use.
// MFMAs, loads and stores use AGPRs directly; other instructions reach them through copies.
func (r Reg) In(kind isa.Kind) Reg {
	require(r.owner != nil, "a register tile is used before it is made")
	require(kind == isa.VGPR || kind == isa.AGPR, "a tile lives in isa.VGPR or isa.AGPR registers")
	r.owner.MoveTo(kind)
	r.first.Kind = kind
	return r
}

// Pin is [Reg.In] for consecutive registers from a given number on.
func (r Reg) Pin(kind isa.Kind, first int) Reg {
	require(first >= 0, "cannot pin a tile at register %d", first)
	r = r.In(kind)
	r.owner.Pin = first
	return r
}

// Type returns the type of the elements.
func (r Reg) Type() Type { return r.typ }

// Shape returns the number of rows and columns.
func (r Reg) Shape() (rows, cols int) { return r.rows, r.cols }

// Layout returns the tile's layout.
func (r Reg) Layout() Layout { return r.layout }

// String gives the shape and type.
func (r Reg) String() string { return fmt.Sprintf("%dx%d %s", r.rows, r.cols, r.typ) }

// T returns the transposed view. No data moves.
func (r Reg) T() Reg {
	r.rows, r.cols, r.layout = r.cols, r.rows, r.layout.T()
	return r
}

// Sub returns the view of rows by cols elements that starts at (row, col).
func (r Reg) Sub(row, col, rows, cols int) Reg {
	r.check()
	require(row >= 0 && col >= 0 && row+rows <= r.rows && col+cols <= r.cols, "%dx%d at (%d, %d) is outside %s", rows, cols, row, col, r)
	r.checkShape("the view", rows, cols)
	across, along := orient(r.layout, row, col)
	require(across%r.layout.Lanes == 0 && along%r.layout.period() == 0, "(%d, %d) is inside a fragment of the layout (%s)", row, col, r.layout)
	r.first = r.Registers(across/r.layout.Lanes, r.typ.dwords(along*r.layout.Lanes/waveLanes), 1)
	r.rows, r.cols = rows, cols
	return r
}

// Registers returns count registers of a strip from its dword offset on, for raw instructions.
func (r Reg) Registers(strip, offset, count int) isa.Operand {
	r.check()
	require(strip >= 0 && strip < r.strips() && offset >= 0 && count >= 1 && offset+count <= r.stripDwords(),
		"%s has %d strips of %d registers", r, r.strips(), r.stripDwords())
	return part(r.first, strip*r.stride+offset, count)
}

func (r Reg) check() { require(r.owner != nil, "a register tile is used before it is made") }

func (r Reg) strips() int {
	across, _ := orient(r.layout, r.rows, r.cols)
	return across / r.layout.Lanes
}

// depth is the length of a strip.
func (r Reg) depth() int {
	_, along := orient(r.layout, r.rows, r.cols)
	return along
}

func (r Reg) stripDwords() int { return r.typ.dwords(r.depth() * r.layout.Lanes / waveLanes) }

// run is one lane's consecutive elements: their registers, and the place of the first in the tile.
type run struct {
	registers isa.Operand
	row, col  Value
}

// runs lists a tile's runs: the first of every strip, then the second, as an MMA needs them.
func (k *Kernel) runs(r Reg) []run {
	r.check()
	l, dwords := r.layout, r.typ.dwords(r.layout.Run)
	var runs []run
	for i := range r.depth() / l.period() {
		for strip := range r.strips() {
			row, col := orient(l, k.Lane().Mod(l.Lanes).Add(strip*l.Lanes), k.Lane().Div(l.Lanes).Mul(l.Run).Add(i*l.period()))
			runs = append(runs, run{r.Registers(strip, i*dwords, dwords), row, col})
		}
	}
	return runs
}

// Zero sets every element of the tiles to zero.
func (k *Kernel) Zero(tiles ...Reg) {
	for _, r := range tiles {
		for _, run := range k.runs(r) {
			k.move(run.registers, isa.Bits(0))
		}
	}
}
