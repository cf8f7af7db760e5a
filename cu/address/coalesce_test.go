package address

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

func TestAPatternTouchesTheLinesOfItsBytesWhereverItMoves(t *testing.T) {
	type cover struct {
		bytes  int
		halves uint8
	}
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		width, stride, jitter, shift := []int{1, 2, 4, 8, 12, 16}[r.IntN(6)], r.Uint64N(20), uint64(1)<<r.IntN(14), r.Uint64N(1000)
		if seed%2 == 0 {
			stride, jitter, shift = uint64(width), 1, shift&^127
		}
		a := memop.Access{Global: r.Uint64() | r.Uint64(), Dropped: r.Uint64() & r.Uint64() & r.Uint64()}
		if seed%4 == 0 {
			a.Global, a.Dropped = 1<<64-1, 0
		}
		seen, want := map[uint64]bool{}, map[uint64]cover{}
		for lane := range a.Addr {
			a.Addr[lane], a.Bytes[lane] = uint64(lane)*stride+r.Uint64N(jitter), uint8(1+r.IntN(width))
			length := []int{width, int(a.Bytes[lane])}[a.Dropped>>lane&1]
			for at := a.Addr[lane] + shift; a.Global>>lane&1 != 0 && at < a.Addr[lane]+shift+uint64(length); at++ {
				if c := want[at/128]; !seen[at] {
					seen[at], want[at/128] = true, cover{c.bytes + 1, c.halves | 1<<(at/64%2)}
				}
			}
		}
		var p Pattern
		p.gather(&a, width, breaksOf(&a, width))
		lines := p.AppendLines(nil, shift)
		require.Len(t, lines, len(want), "seed %d", seed)
		_, count := p.Extent(shift)
		require.Equal(t, len(want), count, "seed %d", seed)
		for _, touched := range lines {
			require.True(t, want[touched.Number()] == cover{touched.Bytes(), touched.Halves()}, "seed %d, line %d", seed, touched.Number())
		}
	}
}
