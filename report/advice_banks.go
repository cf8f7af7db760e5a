package report

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds/banks"
)

func (r *Run) conflictRule(atomics bool) rule {
	conflict := rule{
		kind: "bank-conflict", total: r.LDS.ActiveCycles, message: "LDS bank conflicts take %s of the LDS cycles.",
		fix: "Pad or swizzle the rows.", command: r.banksCommand,
		waste: func(in *Instruction) int64 {
			if in.updatesLDS() != atomics {
				return 0
			}
			return in.ConflictCycles
		},
		detail: func(in *Instruction) string {
			return fmt.Sprintf("%.3g times its conflict-free cycles", r.conflictFactor(in))
		},
	}
	if atomics {
		conflict.kind, conflict.message = "atomic-conflict", "LDS atomics whose lanes meet at an address or in a bank take turns, for %s of the LDS cycles."
		conflict.fix = "Combine the lanes' values first, or give neighbouring lanes their own copies of the counters. Padding does not part lanes that share an address."
		conflict.command = nil
	}
	return conflict
}

// conflictFactor is an LDS instruction's time over its time without conflicts.
func (r *Run) conflictFactor(in *Instruction) float64 {
	model, err := banks.For(r.dev.Arch, in.inst.Op.Name)
	if err != nil {
		return 1 + ratio(in.ConflictCycles, in.Executions)
	}
	return 1 + ratio(in.ConflictCycles, in.Executions*int64(max(model.Cycles, 1)*max(model.Addresses, 1)))
}

// banksCommand returns the command that shows an instruction's worst conflict and looks for a layout without it,
// or "" if the profile has no addresses for it.
func (r *Run) banksCommand(in *Instruction) string {
	if in.worst == nil {
		return ""
	}
	// The banks depend on the architecture alone, so this also serves for a GPU from a device file.
	gpu := map[isa.Arch]string{isa.GFX942: "mi300x", isa.GFX950: "mi355x"}[r.dev.Arch]
	if builtin, err := device.Load(gpu); err != nil || builtin.LDS.Bytes < r.Setup.LDSBytes {
		return ""
	}
	lanes, addresses := in.worst.Lanes, in.worst.Addresses[:bits.Len64(in.worst.Lanes)]
	// Moving all lanes by whole rows of the banks changes no conflict, and makes the numbers shorter.
	const rowOfBanks = 256
	base := ^uint32(0)
	for _, lane := range banks.Lanes(lanes) {
		base = min(base, addresses[lane]/rowOfBanks*rowOfBanks)
	}
	list, strided := make([]string, len(addresses)), lanes == ^uint64(0)
	for lane, address := range addresses {
		if list[lane] = "-"; lanes>>lane&1 != 0 {
			list[lane] = fmt.Sprint(address - base)
		}
		strided = strided && address-base == uint32(lane)*(addresses[1]-base)
	}
	words := []string{"cdnasim", "banks", "--gpu", gpu, "--instruction", in.inst.Op.Name}
	if strided {
		return plain.Shell(append(words, "--stride", list[1])...)
	}
	return plain.Shell(append(words, "--addresses="+strings.Join(list, ","))...)
}
