package tile

import (
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/lds/banks"
)

// swizzleKey holds everything that a tile's swizzle depends on.
type swizzleKey struct {
	typ        Type
	rows, cols int
	layouts    string
}

// solveSwizzle asks the bank model for a swizzle that suits the reads, and the writes of a staged copy.
func (k *Kernel) solveSwizzle(s *sharedTile, readAs []Layout) {
	problem := banks.Problem{Bytes: s.bytes(), RowBytes: s.rowBytes()}
	widest := 4
	for _, l := range readAs {
		l.check(s.typ)
		read := k.readPattern(s, l)
		problem.Accesses = append(problem.Accesses, read)
		widest = max(widest, read.Instruction.Bytes)
		if l.Major == ColMajor {
			// Neighbouring lanes read neighbouring columns, so splitting the copy's runs would gain nothing.
			widest = max(widest, min(s.copyBytes(), s.typ.bytes(l.Lanes)))
		}
	}
	if !k.DirectLoads() {
		s.granule = widest
		problem.Accesses = append(problem.Accesses, k.pattern(sharedMnemonic("write", min(widest, s.copyBytes())), func(lane int) int {
			return lane * s.copyBytes() % s.bytes()
		}))
	}
	problem.Granule = s.granule
	key := swizzleKey{s.typ, s.rows, s.cols, fmt.Sprint(readAs)}
	if _, ok := k.swizzles[key]; !ok {
		k.swizzles[key] = problem.Swizzle().Layout
	}
	s.swizzle = k.swizzles[key]
}

// readPattern returns the first read of a load into a layout. The later reads have the same bank conflicts.
func (k *Kernel) readPattern(s *sharedTile, l Layout) banks.Access {
	if l.Major == ColMajor {
		return k.columnPattern(s, l)
	}
	require(s.rows >= l.Lanes && s.cols >= l.period(), "%s is %dx%d, smaller than one fragment of its layout (%s)", s.name, s.rows, s.cols, l)
	return k.pattern(sharedMnemonic("read", s.typ.bytes(l.Run)), func(lane int) int {
		return lane%l.Lanes*s.rowBytes() + s.typ.bytes(lane/l.Lanes*l.Run)
	})
}

func (k *Kernel) pattern(mnemonic string, offset func(lane int) int) banks.Access {
	instruction, err := banks.For(k.Arch(), mnemonic)
	require(err == nil, "%v", err)
	access := banks.Access{Instruction: instruction}
	for lane := range access.Offsets {
		access.Offsets[lane] = uint32(offset(lane))
	}
	return access
}

// period is the number of bytes after which the swizzle repeats.
func (s *sharedTile) period() int {
	period := 1
	for _, x := range s.swizzle.XORs {
		period = max(period, 1<<(x.From+x.Bits))
	}
	return period
}

// permute applies a swizzle or its inverse to an offset. Whole periods stay outside the XORs, where
// they can become immediate or scalar offsets, so that few registers serve all accesses to a tile.
func permute(offset Value, period int, swizzle func(uint32) uint32) Value {
	whole, rest := offset.splitMultiples(period)
	// The swizzle is linear, so its effect on each bit describes it. masks[d] selects the bits
	// that are flipped by the bit d places higher.
	var masks [32]int
	for from := range bits.TrailingZeros(uint(period)) {
		flips := swizzle(1<<from) ^ 1<<from
		for to := range from {
			masks[from-to] |= int(flips) & (1 << to)
		}
	}
	permuted := rest
	for distance, mask := range masks {
		if mask != 0 {
			permuted = permuted.Xor(rest.Div(1 << distance).And(mask))
		}
	}
	_, most := rest.bounds()
	return whole.Mul(period).Add(permuted.Within(0, most|(period-1)))
}
