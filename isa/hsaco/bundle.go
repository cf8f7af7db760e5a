package hsaco

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	bundleMagic     = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
	methodZlib      = 0
	methodZstd      = 1
	// maxWindowBytes is what zstd's own decoder accepts by default, and so the most that clang uses.
	maxWindowBytes = 128 << 20
)

// bundles reads a run of bundles, as the linker joins them: one for each source file, with padding between.
func (s *search) bundles(data []byte, depth int) error {
	for first := true; ; first = false {
		data = bytes.TrimLeft(data, "\x00")
		var used int
		var err error
		switch {
		case bytes.HasPrefix(data, []byte(bundleMagic)):
			used, err = s.bundle(data, depth)
		case bytes.HasPrefix(data, []byte(compressedMagic)):
			used, err = s.compressed(data, depth)
		case first && len(data) > 0:
			return fmt.Errorf("the .hip_fatbin section holds no offload bundle: it starts with %q", data[:min(len(data), 8)])
		default:
			return nil
		}
		if err != nil {
			return err
		}
		data = data[used:]
	}
}

// bundle reads the bundle at the start of data and returns its length.
func (s *search) bundle(data []byte, depth int) (int, error) {
	const entryBytes = 24
	cut := truncated("the offload bundle", len(data))
	at := uint64(len(bundleMagic)) + 8
	if uint64(len(data)) < at {
		return 0, cut
	}
	end, payloads := at, uint64(0)
	for count := le.Uint64(data[len(bundleMagic):]); count > 0; count-- {
		if !inside(at, entryBytes, len(data)) {
			return 0, cut
		}
		offset, size, idBytes := le.Uint64(data[at:]), le.Uint64(data[at+8:]), le.Uint64(data[at+16:])
		at += entryBytes
		if !inside(at, idBytes, len(data)) || size > 0 && !inside(offset, size, len(data)) {
			return 0, cut
		}
		id := string(data[at : at+min(idBytes, 256)])
		at += idBytes
		if end = max(end, at); size == 0 {
			continue
		}
		end, payloads = max(end, offset+size), payloads+size
		if offset < at || payloads > end {
			return 0, errors.New("the offload bundle is damaged: its entries overlap")
		}
		if err := s.entry(id, data[offset:offset+size], depth); err != nil {
			return 0, err
		}
	}
	return int(end), nil
}

// compressed reads the compressed bundle at the start of data and returns its length.
func (s *search) compressed(data []byte, depth int) (int, error) {
	method, stream, rawBytes, used, err := splitCompressed(data)
	if err != nil {
		return 0, err
	}
	if rawBytes > s.budget {
		return 0, fmt.Errorf("the file's compressed bundles expand to more than the limit of %d GiB: extract one with llvm-objdump --offloading", maxDecompressedBytes>>30)
	}
	s.budget -= rawBytes
	raw, err := decompress(method, stream, rawBytes)
	if err != nil {
		return 0, fmt.Errorf("the compressed bundle is damaged or truncated: %w", err)
	}
	found := len(s.objects)
	if err := s.open(raw, depth+1); err != nil {
		return 0, err
	}
	// Keep only the objects, and let the code of other GPUs be collected.
	for i, o := range s.objects[found:] {
		if len(o.ELF) < len(raw)/4 {
			if s.objects[found+i], err = Parse(bytes.Clone(o.ELF)); err != nil {
				return 0, err
			}
		}
	}
	return used, nil
}

// splitCompressed reads the header. Version 1 has no total size, 2 has 32-bit sizes and 3 has 64-bit ones.
func splitCompressed(data []byte) (method uint16, stream []byte, rawBytes uint64, used int, err error) {
	const longestHeader = 32
	cut := truncated("the compressed bundle", len(data))
	if len(data) < longestHeader {
		return 0, nil, 0, 0, cut
	}
	var header, total uint64
	switch version := le.Uint16(data[4:]); version {
	case 1:
		header, total, rawBytes = 20, nextCompressed(data), uint64(le.Uint32(data[8:]))
	case 2:
		header, total, rawBytes = 24, uint64(le.Uint32(data[8:])), uint64(le.Uint32(data[12:]))
	case 3:
		header, total, rawBytes = 32, le.Uint64(data[8:]), le.Uint64(data[16:])
	default:
		return 0, nil, 0, 0, fmt.Errorf("compressed bundle version %d is not supported: compile without --offload-compress", version)
	}
	if total < header || total > uint64(len(data)) {
		return 0, nil, 0, 0, cut
	}
	return le.Uint16(data[6:]), data[header:total], rawBytes, int(total), nil
}

// nextCompressed finds the end of a version 1 bundle from the header of the one after it.
func nextCompressed(data []byte) uint64 {
	const magicVersionAndMethod = 8
	if next := bytes.Index(data[magicVersionAndMethod:], data[:magicVersionAndMethod]); next >= 0 {
		return uint64(next + magicVersionAndMethod)
	}
	return uint64(len(data))
}

// decompress grows its result as bytes arrive, so a false size in the header costs nothing.
func decompress(method uint16, stream []byte, size uint64) ([]byte, error) {
	var reader io.Reader
	switch method {
	case methodZlib:
		inflater, err := zlib.NewReader(bytes.NewReader(stream))
		if err != nil {
			return nil, err
		}
		reader = inflater
	case methodZstd:
		decoder, err := zstd.NewReader(bytes.NewReader(stream), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		reader = decoder
	default:
		return nil, fmt.Errorf("compression method %d is unknown", method)
	}
	var raw bytes.Buffer
	_, err := io.CopyN(&raw, reader, int64(size))
	return raw.Bytes(), err
}
