package moe

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

const lanes = 64

// perLane gives each lane one element of a row in turn.
var perLane = tile.Layout{Lanes: 1, Run: 1}

// where sets dst to a where x equals y, and to b elsewhere.
func where(k *tile.Kernel, dst tile.Elements, x, y, a, b tile.Source) {
	k.Helper()
	k.Map(dst, func(out isa.Operand, in []isa.Operand) {
		equal := k.Temp(isa.SGPR, 2)
		k.Emit("v_cmp_eq_f32", equal, in[0], in[1])
		k.Emit("v_cndmask_b32", out, in[3], in[2], equal)
	}, x, y, a, b)
}

// counting returns a row of F32 that holds 0, 1, 2 and so on.
func counting(k *tile.Kernel, cols int) tile.Reg {
	r := k.Reg("numbers", tile.F32, 1, cols, perLane)
	for i := range cols / lanes {
		k.Emit("v_cvt_f32_i32", r.Registers(0, i, 1), k.Lane().Add(i*lanes))
	}
	return r
}

// integer returns the whole number in a row of 64 F32 values.
func integer(k *tile.Kernel, r tile.Reg) tile.Value {
	n := k.Temp(isa.VGPR, 1)
	k.Emit("v_cvt_i32_f32", n, r.Registers(0, 0, 1))
	return k.ValueOf(n)
}

// buildRoute builds the launch that picks each token's experts and their weights. One wave takes one token.
// Of equal logits the first wins.
func (c Config) buildRoute(dev *device.Device) (*launch.Launch, error) {
	const waves = 4
	return tile.Build(dev, tile.Spec{Name: "moe_route", Grid: option.CeilDiv(c.Tokens, waves), Waves: waves}, func(k *tile.Kernel) {
		token, cols := k.Workgroup().Mul(waves).Add(k.Wave()), option.CeilDiv(c.Experts, lanes)*lanes
		allLogits := k.Input("router_logits", tile.F32, c.Tokens, c.Experts)
		k.Fill(allLogits, c.logits())
		slotExperts := k.Output("slot_experts", tile.I32, c.Tokens, c.TopK).Window(token, 0, 1, c.TopK)
		slotWeights := k.Output("slot_weights", tile.F32, c.Tokens, c.TopK).Window(token, 0, 1, c.TopK)

		logits, candidates := k.Reg("logits", tile.F32, 1, cols, perLane), k.Reg("candidates", tile.F32, 1, cols, perLane)
		k.Load(logits, allLogits.Window(token, 0, 1, c.Experts))
		k.Mask(logits, math.Inf(-1), func(_, col tile.Value) tile.Cond { return col.Less(c.Experts) })
		// Lane r keeps the choice of rank r.
		numbers, experts, weights := counting(k, cols), k.Reg("experts", tile.F32, 1, lanes, perLane), k.Reg("weights", tile.F32, 1, lanes, perLane)
		ranks := numbers.Sub(0, 0, 1, lanes)
		best, expert := k.RowVec("largest logit", tile.F32, logits), k.RowVec("its expert", tile.F32, logits)
		k.Zero(experts)
		k.Set(weights, math.Inf(-1))
		for rank := range c.TopK {
			k.Reduce(best, tile.Maximum, logits)
			// A NaN equals nothing, and must still leave an expert that exists.
			where(k, candidates, logits, best, numbers, float64(c.Experts-1))
			k.Reduce(expert, tile.Minimum, candidates)
			where(k, logits, numbers, expert, math.Inf(-1), logits)
			where(k, experts, ranks, float64(rank), expert, experts)
			where(k, weights, ranks, float64(rank), best, weights)
		}
		k.Reduce(best, tile.Maximum, weights)
		k.Subtract(weights, weights, best)
		k.Mul(weights, weights, math.Log2E)
		k.Exp2(weights, weights)
		k.Reduce(best, tile.Sum, weights)
		k.Reciprocal(best, best)
		k.Mul(weights, weights, best)
		k.Store(slotWeights, weights)
		k.StoreIndex(slotExperts.At(0, k.Lane()), integer(k, experts))
	})
}

// sorter is the wave that lists the slots of one expert, in their order. One more wave marks the unused blocks.
// Each wave counts all experts' slots for itself, so the result does not depend on which runs first.
type sorter struct {
	Config
	k *tile.Kernel
	// rows is the size of a block.
	rows                                                 int
	expert                                               tile.Value
	slotExperts, blockExperts, sortedTokens, sortedSlots tile.Global
}

