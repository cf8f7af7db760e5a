package alu

import (
	"sync"
	"unsafe"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

type vec = wave.Vec

const allLanes = ^uint64(0)

// kernel computes all lanes of d from a, b and c, whatever EXEC is. An operand of several dwords
// points at the first of its registers. A lane is read before it is written, so d may overlap
// the sources. mask is the lane mask that the opcode reads, and the result is the one it writes.
type kernel func(d, a, b, c *vec, mask uint64, mode uint32) uint64

// register returns the nth register of an operand. Compiling has checked that it exists.
func register(first *vec, n int) *vec {
	return (*vec)(unsafe.Add(unsafe.Pointer(first), n*int(unsafe.Sizeof(*first))))
}

// signature holds the types of an opcode's operands. Absent ones are zero.
type signature struct {
	dst element
	src [3]element
}

func takes(dst element, src ...element) (sig signature) {
	sig.dst = dst
	copy(sig.src[:], src)
	return sig
}

// uniform is the signature of n sources and a result of one type.
func uniform(t element, n int) signature { return takes(t, []element{t, t, t}[:n]...) }

// vectorOp describes a vector opcode.
type vectorOp struct {
	signature
	// name is that of the opcode's fast kernel, if it has one to itself.
	name string
	// run is right in any MODE. fast, if present, may assume IEEE mode and rounding to nearest.
	run, fast kernel
	// recipe, if present, does in steps what fast does, or else run.
	recipe recipe
	// saturating replaces all three when an integer opcode has the clamp bit.
	saturating kernel
	// pick is the width of the field of the first source that op_sel chooses, if not that of its type.
	pick uint
	traits
}

type traits uint16

const (
	// readsMask takes the lane mask from the third source, and readsVCC from VCC.
	readsMask traits = 1 << iota
	readsVCC
	writesEXEC
	// reversed swaps the first two sources.
	reversed
	// accumulates takes the destination as the third source.
	accumulates
	// merges keeps the rest of the destination around a result that is narrower than a dword.
	merges
	// keepsDenormals exempts the sources from flushing, and flushesDenormals flushes in any MODE.
	keepsDenormals
	flushesDenormals
	// unmodified ignores clamp, omod and SDWA's destination fields.
	unmodified
)

func (t traits) has(other traits) bool { return t&other != 0 }

func (op vectorOp) with(t traits) vectorOp {
	op.traits |= t
	return op
}

func (op vectorOp) withRecipe(r recipe) vectorOp {
	op.recipe = r
	return op
}

// opTable holds opcodes by their mnemonic without "v_".
type opTable map[string]vectorOp

var vectorOps = map[isa.Arch]func() opTable{
	isa.GFX942: sync.OnceValue(func() opTable { return newOpTable(isa.GFX942) }),
	isa.GFX950: sync.OnceValue(func() opTable { return newOpTable(isa.GFX950) }),
}

func newOpTable(arch isa.Arch) opTable {
	ops := opTable{}
	ops.addWordOps()
	ops.addIntegerOps()
	ops.addByteOps()
	ops.addFloatOps()
	ops.addConversions()
	ops.addNarrowConversions(arch)
	ops.addCompares()
	for name, op := range ops {
		if fast, ok := fastKernels[name]; ok {
			op.name, op.fast, op.recipe = name, fast, oneRoutine(name)
			ops[name] = op
		}
	}
	for name, variant := range variants {
		ops[name] = ops[variant.of].with(variant.traits)
	}
	return ops
}

// variants are opcodes that compute what another does.
var variants = map[string]struct {
	of     string
	traits traits
}{
	"accvgpr_mov_b32": {of: "mov_b32"}, "accvgpr_read_b32": {of: "mov_b32"}, "accvgpr_write_b32": {of: "mov_b32"},
	"subrev_u16": {"sub_u16", reversed}, "subrev_u32": {"sub_u32", reversed},
	"subrev_f16": {"sub_f16", reversed}, "subrev_f32": {"sub_f32", reversed},
	"subrev_co_u32": {"sub_co_u32", reversed}, "subbrev_co_u32": {"subb_co_u32", reversed},
	"fmac_f16": {"fma_f16", accumulates}, "fmac_f32": {"fma_f32", accumulates}, "fmac_f64": {"fma_f64", accumulates},
	"fmaak_f32": {of: "fma_f32"}, "fmamk_f32": {of: "fma_f32"},
	"mac_f16": {"mad_f16", accumulates}, "madak_f16": {of: "mad_f16"}, "madmk_f16": {of: "mad_f16"},
	"mad_legacy_f16": {of: "mad_f16"}, "mad_legacy_u16": {of: "mad_u16"}, "mad_legacy_i16": {of: "mad_i16"},
	"fma_legacy_f16": {of: "fma_f16"}, "div_fixup_legacy_f16": {of: "div_fixup_f16"},
	"rcp_iflag_f32": {of: "rcp_f32"}, "exp_legacy_f32": {of: "exp_f32"}, "log_legacy_f32": {of: "log_f32"},
	"dot2c_f32_f16": {"dot2_f32_f16", accumulates}, "dot2c_f32_bf16": {"dot2_f32_bf16", accumulates},
	"dot2c_i32_i16": {"dot2_i32_i16", accumulates}, "dot4c_i32_i8": {"dot4_i32_i8", accumulates},
	"dot8c_i32_i4": {"dot8_i32_i4", accumulates}, "cvt_pkaccum_u8_f32": {"cvt_pk_u8_f32", accumulates},
}

// load reads one lane of an operand of one dword, or of two if wide.
func load(v *vec, lane int, wide bool) uint64 {
	if wide {
		return uint64(v[lane]) | uint64(register(v, 1)[lane])<<32
	}
	return uint64(v[lane])
}

func store(v *vec, lane int, wide bool, x uint64) {
	v[lane] = uint32(x)
	if wide {
		register(v, 1)[lane] = uint32(x >> 32)
	}
}

// laneFunc computes one lane from raw bits, and says whether its bit of the mask result is set.
type laneFunc func(a, b, c uint64, e context) (uint64, bool)

// byLane makes a kernel that calls f for each lane.
func (sig signature) byLane(f laneFunc) kernel {
	wideA, wideB, wideC := sig.src[0].dwords() > 1, sig.src[1].dwords() > 1, sig.src[2].dwords() > 1
	dwords := sig.dst.dwords()
	return func(d, a, b, c *vec, mask uint64, mode uint32) (flags uint64) {
		for i := range wave.Lanes {
			x, flag := f(load(a, i, wideA), load(b, i, wideB), load(c, i, wideC), context{sig.dst, mode, mask>>i&1 != 0})
			flags |= bit(flag) << i
			if dwords > 0 {
				store(d, i, dwords > 1, x)
			}
		}
		return flags
	}
}

// raw describes an opcode by a function of its operands' bits.
func (sig signature) raw(f func(a, b, c uint64, mode uint32) uint64) vectorOp {
	return vectorOp{signature: sig, run: sig.byLane(func(a, b, c uint64, e context) (uint64, bool) {
		return f(a, b, c, e.mode), false
	})}
}
