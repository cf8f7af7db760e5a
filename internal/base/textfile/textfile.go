// Package textfile reads text and tables however an editor or a spreadsheet saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Decode returns data as UTF-8 with "\n" line ends and no byte order mark.
// It takes UTF-8, UTF-16 in either byte order, and failing those Windows-1252.
func Decode(data []byte) []byte {
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.ReplaceAll(data, []byte("\ufeff"), nil) // Joined files have marks in the middle.
	if !utf8.Valid(data) {
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data) // Every byte decodes.
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	return bytes.TrimSuffix(data, []byte("\x1a"))
}

// utf16Order recognises UTF-16 by its mark, or by two leading ASCII characters.
func utf16Order(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		ascii := func(at int) bool { return order.Uint16(data[at:])-1 < 0x7f }
		if len(data) >= 2 && order.Uint16(data) == 0xfeff || len(data) >= 4 && ascii(0) && ascii(2) {
			return order
		}
	}
	return nil
}

// Read returns the decoded text of a file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, fmt.Errorf("%s is a workbook or a zip archive: save it as plain text or CSV", path)
	}
	text := Decode(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not a text file", path)
	}
	return text, nil
}

// maxStreamBytes limits pipes and devices, whose size shows only once they have been read into memory.
const maxStreamBytes = 256 << 20

// ReadRaw returns the bytes of a file of any kind, and refuses one of more than limit bytes.
func ReadRaw(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, cannotRead(path, err)
	}
	if info.IsDir() {
		return nil, fmt.Errorf("cannot read %s: it is a folder", path)
	}
	if !info.Mode().IsRegular() {
		limit = min(limit, maxStreamBytes)
	}
	if info.Size() <= limit {
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		if _, err := buffer.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
			return nil, cannotRead(path, err)
		}
		if int64(buffer.Len()) <= limit {
			return buffer.Bytes(), nil
		}
	}
	if limit%(1<<20) == 0 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, limit)
}

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
