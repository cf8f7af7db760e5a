package layernorm

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
const philoxRounds = 10

var (
	philoxMultipliers = [2]uint32{0xd2511f53, 0xcd9e8d57}
	philoxKeySteps    = [2]uint32{0x9e3779b9, 0xbb67ae85}
)

// philox returns the four random words of a counter.
func philox(c [4]uint32, key [2]uint32) [4]uint32 {
	for range philoxRounds {
		high0, low0 := bits.Mul32(philoxMultipliers[0], c[0])
		high1, low1 := bits.Mul32(philoxMultipliers[1], c[2])
		c = [4]uint32{high1 ^ c[1] ^ key[0], low1, high0 ^ c[3] ^ key[1], low0}
		key = [2]uint32{key[0] + philoxKeySteps[0], key[1] + philoxKeySteps[1]}
	}
	return c
}

// emitPhilox is philox in every lane.
func emitPhilox(k *tile.Kernel, c [4]isa.Operand, key [2]uint32) [4]isa.Operand {
	multiply := func(m uint32, x isa.Operand) (high, low isa.Operand) {
		product := k.Temp(isa.VGPR, 2)
		k.EmitInst("v_mad_u64_u32", isa.Inst{Dst: product, Carry: k.Temp(isa.SGPR, 2), Src: [3]isa.Operand{x, isa.Bits(m), isa.Bits(0)}})
		return isa.V(int(product.Reg)+1, 1), isa.V(int(product.Reg), 1)
	}
	mix := func(high, word isa.Operand, key uint32) isa.Operand {
		k.Emit("v_xor_b32", high, word, high)
		k.Emit("v_xor_b32", high, isa.Bits(key), high)
		return high
	}
	for range philoxRounds {
		high0, low0 := multiply(philoxMultipliers[0], c[0])
		high1, low1 := multiply(philoxMultipliers[1], c[2])
		c = [4]isa.Operand{mix(high1, c[1], key[0]), low1, mix(high0, c[3], key[1]), low0}
		key = [2]uint32{key[0] + philoxKeySteps[0], key[1] + philoxKeySteps[1]}
	}
	return c
}
