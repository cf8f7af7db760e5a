package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnfinishedWriteLeavesTheOldFile(t *testing.T) {
	for name, stop := range map[string]func() error{
		"error":     func() error { return errors.New("disk full") },
		"interrupt": func() error { Abort(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "out")
			require.NoError(t, WriteBytes(path, []byte("old")))
			err := Write(path, func(w io.Writer) error {
				_, _ = w.Write(make([]byte, 1<<20))
				return stop()
			})
			require.ErrorContains(t, err, "cannot write "+path)
			data, _ := os.ReadFile(path)
			assert.Equal(t, "old", string(data))
			entries, _ := os.ReadDir(dir)
			assert.Len(t, entries, 1)
		})
	}
}

func TestLinkIsFollowed(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	require.NoError(t, WriteBytes(target, []byte("old")))
	if os.Symlink(target, link) != nil {
		t.Skip("no symbolic links here")
	}
	require.NoError(t, WriteBytes(link, []byte("new")))
	data, _ := os.ReadFile(target)
	assert.Equal(t, "new", string(data))
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, Check(filepath.Join(dir, "new")))
	entries, _ := os.ReadDir(dir)
	assert.Empty(t, entries)
	require.ErrorContains(t, Check(dir), "it is a folder")
	require.ErrorContains(t, Check(filepath.Join(dir, "no", "file")), "does not exist")
}
