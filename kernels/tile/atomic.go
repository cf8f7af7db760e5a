package tile

import "github.com/cdnasim/cdnasim/isa"

// Flat returns the tile's registers as they lie, viewed as one row in which the lanes take turns holding
// run elements. No data moves, so the elements are shuffled; in return, each access is contiguous.
func (r Reg) Flat(run int) Reg {
	r.check()
	require(r.strips() == 1 || r.stride == r.stripDwords(), "a view with gaps between its strips cannot be flattened")
	r.rows, r.cols, r.layout = 1, r.rows*r.cols, Layout{RowMajor, 1, run}
	r.layout.check(r.typ)
	r.checkShape("the flat view", r.rows, r.cols)
	r.stride = r.stripDwords()
	return r
}

// AtomicAdd adds a row-major tile to the start of an F32, BF16 or F16 matrix, converting it as Convert does.
// Each instruction adds 4 bytes a lane, so runs of that size go fastest.
func (k *Kernel) AtomicAdd(dst Global, src Reg) {
	mnemonic, ok := map[Type]string{F32: "global_atomic_add_f32", BF16: "global_atomic_pk_add_bf16", F16: "global_atomic_pk_add_f16"}[dst.typ]
	require(ok && src.layout.Major == RowMajor, "AtomicAdd adds a row-major tile to an f32, bf16 or f16 matrix")
	count := 32 / dst.typ.Bits()
	require(dst.pitch%count == 0, "%s is accessed in pairs, so it needs an even number of columns", dst.name)
	for _, run := range k.runs(src) {
		data := k.converted(run.registers, src.typ, dst.typ)
		for i := range int(data.Count) {
			at := dst.At(run.row, run.col.Add(i*count)).gathered()
			// gfx942 has no buffer form of the BF16 atomic, so the bounds are checked by masking lanes.
			k.If(at.row.Less(at.rows), func() {
				k.If(at.col.Less(at.cols), func() { k.atomic(mnemonic, at, part(data, i, 1)) })
			})
		}
	}
}

func (k *Kernel) atomic(mnemonic string, at Global, data isa.Operand) {
	const immediates = 1 << 12
	offset := at.row.Mul(at.typ.bytes(at.pitch)).Add(at.typ.offset(at.col))
	least, most := offset.bounds()
	require(at.bytes < windowBytes || most < windowBytes, "this access may lie 2 GiB or more into its view of %s: take a Window closer to it", at.name)
	immediate := max(min(offset.constant, least), 0) % immediates
	k.EmitInst(mnemonic, isa.Inst{Addr: k.inVGPR(offset.Sub(immediate)), Base: k.compute(at.address), Offset: int32(immediate), Data: data})
}

// Address returns two SGPRs that hold the address of the start of a view, for raw memory instructions.
func (k *Kernel) Address(g Global) isa.Operand {
	require(g.k == k, "a Global is unset or belongs to another kernel")
	require(max(g.row.divergence(), g.col.divergence()) != perLane, "Address needs a view that is the same in all lanes")
	return k.compute(g.origin())
}
