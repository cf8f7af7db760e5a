package banks

import "math/bits"

// maxCycles is the cost of serving the lanes one by one, which no pattern exceeds.
const maxCycles = 64

// Cost is what one address set takes of the CU's LDS.
type Cost struct {
	// Cycles includes Conflicts, the cycles lost to collisions and misalignment.
	Cycles, Conflicts int
}

// Cost returns the cycles that the lanes in a mask need at the given byte addresses. It does not allocate.
func (in *Instruction) Cost(addr *[64]uint32, lanes uint64) Cost {
	turns := 0
	var all uint32
	for _, phase := range in.Phases {
		depth, union := in.busiest(addr, phase&lanes)
		turns += max(depth, in.depth)
		all |= union
	}
	cycles := turns * in.weight
	if all&uint32(in.Alignment()-1) != 0 {
		cycles = max(cycles, bits.OnesCount64(lanes))
	}
	cycles = min(max(cycles, in.Cycles), maxCycles)
	return Cost{Cycles: cycles, Conflicts: cycles - in.Cycles}
}

// busiest returns the turns that the most wanted slot takes, and the union of the addresses' bits.
func (in *Instruction) busiest(addr *[64]uint32, lanes uint64) (turns int, union uint32) {
	var used, shared uint64
	for rest := lanes; rest != 0; rest &= rest - 1 {
		a := addr[bits.TrailingZeros64(rest)&63]
		slot := uint64(1) << (a >> in.slotShift & in.slotMask & 63)
		shared |= used & slot
		used |= slot
		union |= a
	}
	if shared == 0 {
		return 1, union
	}
	// Each slot keeps a list, threaded through the lanes, of the different addresses that want it.
	var head, next, length [64]uint8
	for rest := lanes; rest != 0; rest &= rest - 1 {
		lane := bits.TrailingZeros64(rest) & 63
		unit := addr[lane] >> in.slotShift
		slot := unit & in.slotMask & 63
		other := head[slot]
		for other != 0 && (in.Atomic || addr[(other-1)&63]>>in.slotShift != unit) {
			other = next[(other-1)&63]
		}
		if other == 0 {
			next[lane], head[slot] = head[slot], uint8(lane+1)
			length[slot]++
			turns = max(turns, int(length[slot]))
		}
	}
	return turns, union
}
