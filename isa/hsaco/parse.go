package hsaco

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
)

// Limits on input.
const (
	// MaxFileBytes is the largest file that Open and Parse take.
	MaxFileBytes = 4 << 30
	// maxDecompressedBytes is the most that the compressed bundles of one file may expand to.
	maxDecompressedBytes = 2 << 30
	// MaxImageBytes is the most device memory that one code object may occupy.
	MaxImageBytes = 1 << 30
	// MaxKernargBytes is the most that a kernel's arguments may take.
	MaxKernargBytes = 1 << 20
)

const (
	descriptorSuffix = ".kd"
	osABIHSA         = 64
	// The ELF header's ABI version is this much less than the code object version.
	abiVersionBias = 2
	maxVGPRs       = 256
	maxThreads     = 1024
)

// processors names the low byte of e_flags.
var processors = map[byte]string{
	0x2a: "gfx803", 0x2c: "gfx900", 0x2f: "gfx906", 0x30: "gfx908", 0x3f: "gfx90a",
	0x40: "gfx940", 0x4b: "gfx941", 0x4c: "gfx942", 0x4f: "gfx950", 0x33: "gfx1010", 0x36: "gfx1030",
	0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103", 0x43: "gfx1150", 0x4a: "gfx1151",
	0x48: "gfx1200", 0x4e: "gfx1201", 0x49: "gfx1250", 0x51: "gfx9-generic", 0x5f: "gfx9-4-generic",
}

// Parse reads one linked code object of version 3 to 6. The result keeps data, which must not change.
func Parse(data []byte) (*Object, error) {
	arch, err := readHeader(data)
	if err != nil {
		return nil, err
	}
	f, err := openELF(data)
	if err != nil {
		return nil, err
	}
	if err := f.checkImage(); err != nil {
		return nil, err
	}
	f.readSymbols()
	o := &Object{Arch: arch, Version: int(data[elf.EI_ABIVERSION]) + abiVersionBias, ELF: data, file: f, lines: &lineTable{}}
	// Bit 8 of e_flags means xnack+ in version 3. Later versions use two bits, and set both for it.
	o.XNACK = data[49]&3 == 3 || o.Version == 3 && data[49]&1 == 1
	if err := o.readKernels(); err != nil {
		return nil, err
	}
	return o, nil
}

func readHeader(data []byte) (isa.Arch, error) {
	switch {
	case len(data) > MaxFileBytes:
		return 0, errTooLarge
	case !bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return 0, foreign(data)
	case len(data) < elfHeaderBytes:
		return 0, truncated("the ELF file", len(data))
	case machineOf(data) != elf.EM_AMDGPU:
		return 0, fmt.Errorf("the ELF file is for %s, not for an AMD GPU", machineName(data))
	case elf.Class(data[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(data[elf.EI_DATA]) != elf.ELFDATA2LSB || data[elf.EI_OSABI] != osABIHSA:
		return 0, errors.New("the ELF file is not an HSA code object: compile for the target amdgcn-amd-amdhsa")
	}
	name, known := processors[data[48]]
	if !known {
		name = fmt.Sprintf("AMD GPU 0x%02x", data[48])
	}
	arch, err := isa.ParseArch(name)
	if err != nil {
		return 0, err
	}
	if version := int(data[elf.EI_ABIVERSION]) + abiVersionBias; version < 3 || version > 6 {
		return 0, fmt.Errorf("code object version %d is not supported: compile with -mcode-object-version=5 or 6", version)
	}
	if elf.Type(le.Uint16(data[16:])) != elf.ET_DYN {
		return 0, errors.New("the code object is not linked: run ld.lld -shared FILE -o FILE.hsaco, or compile without -c and -fgpu-rdc")
	}
	if sections := le.Uint16(data[60:]); sections == 0 || sections > maxSections {
		return 0, fmt.Errorf("the code object has %d sections; it needs from 1 to %d", sections, maxSections)
	}
	return arch, nil
}

func machineOf(header []byte) elf.Machine { return elf.Machine(le.Uint16(header[18:])) }

func machineName(header []byte) string {
	if machineOf(header) == elf.EM_CUDA {
		return "an NVIDIA GPU"
	}
	return strings.ToLower(strings.TrimPrefix(machineOf(header).String(), "EM_"))
}

// readKernels follows the metadata's order. A descriptor without metadata is a kernel too.
func (o *Object) readKernels() error {
	records, err := o.file.kernelRecords()
	if err != nil {
		return err
	}
	descriptors := map[string]uint64{}
	for _, s := range o.file.symbols {
		if strings.HasSuffix(s.Name, descriptorSuffix) {
			descriptors[s.Name] = s.Address
		}
	}
	functions := o.Functions()
	add := func(symbol string, r record) error {
		k, err := o.file.readKernel(symbol, descriptors[symbol], functions, r)
		if err != nil {
			return fmt.Errorf("kernel %q: %w", strings.TrimSuffix(symbol, descriptorSuffix), err)
		}
		delete(descriptors, symbol)
		o.Kernels = append(o.Kernels, k)
		return nil
	}
	for _, r := range records {
		if err := add(r.text(".symbol"), r); err != nil {
			return err
		}
	}
	for _, s := range o.file.symbols {
		if _, left := descriptors[s.Name]; left {
			if err := add(s.Name, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *file) readKernel(symbol string, address uint64, functions []Symbol, r record) (*Kernel, error) {
	raw := f.from(address)
	if len(raw) < descriptorBytes {
		return nil, errors.New("the code object holds no descriptor for it")
	}
	d, toEntry := decodeDescriptor(raw)
	k := &Kernel{Name: strings.TrimSuffix(symbol, descriptorSuffix), Entry: address + toEntry, DescriptorAddress: address, Descriptor: d, MaxThreads: maxThreads}
	if k.Code = f.from(k.Entry); len(k.Code) == 0 {
		return nil, fmt.Errorf("its entry 0x%x lies outside the code object", k.Entry)
	}
	if i := sort.Search(len(functions), func(i int) bool { return functions[i].Address >= k.Entry }); i < len(functions) {
		size := functions[i].Address - k.Entry
		if size == 0 {
			size = uint64(functions[i].Size)
		}
		k.Code = k.Code[:min(size, uint64(len(k.Code)))]
	}
	if r == nil {
		r = record{".sgpr_count": int64(d.ScalarRegisters), ".vgpr_count": int64(d.VectorRegisters)}
	}
	return k, k.applyMetadata(r)
}
