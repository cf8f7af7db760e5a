//go:build !linux

package hipsim

func mapShared(int, func(string) bool) ([]byte, error) { return nil, ErrPlatform }

func unmap([]byte) {}
