// Package hsaco reads and writes HSA code objects for gfx942 and gfx950, and finds them
// in offload bundles and host binaries.
//
// It writes version 5, or 6 if assembly text asks for it, for any XNACK and SRAM ECC setting. Sections, segments,
// symbol tables and hash tables follow lld's layout. No file that it wrote has been loaded on a GPU.
package hsaco

import "github.com/cdnasim/cdnasim/isa"

// Object is a code object for one architecture.
type Object struct {
	Arch isa.Arch
	// Version is the code object version.
	Version int
	// XNACK says that the code was built for xnack+, to run only where page faults are replayed.
	XNACK bool
	// ELF holds the bytes that ROCm would load.
	ELF     []byte
	Kernels []*Kernel

	file  *file
	lines *lineTable
}

// Kernel is one entry point of a code object.
type Kernel struct {
	// Name is the symbol, mangled if the source language mangles.
	Name string
	// Entry and DescriptorAddress are addresses in the object's image.
	Entry, DescriptorAddress uint64
	// Code runs from Entry to the end of the kernel's function.
	Code       []byte
	Descriptor Descriptor
	// Args lists explicit and hidden arguments in order.
	Args         []Arg
	KernargBytes int
	// MaxThreads is the largest workgroup that the kernel allows.
	MaxThreads int
	// RequiredBlock is the only workgroup shape that the kernel allows, or zeros.
	RequiredBlock [3]int
	// SGPRs, VGPRs and AGPRs count the registers in use. VGPRs leaves out the AGPRs.
	SGPRs, VGPRs, AGPRs int
	// SGPRSpills and VGPRSpills are the compiler's own counts.
	SGPRSpills, VGPRSpills int
	// PrintFormats is the metadata's amdhsa.printf, which lists the format strings of buffered printf. Kernels that were compiled together share it.
	PrintFormats []string
}

// Arg describes a kernel argument.
type Arg struct {
	Name, TypeName string
	// Kind is the metadata's value kind, such as "global_buffer", "by_value" or "hidden_block_count_x".
	Kind         string
	Offset, Size int
}

// Descriptor is the kernel descriptor: what the hardware reads to start a wave.
type Descriptor struct {
	LDSBytes, ScratchBytes, KernargBytes int
	// VectorRegisters is the allocation for VGPRs and AGPRs together, a multiple of 8.
	VectorRegisters int
	// AccumOffset is where the AGPRs start in that allocation, a multiple of 4.
	AccumOffset int
	// ScalarRegisters is the scalar allocation, a multiple of 8.
	ScalarRegisters int

	// These choose the user SGPRs, which are filled in this order.
	PrivateSegmentBuffer, DispatchPointer, QueuePointer, KernargPointer, DispatchID, FlatScratchInit, PrivateSegmentSize bool
	// PreloadDwords of the arguments, from dword PreloadOffset on, follow them.
	PreloadDwords, PreloadOffset int
	UserSGPRs                    int

	// WorkgroupID and WorkgroupInfo choose the system SGPRs that follow the user SGPRs.
	WorkgroupID   [3]bool
	WorkgroupInfo bool
	// WorkitemIDs is 0, 1 or 2: the last dimension whose thread index is packed into v0.
	WorkitemIDs int

	Scratch, DynamicStack bool
	// FloatMode holds the rounding modes (bits 0 to 3) and denormal modes (bits 4 to 7).
	FloatMode                            uint8
	IEEE, DX10Clamp, FP16Overflow, Split bool
}

// Position is a place in a source file.
type Position struct {
	File string
	Line int
}

// Section is one of the parts of a code object's image.
type Section uint8

// The sections: code, constants, variables, and variables that start as zeros.
const (
	Text Section = iota
	ROData
	Data
	BSS
)

// SymbolKind says what a symbol names.
type SymbolKind uint8

// The kinds of symbol.
const (
	Label SymbolKind = iota
	Variable
	Function
)

// Symbol is a named place.
type Symbol struct {
	Name    string
	Kind    SymbolKind
	Section Section
	// Address is an address in an Object's image, but an offset into Section in a Unit.
	Address uint64
	Size    int64
	// Global symbols are visible to the host.
	Global bool
}
