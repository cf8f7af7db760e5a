package address

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// checkRuns faults unless all of a pattern lies in buffers or is scratch.
func (u *Unit) checkRuns(w *Wave, m *kernel.MemoryOp, p *Pattern, shift uint64, located bool) bool {
	for _, r := range p.runs {
		if r.start()+shift >= scratchBase {
			// Runs keep too few bits to tell a wild address from scratch, or to name it.
			return u.checkWildLanes(w, m, located)
		}
		if !u.checkMapped(w, m, r.start()+shift, r.end()+shift) {
			return false
		}
	}
	return true
}

func (u *Unit) checkWildLanes(w *Wave, m *kernel.MemoryOp, located bool) bool {
	a := &u.Access
	if !located {
		m.Locate(&w.State, a)
	}
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		if addr := a.Addr[bits.TrailingZeros64(lanes)&63]; addr >= scratchBase {
			return u.checkMapped(w, m, addr, addr+1)
		}
	}
	return true
}

// checkMapped faults unless a range lies in a buffer, whether or not the instruction's value is needed.
func (u *Unit) checkMapped(w *Wave, m *kernel.MemoryOp, start, end uint64) bool {
	region := &u.targets[m.Number].Region
	if region.Holds(start, end) {
		return true
	}
	found, ok := u.memory.Find(start)
	if !ok || end > found.Mapped {
		u.Fail(w, m.Index, kernel.MemoryFault, errors.New(u.memory.Describe(max(start, found.Mapped))))
		return false
	}
	if u.Strict {
		if found.Mapped = found.End; end > found.End && u.Slack == nil {
			u.Slack = w.FaultAt(m.Index, kernel.MemoryFault, nil)
		}
	}
	*region = found
	if m.Needed && m.Action != memop.Store && !slices.Contains(u.Read, found.Start) {
		u.Read = append(u.Read, found.Start)
	}
	if m.Action != memop.Load && !slices.Contains(u.Written, found.Start) {
		u.Written = append(u.Written, found.Start)
	}
	return true
}

func (u *Unit) checkScratch(w *Wave, m *kernel.MemoryOp) bool {
	a, size := &u.Access, u.kernel.ScratchBytes
	if _, highest := a.Span(a.Scratch); highest+uint64(m.Bytes) <= uint64(size) {
		return true
	}
	for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
		if end := a.Addr[bits.TrailingZeros64(lanes)&63] + uint64(m.Bytes); end > uint64(size) {
			u.Fail(w, m.Index, kernel.MemoryFault, fmt.Errorf("scratch byte %d lies past the %d bytes that each lane has", end-1, size))
			return false
		}
	}
	return true
}

// checkLanding checks a load to LDS, whose place there moves with M0 while its pattern stays.
func (u *Unit) checkLanding(w *Wave, m *kernel.MemoryOp) {
	const m0Mask = 1<<18 - 1
	if int64(w.State.SGPR[isa.M0]&m0Mask)+m.Landing > int64(u.kernel.LDSBytes) && u.LDSOverrun == nil {
		m.Locate(&w.State, &u.Access)
		u.checkLDS(w, m)
	}
}

// checkLDS notes the first located access that lies past the workgroup's LDS.
func (u *Unit) checkLDS(w *Wave, m *kernel.MemoryOp) {
	a, size := &u.Access, uint64(u.kernel.LDSBytes)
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
			u.LDSOverrun = w.FaultAt(m.Index, kernel.MemoryFault, fmt.Errorf("it touches LDS byte %d, but the workgroup was given %d bytes", addr+uint64(m.Bytes)-1, size))
			return
		}
	}
}
