package sweep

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
		" ,": "empty", "4..1": "ends before", "1..4+0": "step", "0..4x2": "factor", "1..4x1": "factor",
		"1..1T": "more than", "1..999:1..999": "more than", "1..2+0.0000000001": "more than",
	} {
		_, err := List(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestExpressions(t *testing.T) {
	variables := map[string]string{"n": "1k", "type": "f32"}
	for text, want := range map[string]string{"type": "f32", "2*n*n": "2097152", "(n-1)/256": "3", "cdiv(n+1, 256)": "5", "n%1000": "24"} {
		got, err := evaluate(text, variables)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{"m": "--vary m=", "n/0": "zero", "n%0": "zero", "n*": "want", "n<<1": "want", "f(n)": "want", "n*1.5": "whole"} {
		_, err := evaluate(text, variables)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestShardsShareOutEveryPointEvenly(t *testing.T) {
	for count := 1; count <= 12; count++ {
		sizes := make([]int, count)
		for point := range 10 * count {
			owners := 0
			for index := range count {
				if (Shard{index + 1, count}).has(point) {
					owners++
					sizes[index]++
				}
			}
			require.Equal(t, 1, owners)
		}
		for _, size := range sizes {
			assert.Equal(t, 10, size)
		}
	}
	assert.Equal(t, "1-3,7,9-10", Spans([]int{1, 2, 3, 7, 9, 10}))
}
