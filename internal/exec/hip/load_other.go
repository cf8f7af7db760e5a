//go:build !linux || !amd64

package hip

import (
	"fmt"
	"os"
	"runtime"
)

func load([]string) (*Runtime, error) {
	return nil, fmt.Errorf("%w: ROCm needs Linux on x86-64, and this is %s/%s", ErrUnavailable, runtime.GOOS, runtime.GOARCH)
}

// Exit ends the process.
func Exit(code int) { os.Exit(code) }
