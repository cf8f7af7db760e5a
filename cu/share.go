package cu

import (
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// issueLDS issues an instruction to the local data share.
func (c *CU) issueLDS(w *waveSlot, t int64) {
	o, sh := w.op, c.shared
	m := o.mem
	p, fresh := c.patternFor(w, m)
	if fresh {
		c.priceShared(p, w, m)
	}
	if p.reach+m.offset > int64(c.kernel.Dispatch.LDSBytes) && sh.LDSOverrun == nil && m.Bytes > 0 {
		m.Locate(&w.state, &sh.access)
		c.checkLDS(w, m)
	}
	// A transposing read with lanes off faults, whether or not its value is needed.
	if m.needed || fresh && m.transposes && w.state.Exec() != 1<<wave.Lanes-1 {
		if m.Locate(&w.state, &sh.access); !c.execute(w, m) {
			return
		}
	}
	c.issue(w, o)
	accepted := c.useLDS(w, p, t)
	if until := simd.NextSlot(accepted + simd.Slot); until > w.ready {
		c.stall(w, until, stats.StallLDSIssue)
	}
	c.advance(w, o.next)
}

// useLDS sends a wave's instruction through the LDS, and returns when it was accepted.
func (c *CU) useLDS(w *waveSlot, p *pattern, t int64) int64 {
	o := w.op
	accepted, done := c.lds.Issue(int(w.simd), t, o.mem.transfer, int64(p.cycles))
	w.completeLGKM(newCompletion(done, o.index))
	c.counters[stats.LDSCycles] += int64(p.cycles)
	c.counters[stats.LDSConflictCycles] += int64(p.conflicts)
	c.counters[stats.LDSBytes] += o.mem.ldsBytes
	c.counters[stats.LDSLatency] += done + lead - accepted
	if c.observed {
		c.observeEnd(w.log.last, done)
		if profile := c.shared.Profile; profile != nil {
			profile[o.index].ConflictCycles += int64(p.conflicts)
		}
	}
	return accepted
}

// bankCost is the price of an LDS instruction for one value of its address register.
// The same values recur in every workgroup, so a die remembers the last few.
type bankCost struct {
	op                *memoryOp
	exec              uint64
	cycles, conflicts int32
	reach             int64
	addresses         wave.Vec
}

// priceShared fills the pattern of an LDS instruction.
func (c *CU) priceShared(p *pattern, w *waveSlot, m *memoryOp) {
	sh := c.shared
	if m.pattern == 0 {
		m.Locate(&w.state, &sh.access)
		c.priceBanks(p, m)
		return
	}
	addresses, exec := &w.state.VGPR[m.address], w.state.Exec()
	known := &sh.bankCosts[(addresses[0]+addresses[wave.Lanes-1]<<12+uint32(m.number)<<20+uint32(m.number))*0x9e3779b9>>24]
	if known.op == m && known.exec == exec && known.addresses == *addresses {
		p.cycles, p.conflicts, p.reach = known.cycles, known.conflicts, known.reach
		return
	}
	m.Locate(&w.state, &sh.access)
	c.priceBanks(p, m)
	known.op, known.exec, known.addresses = m, exec, *addresses
	known.cycles, known.conflicts, known.reach = p.cycles, p.conflicts, p.reach
}

// priceBanks fills a pattern from the located access.
func (c *CU) priceBanks(p *pattern, m *memoryOp) {
	a, offsets := &c.shared.access, &c.shared.offsets
	p.cycles, p.conflicts, p.reach = 0, 0, 0
	if m.banks == nil {
		return
	}
	var last uint32
	for lane, addr := range a.Addr {
		offsets[lane] = uint32(addr)
		last = max(last, uint32(addr)&-uint32(a.LDS>>lane&1))
	}
	cost := m.banks.Cost(offsets, a.LDS)
	if m.TwoAddresses {
		second := m.banks.Cost(&a.Second, a.LDS)
		cost.Cycles, cost.Conflicts = cost.Cycles+second.Cycles, cost.Conflicts+second.Conflicts
		for lanes := a.LDS; lanes != 0; lanes &= lanes - 1 {
			last = max(last, a.Second[bits.TrailingZeros64(lanes)&63])
		}
	}
	if c.kernel.Ideal.Banks {
		cost.Cycles, cost.Conflicts = cost.Cycles-cost.Conflicts, 0
	}
	p.cycles, p.conflicts, p.reach = int32(cost.Cycles), int32(cost.Conflicts), int64(last)+int64(m.Bytes)-m.offset
}

// checkLanding checks a load to LDS, whose place there moves with M0 while its pattern stays.
func (c *CU) checkLanding(w *waveSlot, m *memoryOp) {
	const m0Mask = 1<<18 - 1
	if int64(w.state.SGPR[isa.M0]&m0Mask)+m.landing > int64(c.kernel.Dispatch.LDSBytes) && c.shared.LDSOverrun == nil {
		m.Locate(&w.state, &c.shared.access)
		c.checkLDS(w, m)
	}
}

// checkLDS notes the first located access that lies past the workgroup's LDS.
func (c *CU) checkLDS(w *waveSlot, m *memoryOp) {
	a, size := &c.shared.access, uint64(c.kernel.Dispatch.LDSBytes)
	lanes := a.LDS
	if m.ToLDS {
		lanes = a.Global
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros64(lanes)
		addr := a.Addr[lane]
		if m.ToLDS {
			addr = 0
		}
		if m.TwoAddresses || m.ToLDS {
			addr = max(addr, uint64(a.Second[lane]))
		}
		if addr+uint64(m.Bytes) > size {
			c.shared.LDSOverrun = w.fault(MemoryFault, fmt.Errorf("it touches LDS byte %d, but the workgroup was given %d bytes", addr+uint64(m.Bytes)-1, size))
			return
		}
	}
}

// execute moves the data of the located access, and reports whether that worked.
func (c *CU) execute(w *waveSlot, m *memoryOp) bool {
	if m.Action == memop.Control {
		const picosPerTick = 10_000
		clock := c.shared.Clock
		w.state.Cycle, w.state.Ticks = uint64(clock.EarlierCycles+w.ready), uint64((clock.EarlierPicos+clock.Picos(w.ready))/picosPerTick)
	}
	err := m.Execute(&w.state, &c.shared.access, c.shared.Stores)
	if err != nil {
		c.fail(w, MemoryFault, err)
	}
	return err == nil
}
