package l1_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/device"
)

func TestSetOfALine(t *testing.T) {
	cdna3, err := device.Load("mi300x")
	require.NoError(t, err)
	cdna4, err := device.Load("mi355x")
	require.NoError(t, err)
	plain, hashed := l1.New(cdna3), l1.New(cdna4)
	// Bit 3 of a line sets bit 4 of the hash, bit 4 sets both 3 and 4, and bit 8 only 3. Line 63 is an exception.
	for line, set := range map[uint64]int{0: 0, 1: 2, 2: 1, 4: 3, 8: 2, 16: 3, 256: 1, 63: 0, 1<<14 + 4: 3} {
		assert.Equal(t, set, hashed.Set(line), "line %d", line)
		assert.EqualValues(t, line%4, plain.Set(line))
	}
	var lines [4]float64
	for line := range uint64(1 << 14) {
		lines[hashed.Set(line)] += 32.0 / (1 << 14)
	}
	assert.InDeltaSlice(t, []float64{9, 9, 7, 7}, lines[:], 0.1)
}
