package conformance

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/randomprogram"
)

// programsInAFile spreads the cost of starting the compiler. It is small because the simulator decodes
// the whole code object for each kernel that makes calls.
const programsInAFile = 3

func chosenSeeds(t *testing.T) (seeds []int) {
	t.Helper()
	setting := cmp.Or(os.Getenv("CDNASIM_PROGRAMS"), "3")
	if !strings.Contains(setting, "+") {
		setting = "0+" + setting
	}
	firstText, countText, _ := strings.Cut(setting, "+")
	first, errFirst := strconv.Atoi(firstText)
	count, errCount := strconv.Atoi(countText)
	require.NoError(t, cmp.Or(errFirst, errCount), "CDNASIM_PROGRAMS must be COUNT or FIRST+COUNT")
	for i := range count {
		seeds = append(seeds, first+i)
	}
	return seeds
}

func TestGeneratedProgramsAgreeWithTheHost(t *testing.T) {
	for seeds := range slices.Chunk(chosenSeeds(t), programsInAFile) {
		t.Run(fmt.Sprint("from", seeds[0]), func(t *testing.T) {
			source := randomprogram.Source(seeds)
			var inputs []byte
			for _, seed := range seeds {
				inputs = append(inputs, randomprogram.Input(seed)...)
			}
			outputs := decode[uint32](t, runOnHost(t, source, inputs, randomprogram.Flags...))
			forEachTarget(t, source, randomprogram.Flags, func(t *testing.T, m module) {
				for i, seed := range seeds {
					t.Run(randomprogram.Name(seed), func(t *testing.T) { checkProgram(t, m, seed, outputs[i*randomprogram.OutputWords:]) })
				}
			})
		})
	}
}

func checkProgram(t *testing.T, m module, seed int, want []uint32) {
	t.Helper()
	got := decode[uint32](t, m.run(t, randomprogram.Name(seed), along(randomprogram.Groups), along(randomprogram.Threads), 1,
		buffer(randomprogram.Input(seed)), buffer(make([]uint32, randomprogram.OutputWords))))
	require.Len(t, got, randomprogram.OutputWords)
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("word %d of thread %d is %#x, and %#x on the host", i%16, i/16, got[i], want[i])
		}
	}
}
