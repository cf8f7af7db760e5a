// Package launch describes one run of one kernel: its code, grid, arguments and buffers.
// It also reads and writes that description as command-line text, NumPy files and launch files.
package launch

import "github.com/cdnasim/cdnasim/isa/hsaco"

// Launch is one run of one kernel. The simulator and the ROCm backend take the same value.
type Launch struct {
	// Name labels the launch in reports.
	Name   string
	Code   *hsaco.Object
	Kernel *hsaco.Kernel
	// Grid counts workgroups and Block counts threads. Each dimension is at least 1.
	Grid, Block [3]int
	// LDS is the dynamic LDS of a workgroup, in bytes.
	LDS  int
	Args []Arg
	// Layout is empty unless the launch was captured from a program.
	Layout Layout
	// FLOPs is the algorithm's operation count, or 0 to count what is executed.
	FLOPs float64
	// Bytes is the algorithm's memory traffic, or 0 if it states none.
	Bytes float64
	// DependentLoads is the length of a chain of loads whose mean latency is the result, or 0.
	DependentLoads int
	// Sources gives the source position of instructions by their address in the code object.
	// When it is nil, positions come from the object's DWARF.
	Sources map[uint64]hsaco.Position
	// Verify compares the buffers after one launch with a reference. It may be nil.
	// read returns the contents of the buffer of AllArgs()[arg].
	Verify func(read func(arg int) ([]byte, error)) error
	// Footprint describes the memory accesses of a tiled library kernel. It may be nil.
	Footprint *Footprint
	// Tiles is the rows and columns of tiles that the workgroups walk in some order, or zero if that is not known.
	Tiles [2]int
	// Warnings name likely mistakes that do not stop the launch.
	Warnings []string
	// Choices gives, by name, the values that a kernel settled on for the options that can be tuned.
	Choices map[string]string

	// Before and After make this the main launch of a sequence. They run in order around it, each on the caches that the
	// last one left. Buffer arguments of one name are the same memory, with the contents that the first launch gives it.
	// Name, FLOPs, Bytes and Verify then stand for the whole sequence.
	Before, After []*Launch
	// Setup launches make inputs for the sequence. They are not timed, and leave the caches cold.
	Setup []*Launch
}

// Threads returns the size of a workgroup.
func (l *Launch) Threads() int { return l.Block[0] * l.Block[1] * l.Block[2] }

// Position returns the source position of the instruction at an address in the code object.
func (l *Launch) Position(addr uint64) (hsaco.Position, bool) {
	if l.Sources == nil {
		return l.Code.Position(addr)
	}
	position, ok := l.Sources[addr]
	return position, ok
}

// Arg is a value or a buffer passed to a kernel.
type Arg struct {
	Name string
	// AtOffset places the argument at byte Offset of the kernel's arguments.
	// Otherwise it fills the next explicit argument.
	AtOffset bool
	Offset   int
	// Value holds the bytes of a scalar, a struct or a null pointer. Type is a scalar's type.
	Value []byte
	Type  Type
	// Buffer, if set, is allocated on the device and passed as a pointer.
	Buffer *Buffer
}

// Buffer describes device memory and its first contents, which are produced only when read.
type Buffer struct {
	Type  Type
	Count int64
	Fill  Fill
	// Seed selects the values of a Random fill.
	Seed uint64
	// Below, if it is not 0, keeps the integers of a Random fill in the range from 0 to Below-1.
	Below uint64
	// Undefined marks an output: check reports a read of what the kernel has not written. Elsewhere its fill applies.
	Undefined bool
	// Constant is the value of a Constant fill.
	Constant float64
	// Generate produces the bytes of a Generated fill that start at a byte offset.
	// It must be a pure function that is safe for concurrent use.
	Generate func(dst []byte, offset int64)
	// Table marks Generated contents on which timing may depend, so they are kept when the launch is written out.
	// Those of 32-bit and 64-bit integers always are.
	Table bool
	// Path is the file that the contents came from, and Shape its NumPy dimensions. Both may be empty.
	Path  string
	Shape []int64
}

// Fill says what a buffer holds at first.
type Fill uint8

// The fills.
const (
	Zeros Fill = iota
	Random
	Iota
	Constant
	Generated
)

// Type is an element type, spelled as on the command line.
type Type string

// The element types. Formats of fewer than 8 bits are packed into U8.
const (
	I8   Type = "i8"
	U8   Type = "u8"
	I16  Type = "i16"
	U16  Type = "u16"
	I32  Type = "i32"
	U32  Type = "u32"
	I64  Type = "i64"
	U64  Type = "u64"
	F16  Type = "f16"
	BF16 Type = "bf16"
	F32  Type = "f32"
	F64  Type = "f64"
)

// The 8-bit floats, E4M3 and E5M2. FP8 and BF8 are the OCP encodings of gfx950, and the FNUZ ones are those of gfx942.
// The command line spells both as fp8 and bf8, and [Type.On] picks the encoding.
const (
	FP8     Type = "fp8"
	BF8     Type = "bf8"
	FP8FNUZ Type = "fp8fnuz"
	BF8FNUZ Type = "bf8fnuz"
)
