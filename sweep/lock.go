package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

// lockJournal keeps other sweeps from writing a journal until unlock is called or the process ends.
// The lock is on a file beside the journal, because the journal itself is replaced whenever it is rewritten.
func lockJournal(path string) (unlock func(), err error) {
	resolved := path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		resolved = target
	}
	name := filepath.Join(filepath.Dir(resolved), "."+filepath.Base(resolved)+".lock")
	lock := flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666)) // NFS locks only a writable file.
	for {
		switch locked, err := lock.TryLock(); {
		case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
			// Some clusters mount their file systems without locks, and sweeps must still run there.
			return func() { _ = os.Remove(lock.Path()) }, nil
		case err != nil:
			return nil, fmt.Errorf("cannot write %s: %w", path, err)
		case !locked:
			return nil, fmt.Errorf("another sweep is writing %s: wait for it to end, give -o another name, or give each its own --shard", path)
		case stillNamed(lock):
			return func() { release(lock) }, nil
		}
		_ = lock.Unlock()
	}
}

// stillNamed is false if the last holder removed the file between this process opening and locking it.
func stillNamed(lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, err := os.Stat(lock.Path())
	return heldErr != nil || err == nil && os.SameFile(held, named)
}

// release also removes the lock's file. On Unix that is safe only while the lock is held.
// Windows removes a file only when nobody has it open, which is as safe.
func release(lock *flock.Flock) {
	if runtime.GOOS == "windows" {
		defer os.Remove(lock.Path())
	} else {
		_ = os.Remove(lock.Path())
	}
	_ = lock.Unlock()
}
