package alu

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// shuffle is the lane permutation that DPP applies to the first source.
type shuffle struct {
	from vec
	// inRange are the lanes that have a source lane, and enabled those in the row and bank masks.
	inRange, enabled uint64
	// zeroes says that a lane without an active source reads 0 instead of being left alone.
	zeroes bool
}

// addShuffle puts inst's DPP shuffle, if it has one, on the first source.
func (c *computation) addShuffle(inst *isa.Inst) (*shuffle, error) {
	if inst.Form != isa.FormDPP {
		return nil, nil
	}
	sh := &shuffle{zeroes: inst.DPP.BoundCtrl}
	for lane := range wave.Lanes {
		from, known := dppSource(int(inst.DPP.Ctrl), lane)
		if !known || !c.src[0].inVGPR {
			return nil, fmt.Errorf("DPP control %#x is not defined for it", inst.DPP.Ctrl)
		}
		sh.from[lane] = uint32(max(from, 0))
		sh.inRange |= bit(from >= 0) << lane
		sh.enabled |= uint64(inst.DPP.RowMask>>(lane/16)&(inst.DPP.BankMask>>(lane/4%4))&1) << lane
	}
	c.src[0].plain, c.src[0].shuffle = false, sh
	return sh, nil
}

// dppSource returns the lane that lane reads, which is negative if there is none.
func dppSource(control, lane int) (from int, known bool) {
	row, column, n := lane&^15, lane&15, control&15
	switch {
	case control <= 0xff: // quad_perm
		return lane&^3 | control>>(2*(lane&3))&3, true
	case control>>4 == 0x10: // row_shl
		return choose(column+n < 16, lane+n, -1), true
	case control>>4 == 0x11: // row_shr
		return choose(column >= n, lane-n, -1), true
	case control>>4 == 0x12: // row_ror
		return row | (column-n)&15, true
	case control>>4 == 0x15: // row_newbcast
		return row | n, true
	}
	switch control {
	case 0x130: // wave_shl
		return choose(lane < 63, lane+1, -1), true
	case 0x134: // wave_rol
		return (lane + 1) & 63, true
	case 0x138: // wave_shr
		return lane - 1, true
	case 0x13c: // wave_ror
		return (lane - 1) & 63, true
	case 0x140: // row_mirror
		return lane ^ 15, true
	case 0x141: // row_half_mirror
		return lane ^ 7, true
	case 0x142: // row_bcast:15
		return row - 1, true
	case 0x143: // row_bcast:31
		return lane&32 - 1, true
	}
	return 0, false
}

// valid returns the lanes whose source lane exists and is active.
func (sh *shuffle) valid(exec uint64) uint64 {
	if exec == allLanes {
		return sh.inRange
	}
	var active uint64
	for lane, from := range &sh.from {
		active |= exec >> (from & 63) & 1 << lane
	}
	return active & sh.inRange
}

// written returns the lanes that the instruction writes. A nil shuffle leaves them to EXEC.
func (sh *shuffle) written(exec uint64) uint64 {
	switch {
	case sh == nil:
		return exec
	case sh.zeroes:
		return exec & sh.enabled
	}
	return exec & sh.enabled & sh.valid(exec)
}

var permute = fastKernels["permute"]

func (sh *shuffle) apply(d, a *vec, dwords int, exec uint64) {
	for n := range dwords {
		out := register(d, n)
		permute(out, register(a, n), &sh.from, out, 0, 0)
		if !sh.zeroes {
			continue
		}
		if valid := sh.valid(exec); valid != allLanes {
			selectLanes(out, splat(0), out, out, valid, 0)
		}
	}
}
