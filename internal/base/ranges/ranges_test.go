package ranges

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestList(t *testing.T) {
	for text, want := range map[string]string{
		"1, 2,,2":               "1 2",
		"1..3,8":                "1 2 3 8",
		"1024..4000+1024":       "1024 2048 3072",
		"1k..4KiBx2":            "1024 2048 4096",
		"0.1..0.3+0.1":          "0.1 0.2 0.3",
		"chiplet:4..5:8..16*2":  "chiplet:4:8 chiplet:4:16 chiplet:5:8 chiplet:5:16",
		"buf:f32:2..4x2:random": "buf:f32:2:random buf:f32:4:random",
		"file:../a.csv":         "file:../a.csv",
		"{cdiv(n,4)},1":         "{cdiv(n,4)} 1",
	} {
		got, err := List(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
	for text, want := range map[string]string{
		", ,": "empty", "4..1": "ends before", "1..4+0": "step", "0..4x2": "factor", "1..4x1": "factor",
		"1..1T": "more than", "1..999:1..999": "more than", "1..2+0.0000000001": "more than",
	} {
		_, err := List(text)
		assert.ErrorContains(t, err, want, text)
	}
}
