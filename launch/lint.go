package launch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// ArgWarnings names likely mistakes in a valid argument list: an integer where the kernel declares a float
// or the reverse, and bytes that the kernel uses but no argument sets.
func (l *Launch) ArgWarnings() []string {
	offsets, err := l.place()
	if err != nil {
		return nil
	}
	var warnings []string
	slots := typedArgs(l.Kernel)
	for i, arg := range l.Args {
		at := slices.IndexFunc(slots, func(slot hsaco.Arg) bool { return slot.Offset == offsets[i] && !isPointer(slot) })
		if at < 0 || arg.Type == "" {
			continue
		}
		if declared := declaredType(slots[at]).On(l.Code.Arch); declared != "" && declared != arg.Type && (declared.IsFloat() || arg.Type.IsFloat()) {
			warnings = append(warnings, fmt.Sprintf("argument %d is %s, but the kernel declares it as %s", i, arg, declared))
		}
	}
	if unset := l.unsetRanges(offsets); len(unset) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"the kernel uses argument bytes %s, which were never set and are zero: set them as in OFFSET=i32:5", strings.Join(unset, ", ")))
	}
	return warnings
}

// unsetRanges lists the runs of dwords that the kernel uses and no argument touches.
func (l *Launch) unsetRanges(offsets []int) []string {
	used := usedDwords(l.Code.Arch, l.Kernel)
	given := func(offset, size int) {
		used = slices.DeleteFunc(used, func(dword int) bool { return 4*dword < offset+size && offset < 4*dword+4 })
	}
	for i, arg := range l.Args {
		given(offsets[i], arg.size())
	}
	for _, slot := range l.Kernel.Args {
		if isHidden(slot) {
			given(slot.Offset, slot.Size)
		}
	}
	var ranges []string
	for len(used) > 0 {
		run := 1
		for run < len(used) && used[run] == used[0]+run {
			run++
		}
		ranges, used = append(ranges, fmt.Sprintf("%d-%d", 4*used[0], 4*(used[0]+run)-1)), used[run:]
	}
	return ranges
}

// usedDwords returns, in order, the argument dwords that scalar loads or preloading bring into a register which is
// then read. It follows the code in address order, which is enough for the prologues that load arguments.
func usedDwords(arch isa.Arch, k *hsaco.Kernel) []int {
	d := k.Descriptor
	if !d.KernargPointer {
		return nil
	}
	pointer := isa.S(userSGPRs(d.PrivateSegmentBuffer, 4)+userSGPRs(d.DispatchPointer, 2)+userSGPRs(d.QueuePointer, 2), 2)
	holds := map[uint16]int{}
	for i := range d.PreloadDwords {
		holds[uint16(d.UserSGPRs-d.PreloadDwords+i)] = d.PreloadOffset + i
	}
	var used []int
	for code := k.Code; len(code) > 0 && (pointer.Kind == isa.SGPR || len(holds) > 0); {
		inst, err := isa.Decode(arch, code)
		if err != nil {
			code = code[min(4, len(code)):] // Padding follows a preload prologue.
			continue
		}
		code = code[inst.Size:]
		for _, reg := range scalarRegisters(inst.Reads()...) {
			if dword, ok := holds[reg]; ok {
				used = append(used, dword)
			}
		}
		loads := strings.HasPrefix(inst.Op.Name, "s_load_dword") && inst.Base == pointer && inst.SOffset.Kind != isa.SGPR
		for _, reg := range scalarRegisters(inst.Writes()...) {
			delete(holds, reg)
			// Hand-written kernels mask the pointer's high half, which leaves it as it was.
			if reg-pointer.Reg < 2 && (inst.Op.Name != "s_and_b32" || inst.Src[0] != inst.Dst && inst.Src[1] != inst.Dst) {
				pointer.Kind = isa.None
			}
		}
		for i, reg := range scalarRegisters(inst.Dst) {
			if loads {
				holds[reg] = int(inst.Offset)/4 + i
			}
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}

func userSGPRs(enabled bool, count int) int {
	if enabled {
		return count
	}
	return 0
}

func scalarRegisters(operands ...isa.Operand) []uint16 {
	var registers []uint16
	for _, operand := range operands {
		for i := range uint16(operand.Count) {
			if operand.Kind == isa.SGPR {
				registers = append(registers, operand.Reg+i)
			}
		}
	}
	return registers
}
