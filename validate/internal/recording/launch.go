package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
)

// MaxDataBytes limits the code and buffer contents of a recording, since the file is written again after each row.
// It applies to each item before compression, and to all of them together after it.
const MaxDataBytes = 256 << 20

// errNotStored means that a recording lacks the code or the arguments of a row.
var errNotStored = errors.New("the recording does not hold its launch")

// Launch is what a row measured. Its code is in File.Data, under CodeSHA256.
type Launch struct {
	bench.Identity
	// Args are spelled as --arg takes them, and never name a file.
	Args []string `json:"args,omitempty"`
	// Contents gives, by argument, the key in File.Data of a buffer's first contents.
	// The key is empty if they were too large to store.
	Contents map[int]string `json:"contents,omitempty"`
}

// Same reports whether two launches are the same work. Buffer contents count only where both sides know them.
func (l Launch) Same(other Launch) bool {
	return l.Identity == other.Identity &&
		(l.Args == nil || other.Args == nil || slices.Equal(l.Args, other.Args) && maps.Equal(l.Contents, other.Contents))
}

// Store adds a launch's code and buffer contents to the file, as far as they fit, and returns what a row keeps of it.
func (f *File) Store(l *launch.Launch) Launch {
	stored := Launch{Identity: bench.Identify(l), Contents: map[int]string{}}
	f.put(l.Code.ELF)
	for i, arg := range l.Args {
		if b := arg.Buffer; b != nil && b.Fill == launch.Generated {
			arg.Buffer = &launch.Buffer{Type: b.Type, Count: b.Count, Fill: launch.Random, Seed: uint64(i)}
			if contentsMatter(l, b) {
				arg.Buffer.Fill, stored.Contents[i] = launch.Zeros, f.putContents(b)
			}
		}
		stored.Args = append(stored.Args, arg.String())
	}
	return stored
}

// contentsMatter reports whether random values could not stand for a buffer's. A kernel from a file may depend on any
// value. The project's own kernels, which have a reference, take their addresses and branches from tables of integers only.
func contentsMatter(l *launch.Launch, b *launch.Buffer) bool {
	return l.Verify == nil || slices.Contains([]launch.Type{launch.I32, launch.U32, launch.I64, launch.U64}, b.Type)
}

func (f *File) putContents(b *launch.Buffer) (key string) {
	if b.Bytes() > MaxDataBytes {
		return ""
	}
	data := make([]byte, b.Bytes())
	b.ReadAt(data, 0)
	return f.put(data)
}

// put stores data if there is room, and returns its key either way.
func (f *File) put(data []byte) (key string) {
	if key = bench.Hash(data); f.Data[key] != nil || len(data) > MaxDataBytes {
		return key
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // Writing to memory cannot fail.
	_ = w.Close()
	total := packed.Len()
	for _, other := range f.Data {
		total += len(other)
	}
	if total <= MaxDataBytes {
		f.Data[key] = packed.Bytes()
	}
	return key
}

func (f *File) get(key string) ([]byte, error) {
	if f.Data[key] == nil {
		return nil, errNotStored
	}
	r, err := gzip.NewReader(bytes.NewReader(f.Data[key]))
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, MaxDataBytes))
	}
	if err != nil || bench.Hash(data) != key {
		return nil, fmt.Errorf("the recording's data %.12s is damaged", key)
	}
	return data, nil
}

// keys lists the entries of File.Data that a launch needs.
func (l Launch) keys() []string {
	return append(slices.Collect(maps.Values(l.Contents)), l.CodeSHA256)
}

// Holds reports whether the file has the code and all the buffer contents of a launch.
func (f *File) Holds(l Launch) bool {
	return !slices.ContainsFunc(l.keys(), func(key string) bool { return f.Data[key] == nil })
}

// Code returns the code object that a row ran, and its kernel.
func (f *File) Code(row *Row) (*hsaco.Object, *hsaco.Kernel, error) {
	elf, err := f.get(row.Launch.CodeSHA256)
	if err != nil {
		return nil, nil, err
	}
	object, err := hsaco.Parse(elf)
	if err != nil {
		return nil, nil, err
	}
	kernel, err := object.Kernel(row.Launch.Kernel)
	return object, kernel, err
}

// Load builds a row's launch from the recording alone.
func (f *File) Load(row *Row) (l *launch.Launch, err error) {
	stored := row.Launch
	l = &launch.Launch{Name: row.Name, Grid: stored.Grid, Block: stored.Block, LDS: stored.LDS}
	if l.Code, l.Kernel, err = f.Code(row); err != nil {
		return nil, err
	}
	// Recordings are passed around, so one must not make its reader open other files.
	if slices.ContainsFunc(stored.Args, func(arg string) bool { return launch.ArgFile(arg, "") != "" }) {
		return nil, errors.New("one of its stored arguments names a file")
	}
	if l.Args, err = launch.ParseArgs(stored.Args, "", l.Code.Arch); err != nil {
		return nil, err
	}
	for _, i := range slices.Sorted(maps.Keys(stored.Contents)) {
		if i < 0 || i >= len(l.Args) || l.Args[i].Buffer == nil {
			return nil, fmt.Errorf("it has contents for argument %d, which is not a buffer", i)
		}
		data, err := f.get(stored.Contents[i])
		if err != nil {
			return nil, err
		}
		l.Args[i].Buffer = launch.FromBytes(l.Args[i].Buffer.Type, data)
	}
	switch {
	case bench.Identify(l) == stored.Identity:
		return l, l.Validate()
	case stored.Args == nil:
		return nil, errNotStored
	}
	return nil, errors.New("its stored arguments are not those that were measured")
}
