package check

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
)

// valueUse says where the value that a load returns can go. Machine code does not mark a load as a
// flag or as data, and this is how the two are told apart.
type valueUse struct {
	// steers says that it can reach a branch, EXEC or an address.
	steers bool
	// broadcast says that it can be stored to LDS, as one thread does with a ticket for its workgroup.
	broadcast bool
}

type registerSet [(registerCount + 63) / 64]uint64

func (s *registerSet) has(r register) bool { return s[r/64]>>(r%64)&1 != 0 }
func (s *registerSet) add(r register)      { s[r/64] |= 1 << (r % 64) }
func (s *registerSet) remove(r register)   { s[r/64] &^= 1 << (r % 64) }

func (s *registerSet) addAll(other *registerSet) (grew bool) {
	for i, word := range other {
		grew = grew || word&^s[i] != 0
		s[i] |= word
	}
	return grew
}

// carriers are the registers that hold a loaded value or something computed from it.
type carriers struct {
	// A write to an unread vector register is taken to fill other lanes, as the second side of a branch does.
	unread, read registerSet
}

// consume reports whether any of the registers is a carrier, and marks those as read.
func (c *carriers) consume(spans []span) (found bool) {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			if c.unread.has(r) || c.read.has(r) {
				found = true
				c.unread.remove(r)
				c.read.add(r)
			}
		}
	}
	return found
}

func (c *carriers) write(spans []span, carried bool) {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			if c.read.remove(r); carried {
				c.unread.add(r)
			} else if r >= firstScalar {
				c.unread.remove(r)
			}
		}
	}
}

func (st *step) jumpsIndirectly() bool { return st.Class == program.Branch && st.Target < 0 }

// successors returns the instructions that can come next, or -1 in their place.
func (st *step) successors() [2]int32 {
	if st.FallsThrough() {
		return [2]int32{st.Next, st.Target}
	} else if st.Class == program.Branch {
		return [2]int32{-1, st.Target}
	}
	return [2]int32{-1, -1}
}

// useOf follows a load's value along every path of the program.
func (c *code) useOf(load *step) valueUse {
	if load.use != nil {
		return *load.use
	}
	load.use = &valueUse{}
	var first carriers
	first.write([]span{load.dst}, true)
	reached := map[int32]*carriers{}
	var pending []int32
	pass := func(from *step, held *carriers) {
		for _, next := range from.successors() {
			if next < 0 || *held == (carriers{}) {
				continue
			}
			if reached[next] == nil {
				reached[next] = &carriers{}
			}
			if unread, read := reached[next].unread.addAll(&held.unread), reached[next].read.addAll(&held.read); unread || read {
				pending = append(pending, next)
			}
		}
	}
	for pass(load, &first); len(pending) > 0 && !load.use.steers; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		st, held := c.steps[at], *reached[at]
		c.follow(st, &held, load.use)
		pass(st, &held)
	}
	return *load.use
}

// follow takes the carriers through one instruction.
func (c *code) follow(st *step, held *carriers, use *valueUse) {
	carried := held.consume(st.reads)
	switch {
	case st.jumpsIndirectly():
		use.steers = true // The value is lost from sight, so anything may become of it.
	case !carried:
	case st.Class == program.Branch, overlap(st.writes, []span{execPair}):
		use.steers = true
	case st.Mem == nil || st.Mem.Action == memop.Shuffle:
	case held.consume(st.address), st.Mem.Space == memop.Scratch, st.Mem.Space == memop.Flat && c.hasScratch:
		use.steers = true
	case st.Mem.Space == memop.LDS, st.Mem.Space == memop.Flat && c.hasLDS:
		use.broadcast = true
	}
	held.write(st.writes, carried)
}

// isRead reports whether any path from an instruction reads what it leaves in a register.
func (c *code) isRead(from *step, r register) bool {
	// On the second side of a divergent branch, a write leaves the first side's lanes as they were.
	type place struct {
		at         int32
		otherLanes bool
	}
	holds := func(regs span) bool { return regs.has(r) }
	seen, pending := map[place]bool{}, []place{{at: from.Next}}
	for len(pending) > 0 {
		p := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; p.at < 0 || seen[p] {
			continue
		}
		seen[p] = true
		st := c.steps[p.at]
		reads := st.reads
		if st.writesHalf() {
			reads = st.sources[:]
		}
		if st.jumpsIndirectly() || slices.ContainsFunc(reads, holds) {
			return true
		} else if !p.otherLanes && slices.ContainsFunc(st.writes, holds) {
			continue
		}
		if r < firstScalar && overlap(st.writes, []span{execPair}) {
			name := st.Op.Name
			p.otherLanes = name == "s_andn2_saveexec_b64" || name == "s_xor_b64" || p.otherLanes && name != "s_or_b64"
		}
		for _, next := range st.successors() {
			pending = append(pending, place{next, p.otherLanes})
		}
	}
	return false
}

// writesHalf marks instructions that put a 16-bit result in a register. They list it as a source only because its other half stays,
// and compilers keep nothing there that was loaded whole.
func (st *step) writesHalf() bool {
	return st.Class == program.VALU && (st.Form == isa.FormSDWA || strings.Contains(st.Op.Name, "_mixlo_") || strings.Contains(st.Op.Name, "_mixhi_"))
}

// usedRegisters counts a load's registers up to the last one that is ever read.
func (c *code) usedRegisters(load *step) int {
	if load.used == nil {
		end := load.dst.end
		for end > load.dst.first && !c.isRead(load, end-1) {
			end--
		}
		load.used = new(int(end - load.dst.first))
	}
	return *load.used
}

// readsFlag reports whether an access is one with which a wave can wait for another, or take a ticket.
func (c *code) readsFlag(st *step, single bool) bool {
	if st.scope == waveScope || st.dst.empty() {
		return false
	}
	use := c.useOf(st)
	return use.steers || use.broadcast && single
}

// usesFlags reports whether any instruction of the kernel can read a flag in device memory.
func (c *code) usesFlags() bool {
	if c.anyFlags == nil {
		c.anyFlags = new(slices.ContainsFunc(c.steps, func(st *step) bool {
			return st.Mem != nil && st.mayBeAtomic() && c.readsFlag(st, true)
		}))
	}
	return *c.anyFlags
}
