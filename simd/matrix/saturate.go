package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// saturates is the FP16_OVFL bit of MODE. Despite its name, it also clamps the f32 and i32 results of matrix instructions.
const saturates = 1 << 23

// clampFloats applies FP16_OVFL to D. The manuals speak only of overflow. That an infinite source is clamped too, and that
// a NaN becomes zero, is how AMD's emulator (rocjitsu) describes an MI350X.
func (acc *accumulator) clampFloats(s *wave.State) {
	if s.Mode&saturates == 0 {
		return
	}
	d := acc.d.in(s)
	for r := range d {
		for lane, word := range &d[r] {
			if magnitude := word &^ signBit; magnitude == exponentBits {
				d[r][lane] = word&signBit | math.Float32bits(math.MaxFloat32)
			} else if magnitude > exponentBits {
				d[r][lane] = 0
			}
		}
	}
}

func addIntegersSaturating(d, c, sums []wave.Vec) {
	for r := range d {
		for lane, sum := range &sums[r] {
			total := int64(int32(c[r][lane])) + int64(math.Float32frombits(sum))
			d[r][lane] = uint32(min(max(total, math.MinInt32), math.MaxInt32))
		}
	}
}
