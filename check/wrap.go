package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// An offset that wraps at 32 bits lands inside its own buffer, so no bound can catch it. Where a buffer is large enough for that,
// each register carries what it has lost: how much larger its value would be had no instruction overflowed.

const wrapBytes = 1 << 32

// wrapLosses holds the registers that have lost anything. For a pair, the low register has it.
type wrapLosses map[register]*wrapLoss

type wrapLoss struct {
	// lost is a multiple of 2^32 for each lane. It is a float so that a hash, which overflows again and again, only grows.
	lost [wave.Lanes]float64
	// at is the instruction that overflowed.
	at *step
}

// wrapRule is the arithmetic of an instruction that offsets pass through.
type wrapRule struct {
	apply func(a, b, c float64) float64
	// wide instructions keep their carry, so they pass a loss on but cause none.
	wide bool
}

func shifted(value, count float64) float64 {
	return float64(value * float64(uint64(1)<<(uint64(int64(count))&31)))
}

var wrapRules = func() map[string]wrapRule {
	rules := map[string]wrapRule{}
	add := func(apply func(a, b, c float64) float64, narrow, wide string) {
		for name := range strings.FieldsSeq(narrow) {
			rules[name] = wrapRule{apply, false}
		}
		for name := range strings.FieldsSeq(wide) {
			rules[name] = wrapRule{apply, true}
		}
	}
	add(func(a, _, _ float64) float64 { return a }, "", "s_mov_b32 s_mov_b64 v_mov_b32 v_mov_b64 v_readfirstlane_b32")
	add(func(a, b, _ float64) float64 { return a + b }, "s_add_i32 v_add_u32", "s_add_u32 v_add_co_u32 s_or_b32 v_or_b32")
	add(func(a, b, c float64) float64 { return a + b + c }, "v_add3_u32", "v_or3_b32")
	add(func(a, b, _ float64) float64 { return a * b }, "s_mul_i32 v_mul_lo_u32 v_mul_u32_u24", "")
	add(func(a, b, c float64) float64 { return float64(a*b) + c }, "v_mad_u32_u24 v_mad_u64_u32", "v_mad_i64_i32")
	add(func(a, b, _ float64) float64 { return shifted(a, b) }, "s_lshl_b32", "s_lshl_b64")
	add(func(a, b, _ float64) float64 { return shifted(b, a) }, "v_lshlrev_b32", "v_lshlrev_b64")
	add(func(a, b, c float64) float64 { return shifted(a, b) + c }, "v_lshl_add_u32 v_lshl_or_b32", "v_lshl_add_u64")
	add(func(a, b, c float64) float64 { return shifted(a+b, c) }, "v_add_lshl_u32", "")
	return rules
}()

// wrapRuleOf knows a multiplication whose upper half is kept for a wide one.
func (c *code) wrapRuleOf(st *step) wrapRule {
	if st.wrap != nil {
		return *st.wrap
	}
	rule := wrapRules[st.Op.Name]
	switch {
	case st.Form == isa.FormDPP || st.Form == isa.FormSDWA || st.result.empty():
		rule = wrapRule{}
	case st.Op.Name == "v_mad_u64_u32":
		rule.wide = c.isRead(st, st.result.end-1)
	case strings.Contains(st.Op.Name, "_mul_"):
		const reach = 256
		rule.wide = slices.ContainsFunc(c.steps, func(o *step) bool {
			return o.PC+reach-st.PC < 2*reach && o.Op != nil && strings.Contains(o.Op.Name, "_mul_hi_") &&
				(o.Src[0] == st.Src[0] && o.Src[1] == st.Src[1] || o.Src[0] == st.Src[1] && o.Src[1] == st.Src[0])
		})
	}
	st.wrap = &rule
	return rule
}

// followWraps runs before an ALU instruction, and works out what its result loses.
func (w *waveRun) followWraps(st *step, exec uint64) {
	rule, loss, any := w.checker.code.wrapRuleOf(st), wrapLoss{at: st}, false
	var inherited [3]*wrapLoss
	for i, regs := range st.sources {
		if !regs.empty() && w.wraps[regs.first] != nil {
			inherited[i], loss.at = w.wraps[regs.first], w.wraps[regs.first].at
		}
	}
	lanes := exec
	if st.result.first >= firstScalar {
		lanes = 1 << firstLane(exec)
	}
	for ; rule.apply != nil && lanes != 0; lanes &= lanes - 1 {
		lane := firstLane(lanes)
		var held, meant [3]float64
		for i := range held {
			// The top sixteenth of the range is taken for negative numbers, whose sums and products wrap by design.
			const negative = 0xf000_0000
			value := w.sourceValue(st, i, lane)
			if held[i] = float64(value); value >= negative {
				held[i] -= wrapBytes
			}
			if meant[i] = held[i]; inherited[i] != nil {
				meant[i] += inherited[i].lost[lane]
			}
		}
		result := rule.apply(meant[0], meant[1], meant[2])
		if rule.wide {
			loss.lost[lane] = result - rule.apply(held[0], held[1], held[2])
		} else if result >= wrapBytes {
			loss.lost[lane] = float64(int64(min(result/wrapBytes, 1<<62))) * wrapBytes
		}
		any = any || loss.lost[lane] > 0
	}
	w.forgetWraps(st.writes)
	if any {
		if st.result.first >= firstScalar {
			fill(loss.lost[:], loss.lost[firstLane(exec)])
		}
		w.wraps[st.result.first] = new(loss)
	}
}

func (w *waveRun) forgetWraps(spans []span) {
	for _, regs := range spans {
		for r := regs.first; r < regs.end && len(w.wraps) > 0; r++ {
			delete(w.wraps, r)
		}
	}
}

// checkWraps reports an address that has lost just so much that it would otherwise lie further on in the same buffer.
func (w *waveRun) checkWraps(st *step, a *memop.Access) {
	c := w.checker
	for _, regs := range st.address {
		loss := w.wraps[regs.first]
		for lanes := a.Global; loss != nil && lanes != 0; lanes &= lanes - 1 {
			lane := firstLane(lanes)
			b, lost := c.bufferAt(a.Addr[lane]), loss.lost[lane]
			offset := a.Addr[lane] - b.Start
			if float64(offset) >= lost || float64(offset)+lost >= float64(b.End-b.Start) {
				continue
			}
			if w.isNewOutOfBounds(st) {
				w.report(OutOfBounds, st, c.site(loss.at, w.index),
					fmt.Sprintf("Lane %d %s %s, but its 32-bit offset has wrapped: without the overflow it would be byte %d", lane, verb(st), c.byteName(a.Addr[lane]), offset+uint64(lost)), widenOffset)
			}
			w.badAddress = true
			return
		}
	}
}

const widenOffset = "compute the offset in 64 bits from its first product on (in HIP, cast to size_t; in Triton, use .to(tl.int64))"
