package tile

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds/banks"
)

const (
	transposingRead = "ds_read_b64_tr_b16"
	// Sixteen lanes read a block of 4 rows by 16 columns, 4 lanes to a row, and each receives one column.
	blockRows, blockCols = 4, 16
)

// transposes reports whether the LDS can turn rows into columns of this layout by itself.
func (k *Kernel) transposes(t Type, l Layout) bool {
	return k.Arch() == isa.GFX950 && t.Bits() == 16 && l.Run >= blockRows && l.Lanes >= blockCols
}

// loadColumns fills a column-major tile from a shared one.
func (k *Kernel) loadColumns(dst Reg, src Shared) {
	switch {
	case k.transposes(dst.typ, dst.layout) && !k.masked:
		k.loadTransposing(dst, src)
	case dst.typ.Bits() == 16:
		k.loadHalves(dst, src)
	default:
		require(dst.typ.Bits() == 32, "a column-major tile loads 16-bit or 32-bit elements, not %s: store %s transposed instead", dst.typ, src.name)
		for _, run := range k.runs(dst) {
			for i := range dst.layout.Run {
				k.accessShared("ds_read_b32", src.sharedTile, src.At(run.row.Add(i), run.col).offset(), 4, isa.Inst{Dst: part(run.registers, i, 1)})
			}
		}
	}
}

func (k *Kernel) loadTransposing(dst Reg, src Shared) {
	lane, l := k.Lane(), dst.layout
	down := lane.Mod(blockCols).Div(4)
	right := lane.Mod(l.Lanes).Div(blockCols).Mul(blockCols).Add(lane.Mod(4).Mul(4))
	for _, run := range k.runs(dst) {
		for i := 0; i < l.Run; i += blockRows {
			at := src.At(run.row.Add(down).Add(i), run.col.Sub(lane.Mod(l.Lanes)).Add(right))
			at.checkRun(8)
			k.accessShared(transposingRead, src.sharedTile, at.offset(), 8, isa.Inst{Dst: part(run.registers, i/2, 2)})
		}
	}
}

// loadHalves reads the elements one by one and joins them in pairs. A 16-bit load cannot keep the
// other half of its register on these GPUs.
func (k *Kernel) loadHalves(dst Reg, src Shared) {
	// lgkmcnt counts to 15, so more pairs in flight would gain nothing.
	const inFlight, together = 7, 3
	var pairs [][2]isa.Operand
	join := func() {
		// Using the last read first needs only one s_waitcnt, since LDS reads return in order.
		oldest := pairs[:min(together, len(pairs))]
		for _, p := range slices.Backward(oldest) {
			k.Emit("v_lshl_or_b32", p[0], p[1], 16, p[0])
		}
		pairs = pairs[len(oldest):]
	}
	for _, run := range k.runs(dst) {
		for i := 0; i < dst.layout.Run; i += 2 {
			pair := [2]isa.Operand{part(run.registers, i/2, 1), k.Temp(isa.VGPR, 1)}
			for half, register := range pair {
				k.accessShared("ds_read_u16", src.sharedTile, src.At(run.row.Add(i+half), run.col).offset(), 2, isa.Inst{Dst: register})
			}
			if pairs = append(pairs, pair); len(pairs) == inFlight {
				join()
			}
		}
	}
	for len(pairs) > 0 {
		join()
	}
}

// columnPattern returns the first read of loadColumns.
func (k *Kernel) columnPattern(s *sharedTile, l Layout) banks.Access {
	require(s.rows >= l.period() && s.cols >= l.Lanes, "%s is %dx%d, smaller than one fragment of its layout (%s)", s.name, s.rows, s.cols, l)
	if k.transposes(s.typ, l) {
		return k.pattern(transposingRead, func(lane int) int {
			return (lane/l.Lanes*l.Run+lane%blockCols/4)*s.rowBytes() + s.typ.bytes(lane%l.Lanes/blockCols*blockCols+lane%4*4)
		})
	}
	return k.pattern(sharedMnemonic("read", max(s.typ.bytes(1), 1)), func(lane int) int {
		return lane/l.Lanes*l.Run*s.rowBytes() + s.typ.bytes(lane%l.Lanes)
	})
}

// JoinRuns shuffles a tile of 32 lanes, in place, into runs twice as long, and returns the new view.
// A converted accumulator can then be stored 16 bytes a lane. All lanes must be active.
func (k *Kernel) JoinRuns(r Reg) Reg {
	r.check()
	require(r.layout.Lanes == 32 && r.first.Kind == isa.VGPR && !k.masked,
		"JoinRuns needs all lanes active, and a tile in VGPRs whose layout has 32 lanes; this one is %s", r.layout)
	dwords := r.typ.dwords(r.layout.Run)
	r.layout.Run *= 2
	r.layout.check(r.typ)
	r.checkShape("the joined tile", r.rows, r.cols)
	// The upper lanes' first run changes places with the lower lanes' second.
	var pairs [][2]isa.Operand
	for _, run := range k.runs(r) {
		for i := range dwords {
			pairs = append(pairs, [2]isa.Operand{part(run.registers, i, 1), part(run.registers, dwords+i, 1)})
		}
	}
	k.swapHalves(pairs)
	return r
}

// swapHalves swaps lanes 32 to 63 of each pair's first register with lanes 0 to 31 of its second.
func (k *Kernel) swapHalves(pairs [][2]isa.Operand) {
	if k.Arch() == isa.GFX950 {
		for _, p := range pairs {
			k.Emit("v_permlane32_swap_b32", p[0], p[1])
		}
		return
	}
	lower, received := k.compareLanes("lt", k.Operand(k.Lane()), isa.Bits(32)), make([]isa.Operand, len(pairs))
	for i, p := range pairs {
		received[i] = k.Temp(isa.VGPR, 1)
		k.Emit("v_cndmask_b32", received[i], p[0], p[1], lower)
		k.EmitInst("ds_bpermute_b32", isa.Inst{Dst: received[i], Addr: k.inVGPR(k.Lane().Xor(32).Mul(4)), Data: received[i]})
	}
	for i, p := range pairs {
		k.Emit("v_cndmask_b32", p[0], received[i], p[0], lower)
		k.Emit("v_cndmask_b32", p[1], p[1], received[i], lower)
	}
}
