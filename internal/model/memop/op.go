// Package memop gives the meaning of memory instructions: the addresses they touch and the data they move.
package memop

import "github.com/cdnasim/cdnasim/simd/wave"

// Space is the kind of address that an instruction forms.
type Space uint8

// The spaces. Each lane of a Flat instruction may reach device memory, LDS or scratch.
const (
	LDS Space = iota + 1
	Scalar
	Global
	Buffer
	Scratch
	Flat
)

// Action is what an instruction does with its addresses.
type Action uint8

// The actions.
const (
	Load Action = iota + 1
	Store
	Atomic
	// Shuffle moves values between lanes through the LDS crossbar and touches no memory.
	Shuffle
	// Control invalidates or writes back a cache, reads a clock, or does nothing.
	Control
)

// Shape describes a memory instruction to the timing model and the checker.
type Shape struct {
	Space  Space
	Action Action
	// Bytes is the size of one lane's access at one address, or of a whole scalar access.
	Bytes int
	// TwoAddresses marks the read2 and write2 families, which also fill Access.Second.
	TwoAddresses bool
	// ToLDS marks a load that lands in LDS, at the offsets in Access.Second.
	ToLDS bool
}

// Access is where one execution of an instruction goes. A scalar instruction uses lane 0.
type Access struct {
	// Global, LDS and Scratch are the lanes that reach each memory. They do not overlap.
	Global, LDS, Scratch uint64
	// Dropped holds the active lanes that a buffer's range check removed, wholly or in part.
	Dropped uint64
	// Addr is a device address, an LDS offset, or an offset into the lane's own scratch.
	Addr [wave.Lanes]uint64
	// Bytes is how much of a lane's access passed the range check. It is set only for Dropped lanes.
	Bytes [wave.Lanes]uint8
	// Second holds LDS offsets: see Shape.
	Second [wave.Lanes]uint32
}

// Memory is device memory as a wave sees it. Its errors are memory faults.
type Memory interface {
	Read(addr uint64, dst []byte) error
	Write(addr uint64, src []byte) error
	// Update applies an atomic. It may deliver the old value later, but before a wait on the instruction ends.
	Update(u Update) error
}

// Update is one lane's atomic operation on 4 or 8 bytes.
type Update struct {
	Addr  uint64
	Bytes int
	// Apply returns the new value from the old one and the operands A and B.
	Apply func(old, a, b uint64) uint64
	A, B  uint64
	// Low and High receive the halves of the old value, where they are not nil.
	Low, High *uint32
}
