package minifloat

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

var limits = map[*Format][2]float32{
	F16: {0x1p-24, 65504}, BF16: {0x1p-133, 0x1.fep127},
	FP8: {0x1p-9, 448}, BF8: {0x1p-16, 57344}, FP8FNUZ: {0x1p-10, 240}, BF8FNUZ: {0x1p-17, 57344},
	FP6: {0.125, 7.5}, BF6: {0.0625, 28}, FP4: {0.5, 6},
}

func TestLimitsMatchTheSpecifications(t *testing.T) {
	for f, want := range limits {
		require.Equal(t, want, [2]float32{f.Decode(1), f.Max()}, f.name)
	}
}

func TestRoundingBetweenEveryPairOfNeighbours(t *testing.T) {
	for f := range limits {
		for code := range f.largest {
			lo, hi := float64(f.Decode(code)), float64(f.Decode(code+1))
			mid := (lo + hi) / 2
			got := [...]uint32{
				f.Round(lo, Up, false), f.Round(mid, NearestEven, false),
				f.Round(math.Nextafter(mid, lo), NearestEven, false), f.Round(math.Nextafter(mid, hi), NearestEven, false),
				f.Round(math.Nextafter(lo, hi), Up, false), f.Round(math.Nextafter(hi, lo), TowardZero, false),
				f.Round(-mid, Down, false) ^ f.sign(), f.Stochastic(mid, 1<<31-1, false), f.Stochastic(mid, 1<<31, false),
			}
			want := [...]uint32{code, code + code&1, code, code + 1, code + 1, code, code + 1, code, code + 1}
			if got != want {
				t.Fatalf("%v code %#x: got %x, want %x", f, code, got, want)
			}
		}
	}
}

func TestOverflowAndSpecialValues(t *testing.T) {
	for f, want := range map[*Format][4]uint32{
		F16: {0xfc00, 0xfbff, 0x7c00, 0x8000}, FP8: {0xff, 0xfe, 0x7f, 0x80}, BF8: {0xfc, 0xfb, 0x7c, 0x80},
		FP8FNUZ: {0x80, 0xff, 0x80, 0}, FP4: {0xf, 0xf, 7, 8},
	} {
		require.Equal(t, want, [4]uint32{f.Encode(-1e9), f.Round(-1e9, NearestEven, true), f.Round(math.Inf(1), NearestEven, true), f.Encode(-1e-30)}, f.name)
	}
	require.Equal(t, float32(0.25), FromE8M0(125))
}

func TestShortcutsAgreeWithTheGeneralCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1 << 18 {
		x := math.Float32frombits(random.Uint32() &^ (1<<random.IntN(16) - 1))
		if uint32(ToF16(x)) != F16.Encode(x) || uint32(ToBF16(x)) != BF16.Encode(x) {
			t.Fatalf("%#x rounds in two ways", math.Float32bits(x))
		}
	}
	for code := range uint32(0x7c01) {
		if F16.decode(code) != FromF16(uint16(code)) {
			t.Fatalf("%#x decodes in two ways", code)
		}
	}
}
