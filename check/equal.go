package check

import (
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// repeats reports whether two stores of equal values are meant to be equal: Triton's replicated data, or a flag
// that any wave may raise. Direct loads from different places are equal only by chance, as in buffers of zeros.
func (op *operation) repeats(earlier *operation) bool {
	if op.from != 0 && earlier.from != 0 && op.to == earlier.to && op.from != earlier.from {
		return false
	}
	return op.step == earlier.step || op.setsFlag && earlier.setsFlag
}

// collidingLanes looks for two lanes of a store that put different values at one address.
func (w *waveRun) collidingLanes(st *step, a *memop.Access, lanes uint64) (pair [2]int, found bool) {
	stored := ^uint32(0) >> (32 - 8*min(st.Mem.Bytes, 4))
	if strings.HasSuffix(st.Op.Name, "_hi") {
		stored <<= 16
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		lane, others := firstLane(lanes), lanes&(lanes-1)
		for others != 0 && a.Addr[firstLane(others)] != a.Addr[lane] {
			others &= others - 1
		}
		if others != 0 && w.differ(st.data, lane, firstLane(others), stored) {
			return [2]int{lane, firstLane(others)}, true
		}
	}
	return pair, false
}

func (w *waveRun) differ(spans []span, lane, other int, mask uint32) bool {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			values, undefined := &w.state.VGPR[r], w.taint.bits(r)
			if (values[lane]^values[other])&^(undefined[lane]|undefined[other])&mask != 0 {
				return true
			}
		}
	}
	return false
}
