// Package lds times a compute unit's local data share: its banks, and the two ports that the SIMDs share in pairs.
package lds

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
)

// maxQueue bounds the device's lds.queue.
const maxQueue = 64

// Unit is the LDS of one compute unit. It serves instructions in the order in which they issue.
type Unit struct {
	banksFree int64
	latency   int64
	// Only a power of two of each port's ring is used, given as a mask, which keeps it in few lines of the host's cache.
	depth, mask uint32
	ports       [2]port
}

type port struct {
	inFree, outFree int64
	// served holds when each of the last instructions left the queue.
	count  uint32
	served [maxQueue]int64
}

// New returns an idle unit. lead is taken off its latency, for what the wave itself spends before using a result.
func New(d *device.Device, lead int64) Unit {
	return Unit{latency: int64(d.LDS.LatencyCycles) - lead, depth: uint32(d.LDS.Queue), mask: 1<<bits.Len(uint(d.LDS.Queue-1)) - 1}
}

// Issue starts an instruction that holds the banks for some cycles.
// It returns when the inbound port is free and its queue has room, and when it completes.
func (u *Unit) Issue(simd int, t int64, inst *Instruction, bankCycles int64) (accepted, done int64) {
	p := &u.ports[simd>>1&1]
	accepted = max(t, p.inFree, p.served[(p.count-u.depth)&u.mask%maxQueue])
	p.inFree = accepted + int64(inst.inCycles)
	start := max(accepted, u.banksFree)
	u.banksFree = start + bankCycles
	end := max(u.banksFree, p.inFree)
	if inst.outCycles > 0 {
		p.outFree = max(p.outFree, start) + int64(inst.outCycles)
		end = max(end, p.outFree)
	}
	p.served[p.count&u.mask%maxQueue] = end
	p.count++
	return accepted, end + u.latency
}

// Prefetch prepares the host for the next instructions.
func (u *Unit) Prefetch() {
	for i := range u.ports {
		hostcpu.PrefetchValue(&u.ports[i].inFree)
		hostcpu.Prefetch(u.ports[i].served[:u.mask%maxQueue+1])
	}
}
