package alu

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const defaultMode = usualMode | modeClampNaN

var (
	sharedTemp = new(wave.Temp)
	edges      = []uint32{
		0, 1, 2, 4, 5, 31, 32, 33, 63, 64, 0x7fffffff, 0x80000000, 0x80000001, 0xffffffff, 0x00800000, 0x007fffff,
		0x3f800000, 0xbf800000, 0x3f000000, 0x3fc00000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00000, 0x7fc12345, 0xffa00001,
		0x4f000000, 0xcf000000, 0x4f800000, 0x477ff000, 0x33000000, 0xc2fc0000, 0x7ff00000, 0xfff80000,
		0x7c00, 0xfc00, 0x7e01, 0x7d00, 0x8000, 0x3c00, 0x0c0d0809, 0x0a0b0407,
	}
)

// awkward returns an edge case, a float of moderate size, a small integer or any bits.
func awkward(random *rand.Rand) uint32 {
	switch random.IntN(5) {
	case 0, 1:
		return edges[random.IntN(len(edges))]
	case 2:
		return math.Float32bits(float32(random.Int32()>>random.IntN(31)) * 0x1p-12 * float32(1-2*random.IntN(2)))
	case 3:
		return uint32(random.IntN(400) - 200)
	}
	return random.Uint32()
}

func scramble(registers []vec, random *rand.Rand) []vec {
	for n := range registers {
		for lane := range wave.Lanes {
			registers[n][lane] = awkward(random)
		}
	}
	return registers
}

func testLayout(arch isa.Arch) wave.Layout {
	return wave.Layout{Arch: arch, AccumOffset: 64, Registers: 80}
}

func newState() *wave.State {
	s := &wave.State{Mode: defaultMode, VGPR: make([]vec, 80), Temp: sharedTemp}
	s.SetPair(isa.EXEC, allLanes)
	return s
}

func clone(s *wave.State) *wave.State {
	c := *s
	c.VGPR = slices.Clone(s.VGPR)
	return &c
}

// program compiles instructions that semicolons separate.
func program(t testing.TB, arch isa.Arch, text string) wave.Func {
	t.Helper()
	var steps []wave.Func
	for line := range strings.SplitSeq(text, ";") {
		inst, err := isa.Parse(arch, strings.TrimSpace(line))
		require.NoError(t, err, line)
		run, err := Compile(&inst, testLayout(arch))
		require.NoError(t, err, line)
		steps = append(steps, run)
	}
	if len(steps) == 1 {
		return steps[0]
	}
	return func(s *wave.State) {
		for _, step := range steps {
			step(s)
		}
	}
}
