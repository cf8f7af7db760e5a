package launch

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

// The names in a launch file's "memory" that stand for no file.
const (
	CodePlace   = "code"
	PacketPlace = "packet"
)

// Layout puts a launch's memory at fixed addresses of the simulated GPU, as a running program had it.
// That keeps pointers within the data valid, and each line in its cache set and channel.
type Layout struct {
	// Code is the address of the code object, and Packet that of the dispatch packet. Either may be 0, for anywhere.
	Code, Packet uint64
	Pieces       []Piece
}

// Piece is a buffer at an address. One that lies within the code object replaces the first values of its variables.
type Piece struct {
	Address uint64
	Buffer  *Buffer
}

// SetLayout reads entries of the form ADDRESS=FILE, ADDRESS=code and ADDRESS=packet. Relative file names start from dir.
// Each argument that was read from a listed file becomes that piece.
func (l *Launch) SetLayout(entries []string, dir string) error {
	for _, entry := range entries {
		place, name, _ := strings.Cut(entry, "=")
		address, err := U64.parse(place)
		switch name = strings.TrimSpace(name); {
		case err != nil || name == "":
			return fmt.Errorf("memory %.200q: write ADDRESS=FILE, ADDRESS=%s or ADDRESS=%s", entry, CodePlace, PacketPlace)
		case name == CodePlace:
			l.Layout.Code = address
		case name == PacketPlace:
			l.Layout.Packet = address
		default:
			buffer, err := l.shareFile(textfile.Resolve(dir, name))
			if err != nil {
				return fmt.Errorf("memory %.200q: %w", entry, err)
			}
			l.Layout.Pieces = append(l.Layout.Pieces, Piece{address, buffer})
		}
	}
	return nil
}

// shareFile returns a file's buffer, and gives the same one to all the arguments that were read from it.
func (l *Launch) shareFile(path string) (buffer *Buffer, err error) {
	for i, arg := range l.Args {
		if arg.Buffer != nil && arg.Buffer.Path == path {
			if buffer == nil {
				buffer = arg.Buffer
			}
			l.Args[i].Buffer = buffer
		}
	}
	if buffer == nil {
		return ReadBuffer(path)
	}
	return buffer, nil
}

// NeedsLayout reports whether the launch works only at its layout's addresses, and so not on a real GPU:
// it has memory that no argument passes, or passes an address as a plain value.
func (l *Launch) NeedsLayout() bool {
	values, _ := l.Kernarg(make([]uint64, len(l.Args))) // Arguments that are not valid hold no address.
	return slices.ContainsFunc(l.Layout.Pieces, func(p Piece) bool {
		for rest := values; len(rest) >= pointerBytes; rest = rest[pointerBytes:] {
			if binary.LittleEndian.Uint64(rest)-p.Address <= uint64(p.Buffer.Bytes()) {
				return true
			}
		}
		return !slices.ContainsFunc(l.Args, func(a Arg) bool { return a.Buffer == p.Buffer })
	})
}
