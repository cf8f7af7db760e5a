package minifloat

import "math"

// Rounding is a rounding direction, numbered as in the MODE register.
type Rounding uint8

// The rounding directions.
const (
	NearestEven Rounding = iota
	Up
	Down
	TowardZero
)

// Encode returns the nearest code, ties to even. What is too large becomes infinity, or NaN in a
// format without infinities, or the largest value in a format with neither.
func (f *Format) Encode(x float32) uint32 { return f.Round(widen(x), NearestEven, false) }

// widen keeps the sign and payload of a NaN, which a conversion need not do on every host.
func widen(x float32) float64 {
	if b := uint64(math.Float32bits(x)); b&0x7fffffff > 0x7f800000 {
		return math.Float64frombits(b>>31<<63 | 0x7ff<<52 | b&0x7fffff<<29)
	}
	return float64(x)
}

// Round returns the code for x, rounded once in the given direction.
func (f *Format) Round(x float64, mode Rounding, saturate bool) uint32 {
	if x-x != 0 {
		return f.nonFinite(x)
	}
	negative := math.Signbit(x)
	code, rest := f.truncate(x)
	switch {
	case mode == NearestEven:
		if rest > 1<<63 || rest == 1<<63 && code&1 == 1 {
			code++
		}
	case mode == Up && !negative, mode == Down && negative:
		if rest != 0 {
			code++
		}
	default:
		saturate = true
	}
	return f.finish(code, negative, saturate)
}

// Stochastic returns the code for x after adding random/2^32 of a unit in the last place to its
// magnitude and truncating.
func (f *Format) Stochastic(x float64, random uint32, saturate bool) uint32 {
	if x-x != 0 {
		return f.nonFinite(x)
	}
	code, rest := f.truncate(x)
	return f.finish(code+uint32((rest>>32+uint64(random))>>32), math.Signbit(x), saturate)
}

// truncate returns the code of |x| rounded toward zero, as if the exponent had no upper limit, and
// what was cut off as a fraction of 2^64 that is zero only if nothing was.
func (f *Format) truncate(x float64) (code uint32, rest uint64) {
	b := math.Float64bits(x) &^ (1 << 63)
	if b == 0 {
		return 0, 0
	}
	exponent := int(b>>52) - 1023 + f.bias
	significand := b&(1<<52-1) | 1<<52
	shift := 52 - f.frac + uint(max(1-exponent, 0))
	if shift >= 64 {
		return 0, significand>>(shift-64) | 1
	}
	return uint32(max(exponent-1, 0))<<f.frac + uint32(significand>>shift), significand << (64 - shift)
}

func (f *Format) finish(code uint32, negative, saturate bool) uint32 {
	if code > f.largest {
		code = f.largest
		if !saturate && f.specials != allFinite {
			code++ // infinity or NaN, whichever the format has
		}
	}
	if negative && (code != 0 || f.specials != negZeroIsNaN) {
		code |= f.sign()
	}
	return code
}

func (f *Format) nonFinite(x float64) uint32 {
	code := f.finish(f.largest+1, math.Signbit(x), false)
	if f.specials == ieee && math.IsNaN(x) {
		code |= 1<<(f.frac-1) | uint32(math.Float64bits(x)>>(52-f.frac))&(1<<f.frac-1)
	}
	return code
}
