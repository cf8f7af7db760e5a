package check

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClocksAgreeWithPlainVectors(t *testing.T) {
	type entry struct {
		serial uint32
		wave   int
	}
	random := rand.New(rand.NewPCG(1, 1))
	clocks, vectors := []*clock{nil}, []map[entry]uint32{{}}
	var work int64
	for range 600 {
		a, b := len(clocks)-1-random.IntN(min(len(clocks), 9)), random.IntN(len(clocks))
		at, time := entry{random.Uint32N(1 << random.IntN(14)), random.IntN(maxWaves)}, 1+random.Uint32N(50)
		vector := maps.Clone(vectors[a])
		for e, other := range vectors[b] {
			vector[e] = max(vector[e], other)
		}
		vector[at] = max(vector[at], time)
		joined := clocks[a].join(clocks[b], &work).withWave(at.serial, at.wave, time)
		require.Same(t, joined, joined.join(clocks[b], &work), "a clock that learns nothing stays the same")
		clocks, vectors = append(clocks, joined), append(vectors, vector)
	}
	for i, c := range clocks {
		for e := range vectors[len(vectors)-1] {
			if got := c.of(e.serial)[e.wave]; got != vectors[i][e] {
				t.Fatalf("clock %d has %d for %v, want %d", i, got, e, vectors[i][e])
			}
		}
	}
}
