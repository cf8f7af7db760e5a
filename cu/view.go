package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// view is device memory as one instruction sees it: the die's view, behind an L1 or a scalar cache.
type view struct {
	die   *Die
	wave  *residentWave
	bits  cache.Bits
	stale *staleLines
}

// memoryFor returns where a wave's instruction takes its values from, or puts them.
func (c *CU) memoryFor(w *residentWave, m *kernel.MemoryOp) memop.Memory {
	stale := &c.vmem.stale
	if m.Space == memop.Scalar {
		stale = &c.front.stale
	}
	if m.Space == memop.LDS || m.Action == memop.Load && len(stale.copies) == 0 && c.die.Watch == 0 {
		return c.die.Stores
	}
	c.view = view{die: c.die, wave: w, bits: m.Bits, stale: stale}
	return &c.view
}

func (v *view) Read(addr uint64, dst []byte) error {
	err := v.die.Stores.Read(addr, dst)
	stale := !v.bits.BypassesL1() && v.stale.read(addr, dst)
	v.notePoll(addr, len(dst), stale)
	return err
}

func (v *view) Write(addr uint64, src []byte) error {
	for at := addr &^ (cache.LineBytes - 1); at < addr+uint64(len(src)); at += cache.LineBytes {
		v.die.keepOld(at, v.stale)
	}
	v.stale.write(addr, src)
	if host := v.wave.launch.HostMemory; v.bits.SpansDies() || host.Start <= addr && addr < host.Mapped {
		return v.die.Stores.WriteThrough(addr, src)
	}
	return v.die.Stores.Write(addr, src)
}

func (v *view) Update(u memop.Update) error {
	v.die.keepOld(u.Addr, v.stale)
	v.stale.forget(u.Addr)
	v.notePoll(u.Addr, u.Bytes, false)
	if v.wave.launch.Profile != nil && v.wave.op.Mem.Swaps {
		v.wave.countSwap(&u)
	}
	return v.die.Stores.Update(u)
}

// notePoll remembers what a watched wave reads, so that a deadlock can be explained.
func (v *view) notePoll(addr uint64, bytes int, stale bool) {
	const most = 128
	if v.die.Watch == 0 {
		return
	}
	p := Poll{Addr: addr, Bytes: min(bytes, cache.LineBytes-int(addr%cache.LineBytes)), Stale: stale, Scalar: v.wave.op.Mem.Space == memop.Scalar}
	if s := &v.wave.spin; len(s.polls) < most && !slices.Contains(s.polls, p) {
		s.polls = append(s.polls, p)
	}
}
