package banks

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Explanation says who collides with whom in one address set.
type Explanation struct {
	Cost
	// Misaligned is the mask of the lanes whose address is not a multiple of the instruction's alignment.
	Misaligned uint64
	Phases     []Phase
}

// Phase is one group of lanes that are served together.
type Phase struct {
	// Lanes is the mask of the phase's active lanes.
	Lanes uint64
	// Turns is how often the busiest bank is used, and BestTurns how often a full phase must use it.
	Turns, BestTurns int
	// Uses lists the banks in use, in order.
	Uses []Use
}

// Use is a run of banks and the lanes that want it.
type Use struct {
	Bank, Banks int
	// Turns holds a lane mask for each different address.
	Turns []uint64
}

// Collisions returns the uses that make the phase take longer than it must.
func (p Phase) Collisions() []Use {
	return slices.DeleteFunc(slices.Clone(p.Uses), func(u Use) bool { return len(u.Turns) <= p.BestTurns })
}

// Explain is Cost with the reasons.
func (in *Instruction) Explain(addr *[64]uint32, lanes uint64) Explanation {
	e := Explanation{Cost: in.Cost(addr, lanes)}
	for _, mask := range in.Phases {
		phase := Phase{Lanes: mask & lanes, BestTurns: in.depth}
		for slot := range in.slotMask + 1 {
			if use := in.use(addr, phase.Lanes, slot); len(use.Turns) > 0 {
				phase.Uses = append(phase.Uses, use)
				phase.Turns = max(phase.Turns, len(use.Turns))
			}
		}
		e.Phases = append(e.Phases, phase)
	}
	for _, lane := range Lanes(lanes) {
		if addr[lane]%uint32(in.Alignment()) != 0 {
			e.Misaligned |= 1 << lane
		}
	}
	return e
}

func (in *Instruction) use(addr *[64]uint32, lanes uint64, slot uint32) Use {
	use := Use{Bank: int(slot<<in.slotShift) / WordBytes, Banks: max(in.Bytes/WordBytes, 1)}
	var units []uint32
	for _, lane := range Lanes(lanes) {
		unit := addr[lane] >> in.slotShift
		if unit&in.slotMask != slot {
			continue
		}
		if turn := slices.Index(units, unit); turn >= 0 && !in.Atomic {
			use.Turns[turn] |= 1 << lane
			continue
		}
		units = append(units, unit)
		use.Turns = append(use.Turns, 1<<lane)
	}
	return use
}

// Lanes lists the lanes of a mask in order.
func Lanes(mask uint64) []int {
	lanes := make([]int, 0, bits.OnesCount64(mask))
	for ; mask != 0; mask &= mask - 1 {
		lanes = append(lanes, bits.TrailingZeros64(mask))
	}
	return lanes
}

// FormatLanes writes a mask as ranges, such as "0-3,20-23".
func FormatLanes(mask uint64) string {
	var ranges []string
	for mask != 0 {
		first := bits.TrailingZeros64(mask)
		count := bits.TrailingZeros64(^(mask >> first))
		if count == 1 {
			ranges = append(ranges, fmt.Sprint(first))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, first+count-1))
		}
		mask &= AllLanes << (first + count)
	}
	return strings.Join(ranges, ",")
}
