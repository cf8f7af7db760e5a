// Package lds times a compute unit's local data share: its banks, and the two ports that the SIMDs share in pairs.
package lds

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
)

const (
	lanes        = 64
	addressBytes = 4
	// maxQueue bounds the device's lds.queue.
	maxQueue = 64
)

// Transfer is what an instruction moves over its port, in cycles.
type Transfer struct{ in, out int32 }

// NewTransfer returns the port time of an instruction whose lanes each send and receive some bytes of data.
func NewTransfer(d *device.Device, sent, received int) Transfer {
	t := Transfer{out: int32(math.Ceil(float64(lanes*received) / d.LDS.ReadBytesPerCycle))}
	if sent > 0 {
		t.in = int32(math.Ceil(float64(lanes*(addressBytes+sent)) / d.LDS.WriteBytesPerCycle))
	}
	return t
}

// Unit is the LDS of one compute unit. It serves instructions in the order in which they issue.
type Unit struct {
	banksFree int64
	latency   int64
	depth     uint32
	ports     [2]port
}

type port struct {
	inFree, outFree int64
	// served holds when each of the last instructions left the queue.
	count  uint32
	served [maxQueue]int64
}

// New returns an idle unit. lead is taken off its latency, for what the wave itself spends before using a result.
func New(d *device.Device, lead int64) Unit {
	return Unit{latency: int64(d.LDS.LatencyCycles) - lead, depth: uint32(d.LDS.Queue)}
}

// Issue starts an instruction that holds the banks for some cycles.
// It returns when the port's queue has room for it, and when it completes.
func (u *Unit) Issue(simd int, t int64, transfer Transfer, bankCycles int64) (accepted, done int64) {
	p := &u.ports[simd>>1&1]
	accepted = max(t, p.served[(p.count-u.depth)%maxQueue])
	start := max(accepted, u.banksFree)
	u.banksFree = start + bankCycles
	end := u.banksFree
	if transfer.in > 0 {
		p.inFree = max(p.inFree, accepted) + int64(transfer.in)
		end = max(end, p.inFree)
	}
	if transfer.out > 0 {
		p.outFree = max(p.outFree, start) + int64(transfer.out)
		end = max(end, p.outFree)
	}
	p.served[p.count%maxQueue] = end
	p.count++
	return accepted, end + u.latency
}
