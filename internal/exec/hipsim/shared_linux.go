package hipsim

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mapShared maps zeroed memory, and offers another process a path by which to map the same.
func mapShared(size int, offer func(path string) (taken bool)) ([]byte, error) {
	file, err := unix.MemfdCreate("cdnasim", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(file)
	if err := unix.Ftruncate(file, int64(size)); err != nil {
		return nil, err
	}
	if !offer(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file)) {
		return nil, errors.New("the program could not map host memory at its device address")
	}
	return unix.Mmap(file, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// unmap fails only for what mapShared did not return.
func unmap(data []byte) { _ = unix.Munmap(data) }
