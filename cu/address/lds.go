package address

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// LDS prices an LDS instruction, and reports whether it has to be executed. If so, Access is set.
func (u *Unit) LDS(w *Wave, m *kernel.MemoryOp) (p *Pattern, execute bool) {
	p, fresh := u.patternFor(w, m)
	if fresh {
		cost := u.bankCost(w, m)
		p.Cycles, p.Conflicts, p.reach = cost.Cycles, cost.Conflicts, max(cost.End-m.Offset, 0)
	}
	if !u.InLDS(p, m) && u.LDSOverrun == nil && m.Bytes > 0 {
		m.Locate(&w.State, &u.Access)
		u.checkLDS(w, m)
	}
	// A transposing read with lanes off faults, whether or not its value is needed.
	if execute = m.Needed || fresh && m.Transposes && w.State.Exec() != 1<<wave.Lanes-1; execute {
		m.Locate(&w.State, &u.Access)
	}
	return p, execute
}

// InLDS reports whether an LDS instruction with some pattern stays within its workgroup's allocation.
func (u *Unit) InLDS(p *Pattern, m *kernel.MemoryOp) bool {
	return p.reach+m.Offset <= int64(u.kernel.LDSBytes)
}

// knownCost is the price of an LDS instruction for one value of its address register.
// The same values recur in every workgroup, so a unit remembers the last few.
type knownCost struct {
	op   *kernel.MemoryOp
	exec uint64
	lds.BankCost
	addresses wave.Vec
}

func (u *Unit) bankCost(w *Wave, m *kernel.MemoryOp) lds.BankCost {
	if m.Pattern == 0 {
		m.Locate(&w.State, &u.Access)
		return u.LocatedBankCost(m)
	}
	addresses, exec := &w.State.VGPR[m.Address], w.State.Exec()
	known := &u.bankCosts[(addresses[0]+addresses[wave.Lanes-1]<<12+uint32(m.Number)<<20+uint32(m.Number))*0x9e3779b9>>24]
	if known.op != m || known.exec != exec || known.addresses != *addresses {
		m.Locate(&w.State, &u.Access)
		known.op, known.exec, known.addresses, known.BankCost = m, exec, *addresses, u.LocatedBankCost(m)
	}
	return known.BankCost
}

// LocatedBankCost prices the lanes of Access that reach the LDS, as those of a flat instruction may.
func (u *Unit) LocatedBankCost(m *kernel.MemoryOp) lds.BankCost {
	cost := m.LDS.BankCost(&u.Access, &u.offsets)
	if u.ideal.Banks {
		cost.Cycles, cost.Conflicts = cost.Cycles-cost.Conflicts, 0
	}
	return cost
}