func (c Config) buildSort(dev *device.Device, rows int) (*launch.Launch, error) {
	return tile.Build(dev, tile.Spec{Name: "moe_sort", Grid: c.Experts + 1, Waves: 1}, func(k *tile.Kernel) {
		blocks := c.blocks(rows)
		s := sorter{Config: c, k: k, rows: rows, expert: k.Workgroup(), slotExperts: k.Output("slot_experts", tile.I32, 1, c.slots())}
		s.blockExperts = k.Output("block_experts", tile.I32, 1, blocks)
		s.sortedTokens, s.sortedSlots = k.Output("sorted_tokens", tile.I32, 1, blocks*rows), k.Output("sorted_slots", tile.I32, 1, blocks*rows)
		first := s.firstBlock().Within(0, blocks)
		end := s.list(first.Mul(rows)).Within(0, blocks*rows)
		last := end.Add(rows - 1).Div(rows)
		s.each(end, last.Mul(rows), func(at tile.Value) { s.put(at, k.Int(c.slots())) })
		s.each(first, k.Select(s.expert.Equal(c.Experts), blocks, last), func(at tile.Value) { k.StoreIndex(s.blockExperts.At(0, at), s.expert) })
	})
}

// each runs body for every position from first to below end, a lane for each.
func (s sorter) each(first, end tile.Value, body func(at tile.Value)) {
	s.k.Loop(end.Sub(first).Max(0).Add(lanes-1).Div(lanes), func(i tile.Value) {
		at := first.Add(i.Mul(lanes)).Add(s.k.Lane())
		s.k.If(at.Less(end), func() { body(at) })
	})
}

func (s sorter) put(at, slot tile.Value) {
	s.k.StoreIndex(s.sortedSlots.At(0, at), slot)
	s.k.StoreIndex(s.sortedTokens.At(0, at), slot.Div(s.TopK))
}

// scan runs body for all slots, a lane for each. Lanes past the last slot get an expert that no wave stands for.
func (s sorter) scan(body func(slot, expert tile.Value)) {
	k, inFlight := s.k, min(option.CeilDiv(s.slots(), lanes), 16)
	k.Loop(option.CeilDiv(s.slots(), inFlight*lanes), func(trip tile.Value) {
		slot := func(i int) tile.Value { return trip.Mul(inFlight).Add(i).Mul(lanes).Add(k.Lane()) }
		loaded := make([]tile.Value, inFlight)
		for i := range loaded {
			// Asking for the register starts the load.
			loaded[i] = k.ValueOf(k.Operand(k.LoadIndex(s.slotExperts.At(0, slot(i)))))
		}
		for i, expert := range loaded {
			body(slot(i), k.Select(slot(i).Less(s.slots()), expert, s.Experts+1))
		}
	})
}

// firstBlock counts each expert's slots in the LDS, and returns how many blocks the experts before the wave's own fill.
func (s sorter) firstBlock() tile.Value {
	k, cols := s.k, option.CeilDiv(s.Experts+2, lanes)*lanes
	histogram, counts := k.Shared("slots of each expert", tile.I32, 1, cols), k.Reg("counts", tile.I32, 1, cols, perLane)
	k.Zero(counts)
	k.Store(histogram, counts)
	one := k.Temp(isa.VGPR, 1)
	k.Emit("v_mov_b32", one, 1)
	s.scan(func(_, expert tile.Value) {
		k.EmitInst("ds_add_u32", isa.Inst{Addr: k.Operand(expert.Mul(4)), Data: one})
	})
	k.Load(counts, histogram)
	blocks := k.Reg("blocks", tile.F32, 1, cols, perLane)
	for i := range cols / lanes {
		filled := k.ValueOf(counts.Registers(0, i, 1)).Within(0, s.slots()+16*lanes).Add(s.rows - 1).Div(s.rows)
		k.Emit("v_cvt_f32_i32", blocks.Registers(0, i, 1), k.Select(k.Lane().Add(i*lanes).Less(s.expert), filled, 0))
	}
	total, spread := k.RowVec("blocks before", tile.F32, blocks), k.Reg("blocks before", tile.F32, 1, lanes, perLane)
	k.Reduce(total, tile.Sum, blocks)
	k.Set(spread, total)
	first := k.Temp(isa.SGPR, 1)
	k.Emit("v_readfirstlane_b32", first, integer(k, spread))
	return k.ValueOf(first)
}

// list writes the expert's slots from a position on, and returns the position after them.
func (s sorter) list(start tile.Value) tile.Value {
	k := s.k
	next := k.Var(start)
	s.scan(func(slot, expert tile.Value) {
		own, before, count := k.Temp(isa.SGPR, 2), k.Temp(isa.VGPR, 1), k.Temp(isa.SGPR, 1)
		low, high := own, own
		low.Count, high.Count, high.Reg = 1, 1, own.Reg+1
		k.Emit("v_cmp_eq_i32", own, expert, s.expert)
		k.Emit("v_mbcnt_lo_u32_b32", before, low, 0)
		k.Emit("v_mbcnt_hi_u32_b32", before, high, before)
		k.Emit("s_bcnt1_i32_b64", count, own)
		at := next.Get()
		k.If(expert.Equal(s.expert), func() { s.put(at.Add(k.ValueOf(before)).Within(0, s.blocks(s.rows)*s.rows-1), slot) })
		next.Set(at.Add(k.ValueOf(count)))
	})
	return next.Get()
}
