//go:build !linux

package hostcpu

// UseLargePages does nothing on this system.
func UseLargePages[T any]([]T) {}
