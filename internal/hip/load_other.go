//go:build !linux || !(amd64 || arm64)

package hip

import (
	"fmt"
	"os"
	"runtime"
)

func load([]string) (*Runtime, error) {
	return nil, fmt.Errorf("%w: ROCm needs 64-bit Linux, and this is %s/%s", ErrUnavailable, runtime.GOOS, runtime.GOARCH)
}

// Exit ends the process.
func Exit(code int) { os.Exit(code) }
