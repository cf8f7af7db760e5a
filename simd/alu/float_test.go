package alu

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// division is the sequence that LLVM emits for A / B, with the quotient in Q.
const division = `v_div_scale_T D, s[0:1], B, B, A; v_rcp_T R, D; v_div_scale_T N, vcc, A, B, A;
	v_fma_T E, -D, R, 1.0; v_fma_T R, E, R, R; v_mul_T Q, N, R; v_fma_T E, -D, Q, N; v_fma_T Q, E, R, Q;
	v_fma_T E, -D, Q, N; v_div_fmas_T Q, E, R, Q; v_div_fixup_T Q, Q, B, A`

func TestTheDivisionSequenceIsCorrectlyRoundedOverTheWholeRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, ty := range []element{f32, f64} {
		wide, names := ty == f64, []string{"T", ty.String()}
		for i, name := range strings.Split("ABQDRNE", "") {
			names = append(names, name, isa.V(2*i, ty.dwords()).String())
		}
		run, s := program(t, isa.GFX942, strings.NewReplacer(names...).Replace(division)), newState()
		for range 2000 {
			for lane := range wave.Lanes {
				store(&s.VGPR[0], lane, wide, extremeFloat(ty, random))
				store(&s.VGPR[2], lane, wide, extremeFloat(ty, random))
			}
			run(s)
			for lane := range wave.Lanes {
				a, b, got := ty.decode(load(&s.VGPR[0], lane, wide)), ty.decode(load(&s.VGPR[2], lane, wide)), load(&s.VGPR[4], lane, wide)
				if want := ty.encode(a/b, 0); got != want && !(math.IsNaN(a/b) && math.IsNaN(ty.decode(got))) {
					t.Fatalf("%v: %x / %x gives %#x, not %#x", ty, a, b, got, want)
				}
			}
		}
	}
}

// extremeFloat favours the ends of the exponent range and short fractions.
func extremeFloat(t element, random *rand.Rand) uint64 {
	top := 2*t.bias() + 1
	exponent := []int{random.IntN(top + 1), random.IntN(3), top - random.IntN(4), t.bias() + random.IntN(60) - 30}[random.IntN(4)]
	fraction := random.Uint64() >> (64 - t.fraction())
	if n := random.IntN(4 * t.fraction()); n <= t.fraction() {
		fraction = choose(n%2 == 0, fraction>>n, fraction>>n<<n)
	}
	return random.Uint64N(2)<<(t.bits-1) | uint64(exponent)<<t.fraction() | fraction
}

func TestFusedMultiplyAddRoundsOnceInEveryDirection(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	directions := []big.RoundingMode{big.ToNearestEven, big.ToPositiveInf, big.ToNegativeInf, big.ToZero}
	for _, ty := range []element{f16, f32, f64} {
		wide, r := ty == f64, func(n int) isa.Operand { return isa.V(n, ty.dwords()) }
		run, s := program(t, isa.GFX950, fmt.Sprintf("v_fma_%v %v, %v, %v, %v", ty, r(6), r(0), r(2), r(4))), newState()
		for trial := range 400 {
			s.Mode = defaultMode | uint32(trial%4)*5
			for i := range 3 * wave.Lanes {
				x := math.Ldexp(float64(random.Int64()>>random.IntN(63)|1), -random.IntN(8))
				mantissa, _ := math.Frexp(x)
				scale := choose(i < 2*wave.Lanes, random.IntN(4), -random.IntN(3*ty.fraction()))
				store(&s.VGPR[i/wave.Lanes*2], i%wave.Lanes, wide, ty.encode(math.Ldexp(mantissa, scale), 0)|random.Uint64N(2)<<(ty.bits-1))
			}
			run(s)
			for lane := range wave.Lanes {
				at := func(n int) *big.Float { return big.NewFloat(ty.decode(load(&s.VGPR[n], lane, wide))) }
				product := new(big.Float).SetPrec(106).Mul(at(0), at(2))
				want := new(big.Float).SetPrec(uint(ty.fraction()+1)).SetMode(directions[trial%4]).Add(product, at(4))
				if x, _ := want.Float64(); math.Abs(x) >= ty.smallestNormal() && want.Cmp(at(6)) != 0 {
					t.Fatalf("%v %v: %x * %x + %x gives %x", ty, directions[trial%4], at(0), at(2), at(4), at(6))
				}
			}
		}
	}
}

func TestTranscendentalsAreWithinHalfAnUlpAndALittle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, c := range map[string]struct {
		want      func(float64) float64
		low, high float64
	}{
		"exp": {math.Exp2, -125, 127}, "log": {math.Log2, 0, 4}, "sqrt": {math.Sqrt, 0, 1e9},
		"rcp": {func(x float64) float64 { return 1 / x }, -9, 9},
		"rsq": {func(x float64) float64 { return math.Pow(x, -0.5) }, 0, 9},
		"sin": {func(x float64) float64 { return math.Sin(2 * math.Pi * x) }, -3, 3},
		"cos": {func(x float64) float64 { return math.Cos(2 * math.Pi * x) }, -3, 3},
	} {
		run, s := program(t, isa.GFX942, "v_"+name+"_f32 v1, v0"), newState()
		for range 500 {
			for lane := range wave.Lanes {
				s.VGPR[0][lane] = math.Float32bits(float32(c.low + random.Float64()*(c.high-c.low)))
			}
			run(s)
			for lane, x := range s.VGPR[0] {
				want := c.want(float64(float(x)))
				if ulp := math.Ldexp(1, math.Ilogb(want)-23); !(math.Abs(float64(float(s.VGPR[1][lane]))-want) <= 0.501*ulp) {
					t.Fatalf("%s(%v) gives %v, not %v", name, float(x), float(s.VGPR[1][lane]), want)
				}
			}
		}
	}
}

func TestSegmentsOfTwoOverPiAddUp(t *testing.T) {
	sum := twoOverPiSegment(1, 0, 0, context{}) + twoOverPiSegment(1, 1, 0, context{})
	require.Equal(t, 2/math.Pi, sum)
}
