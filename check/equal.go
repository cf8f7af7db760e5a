package check

import (
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// repeats reports whether two stores of equal values are meant to be equal: Triton's replicated data, or a flag
// that any wave may raise. Direct loads from different places are equal only by chance, as in buffers of zeros.
func (op *operation) repeats(earlier *operation) bool {
	if op.mixed || earlier.mixed || op.from != 0 && earlier.from != 0 && op.to == earlier.to && op.from != earlier.from {
		return false
	}
	return op.step == earlier.step || op.setsFlag && earlier.setsFlag
}

// lanesDisagree reports whether two lanes of a store put different values at one address.
func (w *waveRun) lanesDisagree(st *step, a *memop.Access, f *footprint) bool {
	if f.bytes() >= bits.OnesCount64(a.LDS)*st.Mem.Bytes*len(st.data) {
		return false
	}
	stored := ^uint32(0) >> (32 - 8*min(st.Mem.Bytes, 4))
	if strings.HasSuffix(st.Op.Name, "_hi") {
		stored <<= 16
	}
	for lanes := a.LDS; lanes != 0; lanes &= lanes - 1 {
		lane, twins := firstLane(lanes), lanes&(lanes-1)
		for twins != 0 && a.Addr[firstLane(twins)] != a.Addr[lane] {
			twins &= twins - 1
		}
		if twins != 0 && w.differ(st.data, lane, firstLane(twins), stored) {
			return true
		}
	}
	return false
}

func (w *waveRun) differ(spans []span, lane, other int, mask uint32) bool {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			if values := &w.state.VGPR[r]; (values[lane]^values[other])&mask != 0 {
				return true
			}
		}
	}
	return false
}
