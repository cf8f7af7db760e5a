package alu

import "maps"

// goKernels are the kernels for hot opcodes and stages in portable Go, by mnemonic without "v_".
var goKernels = merged(wordKernels, wideKernels, floatKernels, divisionKernels, compareKernels)

// fastKernels are goKernels, replaced by assembly where the host allows.
var fastKernels = merged(goKernels, bestSet.kernels())

// bestSet is nil on a host without vector routines.
var bestSet = append([]routines{nil}, vectorSets...)[len(vectorSets)]

func merged(sets ...map[string]kernel) map[string]kernel {
	all := map[string]kernel{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

func compareEach(a, b *vec, f func(a, b uint32) bool) (mask uint64) {
	for i := len(a) - 1; i >= 0; i-- {
		mask = 2*mask + bit(f(a[i], b[i]))
	}
	return mask
}

func compareEachWide(a, b *vec, f func(a, b uint64) bool) (mask uint64) {
	for i := len(a) - 1; i >= 0; i-- {
		mask = 2*mask + bit(f(load(a, i, true), load(b, i, true)))
	}
	return mask
}

// class32 is element.class for the bits of an f32.
func class32(x uint32) uint64 {
	magnitude := x &^ sign32
	if magnitude > infinity32 {
		return bit(x&quiet32 != 0)
	}
	size := bit(magnitude != 0) + bit(magnitude >= 1<<23) + bit(magnitude == infinity32)
	return choose(x >= sign32, 5-size, 6+size)
}

var compareKernels = map[string]kernel{
	"cmp_class_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, classes uint32) bool { return classes>>class32(a)&1 != 0 })
	},
	"cmp_eq_u32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return a == b })
	},
	"cmp_eq_i32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return a == b })
	},
	"cmp_lt_u32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return a < b })
	},
	"cmp_lt_i32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return int32(a) < int32(b) })
	},
	"cmp_eq_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return float(a) == float(b) })
	},
	"cmp_lt_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return float(a) < float(b) })
	},
	"cmp_le_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return float(a) <= float(b) })
	},
	"cmp_lg_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return float(a) < float(b) || float(a) > float(b) })
	},
	"cmp_u_f32": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEach(a, b, func(a, b uint32) bool { return isNaN32(a) || isNaN32(b) })
	},
	"cmp_eq_u64": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEachWide(a, b, func(a, b uint64) bool { return a == b })
	},
	"cmp_eq_i64": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEachWide(a, b, func(a, b uint64) bool { return a == b })
	},
	"cmp_lt_u64": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEachWide(a, b, func(a, b uint64) bool { return a < b })
	},
	"cmp_lt_i64": func(_, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return compareEachWide(a, b, func(a, b uint64) bool { return int64(a) < int64(b) })
	},
}
