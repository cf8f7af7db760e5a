package launch

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa"
)

// ParseArgs reads arguments as --arg takes them, such as "i32:5", "buf:f32:1024:random" or "16=buf:@x.npy".
// Relative file names start from dir, and arch chooses the encoding of fp8 and bf8.
// A random buffer with no seed of its own is seeded with its place in the list, so that no two are alike.
func ParseArgs(texts []string, dir string, arch isa.Arch) ([]Arg, error) {
	args := make([]Arg, len(texts))
	for i, text := range texts {
		var err error
		if args[i], err = (argParser{dir: dir, arch: arch, seed: uint64(i), read: ReadBuffer}).parse(text); err != nil {
			return nil, fmt.Errorf("argument %.200q: %w", text, err)
		}
	}
	return args, nil
}

// ArgFile returns the path of the file that ParseArgs would read for an argument, or "" if there is none.
func ArgFile(text, dir string) (file string) {
	note := func(path string) (*Buffer, error) { file = path; return nil, nil }
	_, _ = argParser{dir: dir, read: note}.parse(text) // An argument that is not valid reads no file.
	return file
}

// argParser holds what the meaning of one argument's text depends on.
type argParser struct {
	dir  string
	arch isa.Arch
	// seed is for a random fill that gives none.
	seed uint64
	read func(path string) (*Buffer, error)
}

func (p argParser) parse(text string) (Arg, error) {
	text = strings.TrimSpace(text)
	place, value, found := strings.Cut(text, "=")
	if !found || strings.Contains(place, ":") {
		return p.value(text)
	}
	offset, err := U16.parse(place)
	if err != nil {
		return Arg{}, fmt.Errorf("%q is not a byte offset: write one as in 48=i32:5", place)
	}
	arg, err := p.value(strings.TrimSpace(value))
	arg.AtOffset, arg.Offset = true, int(offset)
	return arg, err
}

func (p argParser) value(text string) (Arg, error) {
	kind, rest, found := strings.Cut(text, ":")
	switch kind = strings.ToLower(strings.TrimSpace(kind)); {
	case kind == "null" && !found:
		return Null(""), nil
	case !found:
		return Arg{}, errors.New("say what it is, as in i32:5, f32:0.5, buf:f32:1024, buf:@x.npy, bytes:0a00ff00 or null")
	case kind == "buf":
		buffer, err := p.buffer(strings.TrimSpace(rest))
		return Arg{Buffer: buffer}, err
	case kind == "bytes":
		value, err := hex.DecodeString(strings.TrimPrefix(strings.NewReplacer(" ", "", "_", "").Replace(rest), "0x"))
		if err != nil || len(value) == 0 {
			return Arg{}, errors.New("bytes takes two hex digits for each byte, as in bytes:0a00ff00")
		}
		return Arg{Value: value}, nil
	}
	t, err := parseType(kind)
	if err != nil {
		return Arg{}, fmt.Errorf("%w; other arguments start with buf: or bytes:", err) //nolint:staticcheck // The colon is syntax.
	}
	t = t.On(p.arch)
	bits, err := t.parse(rest)
	return Arg{Type: t, Value: t.bytes(bits)}, err
}

func (p argParser) buffer(text string) (*Buffer, error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		return p.read(textfile.Resolve(p.dir, path))
	}
	fields := strings.SplitN(text, ":", 3)
	if len(fields) < 2 {
		return nil, errors.New("write a buffer as buf:TYPE:COUNT, buf:TYPE:COUNT:FILL or buf:@FILE")
	}
	t, err := parseType(fields[0])
	if err != nil {
		return nil, err
	}
	count, ok := plain.ParseSize(fields[1], -1<<62, 1<<62) // validate words the real limits.
	// A unit of bytes, as in 4KB, would be mistaken for the size of the buffer.
	if text := strings.ToLower(strings.TrimSpace(fields[1])); !ok || strings.HasSuffix(text, "b") && !strings.HasPrefix(text, "0x") {
		return nil, fmt.Errorf("the element count %.40q is not a whole number such as 4096 or 4k", fields[1])
	}
	buffer := &Buffer{Type: t.On(p.arch), Count: count}
	if len(fields) == 3 {
		if err := buffer.parseFill(strings.ToLower(strings.TrimSpace(fields[2])), p.seed); err != nil {
			return nil, err
		}
	}
	return buffer, buffer.validate()
}

