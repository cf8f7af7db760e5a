// Package textfile reads the text, CSV and JSON files that users give, and words its errors for them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8 with "\n" line ends. Data is UTF-8, unless a byte order mark says that it is UTF-16.
func Decode(data []byte) []byte {
	// The decoders do not fail: they put U+FFFD for bytes that are not valid.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

// Read returns the decoded text of a file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	text := Decode(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not a text file in UTF-8: save it as plain text or CSV in that encoding", path)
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
