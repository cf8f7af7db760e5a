package reference

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/launch"
)

func TestPermutationIsAShuffledBijection(t *testing.T) {
	for _, n := range []int64{1, 2, 3, 16, 17, 1000, 4096} {
		neighbours := 0
		for i := range n {
			at := Permutation(n).At(i)
			require.Less(t, at, n)
			require.Equal(t, i, Permutation(n).Position(at))
			if i > 0 && at == Permutation(n).At(i-1)+1 {
				neighbours++
			}
		}
		assert.Less(t, neighbours, 8)
	}
}

func TestWordsCanBeReadAtAnyOffset(t *testing.T) {
	got := make([]byte, 6)
	Words(launch.U32, 3, func(i int64) uint32 { return 0x03020100 + 0x04040404*uint32(i) }).ReadAt(got, 3)
	assert.Equal(t, []byte{3, 4, 5, 6, 7, 8}, got)
}

func TestEachReportsTheFirstFailure(t *testing.T) {
	assert.EqualError(t, Each(1000, func(i int) error {
		if i < 37 {
			return nil
		}
		return fmt.Errorf("%d", i)
	}), "37")
}
