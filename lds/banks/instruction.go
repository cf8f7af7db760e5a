// Package banks models how the LDS serves one instruction: which lanes go together in a phase,
// which of them collide in a bank, and what that costs. It also solves for a swizzle or
// padding under which a set of access patterns does not collide.
package banks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa"
)

// WordBytes is the width of a bank.
const WordBytes = 4

// AllLanes is the lane mask of a whole wave.
const AllLanes = ^uint64(0)

// Instruction says how the LDS serves one DS opcode. Values are shared: do not change them.
type Instruction struct {
	Name string
	// Bytes is what one lane moves at one address, or 0 if the opcode touches no bank.
	Bytes int
	// Addresses is 2 for the read2, write2 and wrxchg2 families, whose two address sets are served in turn.
	Addresses int
	// Atomic means that lanes with equal addresses take turns instead of sharing one access.
	Atomic bool
	// Banks is the number of banks that the opcode spreads over.
	Banks int
	// Phases holds the masks of the lanes that are served together. Only they can collide.
	Phases []uint64
	// Cycles is the cost of one address set without conflicts.
	Cycles int
	// Basis is "documented", "measured" or "inferred", and Source says by whom or from what.
	Basis, Source string

	// A slot is the run of banks under one aligned access.
	slotShift, slotMask uint32
	// depth is the number of turns that a phase takes at best, and weight the cycles of a turn.
	depth, weight int
}

// For returns the model of a DS instruction, given its mnemonic.
func For(arch isa.Arch, mnemonic string) (*Instruction, error) {
	name := strings.ToLower(strings.TrimSpace(mnemonic))
	if in, ok := instructions[arch][name]; ok {
		return in, nil
	}
	if _, ok := instructions[isa.GFX950][name]; ok {
		return nil, fmt.Errorf("%s exists on gfx950 but not on %s", name, arch)
	}
	return nil, suggest.Unknown("LDS instruction", name, slices.Sorted(maps.Keys(instructions[arch])))
}

// Alignment is the multiple that every address must be to run at full speed.
func (in *Instruction) Alignment() int {
	if in.Bytes == 12 {
		return 16
	}
	return max(in.Bytes, 1)
}
