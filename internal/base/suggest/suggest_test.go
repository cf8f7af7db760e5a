package suggest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	candidates := []string{"gemm", "attention", "layernorm", "mi300x", "mi355x", "m"}
	for name, want := range map[string]string{
		"gmem": "gemm", "GEMM": "gemm", "atention": "attention", "layer": "layernorm",
		"mi355": "mi355x", "convolution": "", "": "", "x": "",
	} {
		assert.Equal(t, want, Nearest(name, candidates), name)
	}
}

func TestUnknown(t *testing.T) {
	assert.EqualError(t, Unknown("GPU", "mi300", []string{"mi300x", "mi355x"}),
		`unknown GPU "mi300": did you mean "mi300x"? (choose from mi300x, mi355x)`)
	assert.EqualError(t, Unknown("key", "zzz", nil), `unknown key "zzz"`)
}
