package hbm

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
)

// Memory moves to another stack every 4 KiB, and to another channel of it every 256 bytes.
const (
	stackShift   = 12 - cache.LineShift
	channelShift = 8 - cache.LineShift
)

// Interleave maps lines to stacks, by the MI300 address hash that Linux documents in drivers/ras/amd/atl/dehash.c.
// The hash is of physical addresses, so this takes each buffer to be contiguous.
type Interleave struct{ shift uint8 }

// NewInterleave returns a device's mapping.
func NewInterleave(d *device.Device) Interleave {
	return Interleave{shift: uint8(bits.TrailingZeros(uint(d.HBM.Stacks)))}
}

// Stacks returns the number of stacks.
func (v Interleave) Stacks() int { return 1 << v.shift }

// Stack returns the stack that holds a line.
func (v Interleave) Stack(line uint64) int {
	page := line >> stackShift
	stack, _ := flips(page >> (v.shift & 63))
	return int(page^stack) & (1<<(v.shift&63) - 1)
}

// Local returns a line's number within its stack.
func (v Interleave) Local(line uint64) uint64 {
	const within = 1<<stackShift - 1
	return line>>(v.shift&63)&^within | line&within
}

// Channel returns the channel of the line with a number local to the stack.
func (s *Stack) Channel(local uint64) int {
	// The hash also takes the bits that Local drops. Within one stack they follow its flips.
	stack, channel := flips(local >> stackShift)
	return int(local>>channelShift^stack^channel) & (len(s.history) - 1)
}

// flips returns what the address bits above the stack's invert in the numbers of the stack and of the channel.
// They fold into seven: four for the channel, one for the stack on an I/O die, and two for that die.
func flips(above uint64) (stack, channel uint64) {
	folded := above ^ above>>14
	folded ^= folded >> 7
	return folded>>5&3 | folded>>2&4, folded & 15
}
