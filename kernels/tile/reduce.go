package tile

import "github.com/cdnasim/cdnasim/isa"

// Reduction is a way to combine the elements of a row or a column.
type Reduction uint8

// The reductions.
const (
	Sum Reduction = iota
	Maximum
	Minimum
)

// mnemonics returns the instructions that combine two values and, if there is one, three.
func (r Reduction) mnemonics() (two, three string) {
	require(r <= Minimum, "a reduction is tile.Sum, tile.Maximum or tile.Minimum")
	names := [...][2]string{Sum: {"v_add_f32"}, Maximum: {"v_max_f32", "v_max3_f32"}, Minimum: {"v_min_f32", "v_min3_f32"}}[r]
	return names[0], names[1]
}

// Reduce sets each value of an F32 vector to the reduction of its row or column of src. All lanes must be active.
func (k *Kernel) Reduce(dst Vec, r Reduction, src Reg) {
	k.fold(dst, r, src, false)
	k.Combine(dst, r)
}

// Accumulate folds into dst only those elements of each row or column that the lane itself holds.
// That defers the exchange between lanes: call [Kernel.Combine] once, after the last tile.
func (k *Kernel) Accumulate(dst Vec, r Reduction, src Reg) { k.fold(dst, r, src, true) }

func (k *Kernel) fold(dst Vec, r Reduction, src Reg, keep bool) {
	to, from := dst.elements(), src.elements()
	require(dst.typ == F32 && to.covers(from), "cannot reduce %s (%s) into %s (%s)", src, src.layout, dst, dst.layout)
	for i := range dst.values() {
		count, element := from.items, func(j int) isa.Operand { return k.elementF32(from, i, j) }
		if dst.along {
			count, element = from.strips, func(j int) isa.Operand { return k.elementF32(from, j, i) }
		}
		k.chain(part(dst.first, i, 1), r, count, element, keep)
	}
}

// chain reduces count elements into out, which takes part if keep is set.
func (k *Kernel) chain(out isa.Operand, r Reduction, count int, element func(int) isa.Operand, keep bool) {
	two, three := r.mnemonics()
	sofar, next := out, 0
	if !keep {
		sofar, next = element(0), 1
	}
	for ; next < count; sofar = out {
		if three != "" && next+1 < count {
			k.Emit(three, out, sofar, element(next), element(next+1))
			next += 2
		} else {
			k.Emit(two, out, sofar, element(next))
			next++
		}
	}
	if sofar != out {
		k.move(out, sofar)
	}
}

// Combine finishes [Kernel.Accumulate]: it reduces over the lanes that share each value. All lanes must be active.
func (k *Kernel) Combine(v Vec, r Reduction) {
	require(v.typ == F32, "reductions go into f32 vectors, not %s", v)
	require(!k.masked, "a reduction needs all lanes, so it cannot be inside an If on lanes")
	nearest, limit := v.layout.Lanes, waveLanes
	if v.along {
		nearest, limit = 1, v.layout.Lanes
	}
	mnemonic, _ := r.mnemonics()
	for distance := nearest; distance < limit; distance *= 2 {
		for i := range v.values() {
			k.exchange(mnemonic, part(v.first, i, 1), distance, nearest == 1)
		}
	}
}

// DPP controls.
const (
	swapNeighbours = 0b10_11_00_01
	swapPairs      = 0b01_00_11_10
	rotateRow      = 0x120
	mirrorHalfRow  = 0x141
)

// exchange is one step of a butterfly. quadsDone says that the four lanes of each quad already agree.
func (k *Kernel) exchange(mnemonic string, x isa.Operand, distance int, quadsDone bool) {
	const rowLanes, allRows, allBanks = 16, 0xf, 0xf
	if distance < rowLanes {
		// A rotation by 4 is not an exchange, but with the one by 8 that follows it every lane meets all four quads.
		control := map[int]uint16{1: swapNeighbours, 2: swapPairs, 4: rotateRow + 4, 8: rotateRow + 8}[distance]
		if distance == 4 && quadsDone {
			control = mirrorHalfRow
		}
		k.EmitInst(mnemonic, isa.Inst{Form: isa.FormDPP, Dst: x, Src: [3]isa.Operand{x, x}, DPP: isa.DPP{Ctrl: control, RowMask: allRows, BankMask: allBanks}})
		return
	}
	other := k.Temp(isa.VGPR, 1)
	if k.Arch() == isa.GFX950 {
		k.move(other, x)
		k.Emit(map[int]string{16: "v_permlane16_swap_b32", 32: "v_permlane32_swap_b32"}[distance], x, other)
	} else {
		k.EmitInst("ds_bpermute_b32", isa.Inst{Dst: other, Addr: k.inVGPR(k.Lane().Xor(distance).Mul(4)), Data: x})
	}
	k.Emit(mnemonic, x, x, other)
}
