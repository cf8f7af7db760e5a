// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// pending holds the temporary files of the writes under way.
var pending = struct {
	sync.Mutex
	files map[*os.File]bool
}{files: map[*os.File]bool{}}

// Write replaces the file at path with what write produces, unless write or the disk fails.
// A link is followed, and an old file keeps its permissions. Devices and pipes are written in place.
func Write(path string, write func(io.Writer) error) error {
	return describe(path, replace(path, write))
}

// WriteBytes is Write for contents that are already in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Check returns the error that Write would meet on creating path, so that a long job can fail before it starts.
func Check(path string) error {
	if inPlace(path) {
		return nil
	}
	file, err := create(resolve(path))
	if err == nil {
		discard(file)
	}
	return describe(path, err)
}

// Abort removes the temporary files of all writes under way. Call it just before an early exit.
func Abort() {
	pending.Lock()
	defer pending.Unlock()
	for file := range pending.files {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
	clear(pending.files)
}

func replace(path string, write func(io.Writer) error) error {
	if inPlace(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return fill(file, write)
	}
	path = resolve(path)
	file, err := create(path)
	if err != nil {
		return err
	}
	defer discard(file)
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err := fill(file, write); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// inPlace reports whether path is a stream. /dev/stdout is one even when it is redirected to a regular file.
func inPlace(path string) bool {
	if path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// create opens a temporary file beside path. Unlike os.CreateTemp it leaves the permissions to the umask.
func create(path string) (*os.File, error) {
	if path == "" {
		return nil, errors.New("the file name is empty")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, errors.New("it is a folder: give a file name")
	}
	pending.Lock()
	defer pending.Unlock()
	name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".cdnasim-%016x.tmp", rand.Uint64()))
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist", filepath.Dir(path))
	}
	if err != nil {
		return nil, err
	}
	pending.files[file] = true
	return file, nil
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<16)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

func discard(file *os.File) {
	pending.Lock()
	defer pending.Unlock()
	_ = file.Close()
	_ = os.Remove(file.Name())
	delete(pending.files, file)
}

// describe names the user's path in place of the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