func (b *Buffer) parseFill(text string, seed uint64) (err error) {
	name, given, seeded := strings.Cut(text, ":")
	switch {
	case text == "zeros":
	case text == "undefined":
		b.Undefined = true
	case text == "iota":
		b.Fill = Iota
	case name == "random":
		b.Fill, b.Seed = Random, seed
		if seeded {
			b.Seed, err = U64.parse(given)
		}
	case name == "list":
		return b.parseList(given)
	case name == "below":
		return b.parseBelow(given, seed)
	default:
		bits, err := b.Type.parse(text)
		if err != nil {
			return fmt.Errorf("%w: the fill is random, iota, below:M, list:A,B,..., undefined or one value", err)
		}
		b.Fill = Constant
		b.Constant, _ = strconv.ParseFloat(b.Type.format(bits), 64)
		if !b.Type.IsFloat() && !bytes.Equal(b.Type.bytes(b.Type.bits(b.Constant)), b.Type.bytes(bits)) {
			b.fillWide(bits)
		}
	}
	return err
}

// parseBelow reads the "M" or "M:SEED" that follows "below:".
func (b *Buffer) parseBelow(text string, seed uint64) (err error) {
	bound, given, seeded := strings.Cut(text, ":")
	b.Fill, b.Seed = Random, seed
	if b.Below, err = U64.parse(bound); err != nil || b.Below == 0 {
		return errors.New("below takes a whole number from 1: below:500 gives random integers from 0 to 499")
	}
	if seeded {
		b.Seed, err = U64.parse(given)
	}
	return err
}

// fillWide repeats a 64-bit integer that a float64 cannot hold.
func (b *Buffer) fillWide(bits uint64) {
	b.Fill = Generated
	b.Generate = func(dst []byte, offset int64) {
		for i := range dst {
			dst[i] = byte(bits >> ((offset + int64(i)) % 8 * 8))
		}
	}
}

// String returns the argument as --arg takes it. Generated contents that came from no file are spelled as random ones.
func (a Arg) String() string {
	place := ""
	if a.AtOffset {
		place = fmt.Sprint(a.Offset, "=")
	}
	var word [8]byte
	copy(word[:], a.Value)
	switch bits := binary.LittleEndian.Uint64(word[:]); {
	case a.Buffer != nil:
		return place + a.Buffer.spelling()
	case a.Type.Size() > 0 && a.Type.Size() == len(a.Value):
		return place + a.Type.String() + ":" + a.Type.format(bits)
	case len(a.Value) == pointerBytes && bits == 0:
		return place + "null"
	}
	return place + "bytes:" + hex.EncodeToString(a.Value)
}

func (b *Buffer) spelling() string {
	text := fmt.Sprintf("buf:%s:%d", b.Type, b.Count)
	switch {
	case b.Path != "":
		return "buf:@" + filepath.ToSlash(b.Path)
	case b.Undefined:
		return text + ":undefined"
	case b.Fill == Zeros:
		return text
	case b.Fill == Iota:
		return text + ":iota"
	case b.Fill == Constant:
		return text + ":" + b.Type.format(b.Type.bits(b.Constant))
	case b.Fill == Random && b.Below > 0:
		return fmt.Sprint(text, ":below:", b.Below, ":", b.Seed)
	case b.Fill == Random:
		return fmt.Sprint(text, ":random:", b.Seed)
	}
	return text + ":random"
}

// ParseDim reads a grid or a block written as X, X,Y or X,Y,Z. An x may stand for a comma.
func ParseDim(text string) ([3]int, error) {
	dim := [3]int{1, 1, 1}
	fields := strings.Split(strings.NewReplacer("x", ",", "X", ",").Replace(strings.Trim(text, " ()[]")), ",")
	for i, field := range fields {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 || i >= len(dim) {
			return dim, fmt.Errorf("%.40q is not X, X,Y or X,Y,Z with each a whole number from 1", text)
		}
		dim[i] = n
	}
	return dim, nil
}

// FormatDim is the inverse of ParseDim. It leaves out trailing ones.
func FormatDim(dim [3]int) string {
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%d,%d,%d", dim[0], dim[1], dim[2]), ",1"), ",1")
}
