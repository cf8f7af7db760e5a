package launch

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// maxListed is the longest table that a command spells out. Windows takes 32,767 characters in a command line.
const maxListed = 2048

// isTable reports whether a buffer holds values that a program made, on which the timing of a launch may depend.
func (b *Buffer) isTable() bool {
	return b != nil && b.Fill == Generated && b.Path == "" && (b.Table || b.IsIndices())
}

func (b *Buffer) contents() []byte {
	data := make([]byte, b.Bytes())
	b.ReadAt(data, 0)
	return data
}

// tablePath names the file for an argument's table, beside the file of the code.
func tablePath(target string, arg int) string {
	return fmt.Sprintf("%s.arg%d.npy", strings.TrimSuffix(target, filepath.Ext(target)), arg)
}

// SaveTables writes the launch's tables as NumPy files beside target, the file that holds its code.
// It returns a launch that names those files, and their paths.
func (l *Launch) SaveTables(target string) (*Launch, []string, error) {
	saved := *l
	saved.Args = slices.Clone(l.Args)
	var paths []string
	for i, arg := range l.Args {
		if !arg.Buffer.isTable() {
			continue
		}
		buffer := *arg.Buffer
		buffer.Path = tablePath(target, i)
		if err := buffer.Save(buffer.Path, buffer.contents()); err != nil {
			return nil, nil, err
		}
		saved.Args[i].Buffer, paths = &buffer, append(paths, buffer.Path)
	}
	return &saved, paths, nil
}

// commandArg is Arg.String, but it keeps a table: spelled out or, if it is long, as the file that SaveTables writes.
func (l *Launch) commandArg(i int, target string) string {
	arg := l.Args[i]
	if !arg.Buffer.isTable() {
		return arg.String()
	}
	b := arg.Buffer
	if b.Count > maxListed || b.Count == 0 {
		arg.Buffer = &Buffer{Path: tablePath(target, i)}
		return arg.String()
	}
	var values []string
	for element := range slices.Chunk(b.contents(), b.Type.Size()) {
		var word [8]byte
		copy(word[:], element)
		values = append(values, b.Type.format(binary.LittleEndian.Uint64(word[:])))
	}
	arg.Buffer = &Buffer{Type: b.Type, Count: b.Count}
	return arg.String() + ":list:" + strings.Join(values, ",")
}

// parseList reads the elements that follow "list:".
func (b *Buffer) parseList(text string) error {
	var data []byte
	for field := range strings.SplitSeq(text, ",") {
		bits, err := b.Type.parse(field)
		if err != nil {
			return err
		}
		data = append(data, b.Type.bytes(bits)...)
	}
	listed := FromBytes(b.Type, data)
	if listed.Count != b.Count {
		return fmt.Errorf("the list has %d elements, and the buffer %d", listed.Count, b.Count)
	}
	*b = *listed
	return nil
}
