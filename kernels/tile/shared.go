package tile

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
	"github.com/cdnasim/cdnasim/lds/banks"
)

// Shared is a row-major tile in the LDS, or a view of one.
type Shared struct {
	*sharedTile
	row, col Value
}

type sharedTile struct {
	name       string
	typ        Type
	rows, cols int
	// start is the tile's LDS address.
	start   int
	swizzle banks.Layout
	// granule is the number of consecutive bytes that the swizzle keeps together.
	granule int
	// exchange marks a tile that is filled from registers, whose swizzle may not suit a copy.
	exchange bool
	// staging holds the registers through which each role's copies pass on gfx942.
	staging map[waveRange][]isa.Operand
}

// Shared returns a new tile in the LDS. It is swizzled so that loads into the given layouts have no
// bank conflicts; with no layouts it is stored plainly. The name appears in errors.
func (k *Kernel) Shared(name string, t Type, rows, cols int, readAs ...Layout) Shared {
	require(t.valid(), "%s needs an element type such as tile.BF16", name)
	require(rows >= 1 && cols >= 1 && rows <= 1<<16 && cols <= 1<<16 && cols*t.Bits()%32 == 0,
		"%s is %dx%d: a shared tile has 1 to 65536 rows and columns, and rows of whole dwords", name, rows, cols)
	s := &sharedTile{name: name, typ: t, rows: rows, cols: cols, start: k.program.LDSBytes, granule: 16, staging: map[waveRange][]isa.Operand{}}
	size := ceilDiv(s.bytes(), 16) * 16
	k.program.LDSBytes += size
	k.shared = append(k.shared, ir.Holder{Name: name, Amount: size, Source: caller(k.helpers)})
	if len(readAs) > 0 && size <= k.dev.LDS.Bytes {
		k.solveSwizzle(s, readAs)
	}
	return Shared{s, k.Int(0), k.Int(0)}
}

func (s *sharedTile) rowBytes() int { return s.typ.bytes(s.cols) }
func (s *sharedTile) bytes() int    { return s.rows * s.rowBytes() }

// At returns the view that starts at (row, col) of this one.
func (s Shared) At(row, col Int) Shared {
	s.row, s.col = s.row.Add(row), s.col.Add(col)
	return s
}

// offset returns the row-major byte offset of the start of the view.
func (s Shared) offset() Value {
	require(s.sharedTile != nil, "a shared tile is used before it is made")
	rowLeast, rowMost := s.row.bounds()
	colLeast, colMost := s.col.bounds()
	require(rowLeast >= 0 && rowMost < s.rows && colLeast >= 0 && colMost < s.cols,
		"this reaches rows %d to %d and columns %d to %d of %s, which is %dx%d", rowLeast, rowMost, colLeast, colMost, s.name, s.rows, s.cols)
	return s.row.Mul(s.rowBytes()).Add(s.typ.offset(s.col))
}

// accessShared appends an LDS instruction that moves bytes at a row-major offset of a tile.
// It writes if inst has data.
func (k *Kernel) accessShared(mnemonic string, s *sharedTile, offset Value, bytes int, inst isa.Inst) {
	const immediates = 1 << 16
	stored := permute(offset, s.period(), s.swizzle.Apply).Add(s.start)
	immediate := max(stored.constant, 0) % immediates
	if least, _ := stored.Sub(immediate).bounds(); least < 0 {
		immediate = 0
	}
	inst.Op, inst.Addr, inst.Offset = k.opcode(mnemonic), k.inVGPR(stored.Sub(immediate)), int32(immediate)
	k.add(inst).LDS = k.ldsAccess(s, stored, bytes, inst.Data.Kind != isa.None)
}

// ldsAccess describes an access of bytes at an LDS address inside a tile.
func (k *Kernel) ldsAccess(s *sharedTile, address Value, bytes int, write bool) *ir.Access {
	least, most := address.bounds()
	return &ir.Access{Start: max(least, s.start), End: min(most+bytes, s.start+s.bytes()), Write: write, Lag: k.lag()}
}

// sharedMnemonic names the LDS instruction that reads or writes so many bytes a lane.
func sharedMnemonic(direction string, bytes int) string {
	if direction == "read" && bytes < 4 {
		return fmt.Sprintf("ds_read_u%d", 8*bytes)
	}
	return fmt.Sprintf("ds_%s_b%d", direction, 8*bytes)
}

func (k *Kernel) loadShared(dst Reg, src Shared) {
	require(src.sharedTile != nil, "a shared tile is used before it is made")
	require(dst.typ == src.typ, "cannot load %s values of %s into a %s register tile", src.typ, src.name, dst.typ)
	if dst.layout.Major == ColMajor {
		k.loadColumns(dst, src)
		return
	}
	bytes := dst.typ.bytes(dst.layout.Run)
	require(dst.typ != E8M0 || bytes == 1, "scales load with runs of 1")
	src.checkRun(bytes)
	for _, run := range k.runs(dst) {
		k.accessShared(sharedMnemonic("read", bytes), src.sharedTile, src.At(run.row, run.col).offset(), bytes, isa.Inst{Dst: run.registers})
	}
}

// checkRun rejects runs of so many bytes if the swizzle splits them or they are not aligned.
func (s Shared) checkRun(bytes int) {
	require(bytes <= s.granule, "the swizzle of %s splits runs of %d bytes: give Shared this layout too", s.name, bytes)
	if _, rest := s.typ.offset(s.col).splitMultiples(bytes); rest.isConstant() {
		require(rest.constant == 0 && s.rowBytes()%bytes == 0, "runs of %d bytes must start at a multiple of that in %s", bytes, s.name)
	}
}

func (k *Kernel) storeShared(dst Shared, src Reg) {
	require(dst.sharedTile != nil, "a shared tile is used before it is made")
	require(dst.typ.Bits() >= 16 || src.layout.Major == RowMajor && dst.typ != E8M0, "cannot store a %s tile to the %s tile %s", src.layout, dst.typ, dst.name)
	store := func(suffix string, at Shared, bytes int, data isa.Operand) {
		at.checkRun(bytes)
		k.accessShared(sharedMnemonic("write", bytes)+suffix, dst.sharedTile, at.offset(), bytes, isa.Inst{Data: data})
	}
	for _, run := range k.runs(src) {
		at, data := dst.At(run.row, run.col), k.converted(run.registers, src.typ, dst.typ)
		if src.layout.Major == RowMajor {
			store("", at, 4*int(data.Count), data)
			continue
		}
		for i := range src.layout.Run {
			if dst.typ.Bits() == 32 {
				store("", at.At(i, 0), 4, part(data, i, 1))
			} else {
				store([]string{"", "_d16_hi"}[i%2], at.At(i, 0), 2, part(data, i/2, 1))
			}
		}
	}
}
