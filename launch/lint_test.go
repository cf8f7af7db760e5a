package launch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func TestArgWarnings(t *testing.T) {
	const source = `template <int N, int M> struct View { float* data; int unused, stride; };
__attribute__((global)) void fill(View<1, 2> view, float value) { view.data[view.stride] = value; }`
	object, err := hsaco.Parse(testtool.CompileHIP(t, isa.GFX942, source))
	require.NoError(t, err)
	for args, want := range map[string]string{
		"0=buf:f32:8 12=i32:1 f32:1": "",
		"0=buf:f32:8 16=f32:1":       "bytes 12-15, which were never set",
		"12=i32:1":                   "bytes 0-7, 16-19, which",
		"0=buf:f32:8 12=i32:1 i32:1": "argument 2 is i32:1, but the kernel declares it as f32",
	} {
		l := &Launch{Code: object, Kernel: object.Kernels[0]}
		l.Args, err = ParseArgs(strings.Fields(args), "", isa.GFX942)
		require.NoError(t, err)
		if got := l.ArgWarnings(); want == "" {
			assert.Empty(t, got)
		} else if assert.Len(t, got, 1, args) {
			assert.Contains(t, got[0], want)
		}
	}
}
