package hipsim

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const (
	bundleMagic     = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
	wrapperMagic    = "FPIH"
	maxBundleCount  = 1024
)

// readImage copies a code object or a bundle out of the program. HIP passes no length, so the headers must give it.
func (s *session) readImage(address uint64) ([]byte, error) {
	if address == 0 {
		return nil, failure(hip.InvalidValue, "the image is null")
	}
	var magic [4]byte
	s.client.read(address, magic[:])
	if string(magic[:]) == wrapperMagic {
		address = s.client.readInt(address+8, 8)
		s.client.read(address, magic[:])
	}
	var size uint64
	switch string(magic[:]) {
	case elf.ELFMAG:
		size = s.elfSize(address)
	case bundleMagic[:len(magic)]:
		size = s.bundleSize(address)
	case compressedMagic:
		version := s.client.readInt(address+4, 2)
		if version < 2 {
			return nil, failure(hip.NotSupported, "a compressed bundle of version %d does not give its size: compile without --offload-compress", version)
		}
		size = s.client.readInt(address+8, 4*int(min(version-1, 2)))
	}
	if size == 0 || size > hsaco.MaxFileBytes {
		return nil, failure(hip.InvalidImage, "the image is neither a code object nor an offload bundle")
	}
	data := make([]byte, size)
	s.client.read(address, data)
	return data, s.client.err
}

// decode reads one fixed-size value from the program.
func decode[T any](c *client, address uint64) T {
	var value T
	data := make([]byte, binary.Size(value))
	c.read(address, data)
	_ = binary.Read(bytes.NewReader(data), binary.LittleEndian, &value) // The size is exact.
	return value
}

func (s *session) elfSize(address uint64) uint64 {
	header := decode[elf.Header64](s.client, address)
	if elf.Machine(header.Machine) != elf.EM_AMDGPU {
		return 0
	}
	size := header.Shoff + uint64(header.Shnum)*uint64(header.Shentsize)
	for i := range uint64(header.Shnum) {
		section := decode[elf.Section64](s.client, address+header.Shoff+i*uint64(header.Shentsize))
		if elf.SectionType(section.Type) != elf.SHT_NOBITS {
			size = max(size, section.Off+section.Size)
		}
	}
	return size
}

func (s *session) bundleSize(address uint64) (size uint64) {
	type entry struct{ Offset, Bytes, IDBytes uint64 }
	at := uint64(len(bundleMagic)) + 8
	for range min(s.client.readInt(address+at-8, 8), maxBundleCount) {
		e := decode[entry](s.client, address+at)
		at += uint64(binary.Size(e)) + e.IDBytes
		size = max(size, at, e.Offset+e.Bytes)
	}
	return size
}
