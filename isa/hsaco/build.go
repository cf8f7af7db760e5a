package hsaco

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

const (
	entryAlignment = 256
	// The instruction prefetcher reads past the last instruction, so LLVM ends code with this many bytes of s_nop.
	codePadding = 1024
	sNop        = 0xbf800000
)

// Unit is code and data whose addresses are not yet fixed: what an assembler produces.
type Unit struct {
	Arch isa.Arch
	// Version is the code object version: 5 or 6, or 0 for 5.
	Version            int
	Text, ROData, Data []byte
	BSSBytes           int
	// Symbols need not list the kernels. Names that start with ".L" serve relocations and are not written.
	Symbols     []Symbol
	Relocations []Relocation
	// Kernels give Entry as an offset into Text, a multiple of 256. Only the length of their Code
	// is read, and it may be 0. Link appends their descriptors to ROData.
	Kernels []*Kernel
	// Lines gives source positions by offset into Text. Each holds until the next, and they are written as DWARF.
	Lines map[uint64]Position
}

// Relocation asks for a place to be patched with the address of Symbol plus Addend,
// less the place's own address if the type is relative.
type Relocation struct {
	Section Section
	Offset  uint64
	Type    RelocationType
	Symbol  string
	Addend  int64
}

// Build writes a code object from kernels that refer to nothing outside their own Code, and sets
// their Entry and DescriptorAddress. Descriptor counts, KernargBytes and MaxThreads that are zero
// are derived from the other fields.
func Build(arch isa.Arch, kernels ...*Kernel) (*Object, error) {
	return BuildWithLines(arch, nil, kernels...)
}

// BuildWithLines is Build with source positions, by offset from the start of the first kernel.
func BuildWithLines(arch isa.Arch, lines map[uint64]Position, kernels ...*Kernel) (*Object, error) {
	unit := &Unit{Arch: arch, Lines: lines}
	for _, k := range kernels {
		if len(k.Code) == 0 || len(k.Code)%4 != 0 {
			return nil, fmt.Errorf("kernel %q has %d bytes of code, which is no sequence of instructions", k.Name, len(k.Code))
		}
		unit.Text = padCode(unit.Text, alignUp(len(unit.Text), entryAlignment))
		placed := *k
		placed.Entry = uint64(len(unit.Text))
		unit.Text, unit.Kernels = append(unit.Text, k.Code...), append(unit.Kernels, &placed)
	}
	unit.Text = padCode(unit.Text, alignUp(len(unit.Text), 64)+codePadding)
	o, err := Link(unit)
	if err != nil {
		return nil, err
	}
	for i, k := range kernels {
		k.Entry, k.DescriptorAddress = o.Kernels[i].Entry, o.Kernels[i].DescriptorAddress
	}
	return o, nil
}

func padCode(code []byte, size int) []byte {
	for len(code) < size {
		code = le.AppendUint32(code, sNop)
	}
	return code
}

// Link lays a unit out as lld would and returns the code object. It does not change the unit.
// An offset into the unit's Text is the same offset into the object's.
func Link(u *Unit) (*Object, error) {
	if err := u.validate(); err != nil {
		return nil, err
	}
	l := &linker{unit: u, version: cmp.Or(u.Version, 5), symbols: map[string]Symbol{}, got: map[string]uint64{}}
	l.contents = [...][]byte{Text: slices.Clone(u.Text), ROData: slices.Clone(u.ROData), Data: slices.Clone(u.Data), BSS: nil}
	for _, step := range []func() error{l.defineSymbols, l.planRelocations, l.layOut, l.relocate, l.writeDescriptors} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return Parse(l.write())
}

func (u *Unit) validate() error {
	switch {
	case u.Arch != isa.GFX942 && u.Arch != isa.GFX950:
		return errors.New("a code object needs an architecture: gfx942 or gfx950")
	case u.Version != 0 && u.Version != 5 && u.Version != 6:
		return fmt.Errorf("code object version %d cannot be written: use 5 or 6", u.Version)
	case u.BSSBytes < 0 || u.BSSBytes > MaxImageBytes:
		return fmt.Errorf("the code object's variables take more than the limit of %d MiB", MaxImageBytes>>20)
	}
	for _, k := range u.Kernels {
		switch {
		case k.Name == "":
			return errors.New("a kernel needs a name")
		case k.Entry%entryAlignment != 0:
			return fmt.Errorf("kernel %q starts at offset 0x%x, which is not a multiple of 256: put .p2align 8 before it", k.Name, k.Entry)
		case k.Entry >= uint64(len(u.Text)):
			return fmt.Errorf("kernel %q has no code", k.Name)
		}
	}
	return nil
}

// completed returns the kernel with the counts that were left zero derived from the others.
func (k Kernel) completed() *Kernel {
	d := &k.Descriptor
	d.AccumOffset = cmp.Or(d.AccumOffset, alignUp(max(k.VGPRs, 1), 4))
	d.VectorRegisters = cmp.Or(d.VectorRegisters, alignUp(d.AccumOffset+k.AGPRs, 8))
	d.UserSGPRs = cmp.Or(d.UserSGPRs, d.EnabledUserSGPRs())
	// VCC, FLAT_SCRATCH and XNACK_MASK are allocated after the numbered registers.
	const namedSGPRs, allSGPRs = 6, 112
	d.ScalarRegisters = cmp.Or(d.ScalarRegisters, min(alignUp(k.SGPRs+namedSGPRs, 8), allSGPRs))
	k.KernargBytes = max(k.KernargBytes, d.KernargBytes)
	for _, arg := range k.Args {
		k.KernargBytes = max(k.KernargBytes, arg.Offset+arg.Size)
	}
	d.KernargBytes = cmp.Or(d.KernargBytes, k.KernargBytes)
	k.MaxThreads = cmp.Or(k.MaxThreads, k.RequiredBlock[0]*k.RequiredBlock[1]*k.RequiredBlock[2], maxThreads)
	return &k
}
