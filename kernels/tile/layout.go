package tile

import (
	"fmt"

	"github.com/cdnasim/cdnasim/launch"
)

// Type is the type of a tile's elements.
type Type uint8

// The element types.
const (
	F32 Type = iota + 1
	I32
	BF16
	F16
	// FP8 is E4M3: the FNUZ variant on gfx942 and the OCP one on gfx950.
	FP8
	// FP4 is E2M1, with the even element in the low half of a byte.
	FP4
	// E8M0 is the scale of 32 elements. In registers each takes a dword.
	E8M0
	// I8 is a signed byte. Its products are summed in I32.
	I8
)

var types = [...]struct {
	name   string
	bits   int
	buffer launch.Type
}{
	F32: {"f32", 32, launch.F32}, I32: {"i32", 32, launch.I32}, BF16: {"bf16", 16, launch.BF16}, F16: {"f16", 16, launch.F16},
	FP8: {"fp8", 8, launch.U8}, FP4: {"fp4", 4, launch.U8}, E8M0: {"e8m0", 8, launch.U8}, I8: {"i8", 8, launch.I8},
}

func (t Type) valid() bool { return t != 0 && int(t) < len(types) }

// String returns the type's name in lower case.
func (t Type) String() string {
	if !t.valid() {
		return "no type"
	}
	return types[t].name
}

// Bits returns the size of an element in memory.
func (t Type) Bits() int {
	if !t.valid() {
		return 0
	}
	return types[t].bits
}

// bytes returns the size of n elements in memory.
func (t Type) bytes(n int) int { return n * t.Bits() / 8 }

// offset is bytes for a Value.
func (t Type) offset(n Value) Value { return n.Mul(t.Bits()).Div(8) }

// dwords returns how many registers n elements take.
func (t Type) dwords(n int) int {
	if t == E8M0 {
		return n
	}
	return n * t.Bits() / 32
}

// Major says along which axis a lane's elements lie.
type Major uint8

const (
	// RowMajor gives each lane parts of a row.
	RowMajor Major = iota
	// ColMajor gives each lane parts of a column.
	ColMajor
)

// Layout says which lane holds which element of a register tile.
//
// A row-major tile is cut into strips of Lanes rows. Lane l works on row l % Lanes of each strip, so
// 64 / Lanes lanes share a row, and they take turns holding Run consecutive elements of it. For a
// column-major tile, swap rows and columns.
type Layout struct {
	Major Major
	// Lanes is a power of two. For an MFMA it is the edge, 16 or 32; with 1 the whole wave shares each row.
	Lanes int
	Run   int
}

// Accumulator returns the layout of the result of an MFMA with an edge of 16 or 32.
// Its transpose serves as well.
func Accumulator(lanes int) Layout { return Layout{ColMajor, lanes, 4} }

// Operands returns the row-major layout in which MFMA operands load fastest, 16 bytes a lane.
func Operands(t Type, lanes int) Layout { return Layout{RowMajor, lanes, 128 / max(t.Bits(), 1)} }

// T returns the layout of the transpose.
func (l Layout) T() Layout {
	l.Major ^= 1
	return l
}

// String describes the layout.
func (l Layout) String() string {
	major := "row"
	if l.Major == ColMajor {
		major = "column"
	}
	return fmt.Sprintf("%s-major, %d lanes, runs of %d", major, l.Lanes, l.Run)
}

// period is the distance between two runs of one lane.
func (l Layout) period() int { return l.Run * waveLanes / l.Lanes }

// orient turns rows and columns into positions across and along strips, and back.
func orient[T any](l Layout, a, b T) (T, T) {
	if l.Major == ColMajor {
		return b, a
	}
	return a, b
}

func (l Layout) check(t Type) {
	require(t.valid(), "a tile needs an element type such as tile.BF16")
	require(l.Major <= ColMajor && l.Lanes >= 1 && waveLanes%l.Lanes == 0, "a layout has 1, 2, 4, 8, 16, 32 or 64 lanes, not %d", l.Lanes)
	require(l.Run >= 1 && l.Run&(l.Run-1) == 0 && t.dwords(l.Run) >= 1 && (t.dwords(l.Run) <= 4 || t.dwords(l.Run) == 8 && t.Bits() >= 16),
		"a run of %s must be a power of two that fills 1 to 4 registers (or 8, for a tile that was widened), not %d", t, l.Run)
}
