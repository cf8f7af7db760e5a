package tile

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
)

// Helper marks the calling function as a helper, like testing.T.Helper: profiles and findings then
// name the line that called it.
func (k *Kernel) Helper() {
	var pc [1]uintptr
	runtime.Callers(2, pc[:])
	k.helpers[frameAt(pc[0]).Function] = true
}

// fail ends the build with an error at the caller's line.
func fail(format string, args ...any) {
	panic(&ir.Error{Source: caller(nil), Message: fmt.Sprintf(format, args...)})
}

func require(ok bool, format string, args ...any) {
	if !ok {
		fail(format, args...)
	}
}

// caller returns the innermost line that is neither in this package nor in a helper.
func caller(helpers map[string]bool) hsaco.Position {
	var pcs [128]uintptr
	n := runtime.Callers(1, pcs[:])
	here := path.Dir(frameAt(pcs[0]).File)
	for _, pc := range pcs[1:n] {
		frame := frameAt(pc)
		inside := path.Dir(frame.File) == here && !strings.HasSuffix(frame.File, "_test.go")
		if !inside && !helpers[frame.Function] {
			return hsaco.Position{File: frame.File, Line: frame.Line}
		}
	}
	return hsaco.Position{}
}

// frames caches frameAt, because every instruction asks for its source.
var frames sync.Map

func frameAt(pc uintptr) *runtime.Frame {
	cached, _ := frames.Load(pc)
	if frame, ok := cached.(*runtime.Frame); ok {
		return frame
	}
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	frames.Store(pc, &frame)
	return &frame
}
