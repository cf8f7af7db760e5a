package hsaco

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
)

const (
	archiveMagic, archiveHeaderBytes = "!<arch>\n", 60
	// An archive holds objects, which hold compressed bundles, which hold bundles, which hold code objects.
	maxNesting = 4
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d GiB", MaxFileBytes>>30)

// IsContainer reports whether data starts like a file that Open reads.
func IsContainer(data []byte) bool {
	return slices.ContainsFunc([]string{elf.ELFMAG, bundleMagic, compressedMagic, archiveMagic}, func(magic string) bool {
		return bytes.HasPrefix(data, []byte(magic))
	})
}

// Open returns every gfx942 and gfx950 code object in a file: a code object, an offload bundle
// (compressed or not), or a host program, object, shared library or archive with a .hip_fatbin section.
// Finding none is an error that says what the file holds. The results keep data, which must not change.
func Open(data []byte) ([]*Object, error) {
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	s := &search{budget: maxDecompressedBytes}
	if err := s.open(data, 0); err != nil {
		return nil, err
	}
	switch {
	case len(s.objects) > 0:
		return s.objects, nil
	case s.unlinked:
		return nil, errors.New("the file's GPU code is not linked yet: link the program first, or compile without -fgpu-rdc")
	case len(s.others) > 0:
		return nil, fmt.Errorf("the file holds GPU code only for %s: compile with --offload-arch=gfx942 or gfx950", strings.Join(s.others, ", "))
	case s.host != "":
		return nil, fmt.Errorf("the file is an ELF file for %s with no AMD GPU code in it (no .hip_fatbin section)", s.host)
	}
	return nil, errors.New("the file holds no GPU code")
}

// search gathers code objects, and what was found in their place.
type search struct {
	objects  []*Object
	others   []string
	unlinked bool
	host     string
	// budget is how many more bytes may be decompressed.
	budget uint64
}

func (s *search) open(data []byte, depth int) error {
	switch {
	case depth > maxNesting:
		return errors.New("the file's containers nest too deeply")
	case bytes.HasPrefix(data, []byte(bundleMagic)), bytes.HasPrefix(data, []byte(compressedMagic)):
		return s.bundles(data, depth)
	case bytes.HasPrefix(data, []byte(archiveMagic)):
		return s.archive(data, depth)
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)) && len(data) >= elfHeaderBytes && machineOf(data) != elf.EM_AMDGPU:
		return s.hostBinary(data, depth)
	}
	o, err := Parse(data)
	if err == nil {
		s.objects = append(s.objects, o)
	}
	return err
}

func (s *search) hostBinary(data []byte, depth int) error {
	f, err := openELF(data)
	if err != nil {
		return err
	}
	s.host = machineName(data)
	if fatbin := f.Section(".hip_fatbin"); fatbin != nil {
		return s.bundles(f.contents(fatbin), depth)
	}
	s.unlinked = s.unlinked || slices.ContainsFunc(f.Sections, func(section *elf.Section) bool {
		return section.Name == ".llvm.offloading" || strings.HasPrefix(section.Name, bundleMagic)
	})
	return nil
}

func (s *search) archive(data []byte, depth int) error {
	for rest := data[len(archiveMagic):]; len(rest) >= archiveHeaderBytes; {
		size, err := strconv.ParseUint(strings.TrimSpace(string(rest[48:58])), 10, 64)
		if err != nil || !inside(archiveHeaderBytes, size, len(rest)) {
			return truncated("the archive", len(data))
		}
		if member := rest[archiveHeaderBytes:][:size]; IsContainer(member) {
			if err := s.open(member, depth+1); err != nil {
				return err
			}
		}
		rest = rest[min(archiveHeaderBytes+alignUp(size, 2), uint64(len(rest))):]
	}
	return nil
}

// entry takes one payload of a bundle. Its id reads like "hipv4-amdgcn-amd-amdhsa--gfx942:xnack-".
func (s *search) entry(id string, payload []byte, depth int) error {
	if strings.HasPrefix(id, "host-") || len(payload) == 0 {
		return nil
	}
	target := id
	if at := strings.LastIndex(id, "gfx"); at >= 0 {
		target, _, _ = strings.Cut(id[at:], ":")
	}
	if _, unsupported := isa.ParseArch(target); unsupported != nil {
		const listed = 32
		if name := strconv.QuoteToASCII(target); len(s.others) < listed && !slices.Contains(s.others, name) {
			s.others = append(s.others, name)
		}
	} else if bytes.HasPrefix(payload, []byte(bitcodeMagic)) {
		s.unlinked = true
	} else if err := s.open(payload, depth+1); err != nil {
		return fmt.Errorf("the bundle's %s entry: %w", target, err)
	}
	return nil
}

const bitcodeMagic = "BC\xc0\xde"

// foreign explains a file that is no code object.
func foreign(data []byte) error {
	if len(data) == 0 {
		return errors.New("the file is empty")
	}
	for _, known := range [][2]string{
		{bitcodeMagic, "LLVM bitcode: compile it to a code object with clang"},
		{"\x03\x02\x23\x07", "SPIR-V: compile for gfx942 or gfx950"},
		{"\x50\xed\x55\xba", "a CUDA fat binary: compile with HIP for gfx942 or gfx950"},
		{"MZ", "a Windows program: compile the kernel alone, with --cuda-device-only"},
		{"\xcf\xfa\xed\xfe", "a macOS program, which holds no AMD GPU code"},
		{"\x1f\x8b", "compressed with gzip: unpack it first"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
		{"PK\x03\x04", "a zip archive: unpack it first"},
		{"version https://git-lfs", "a Git LFS pointer: fetch its contents with git lfs pull"},
	} {
		if bytes.HasPrefix(data, []byte(known[0])) {
			return errors.New("the file is " + known[1])
		}
	}
	return fmt.Errorf("the file is not a code object, an offload bundle or a program with GPU code: it starts with %q", data[:min(len(data), 8)])
}
