package sweep

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
				if (Shard{index + 1, count}).Has(point) {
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
}
