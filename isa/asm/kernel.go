package asm

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// kernel is an .amdhsa_kernel block.
type kernel struct {
	name     string
	at       cursor
	settings map[string]expression
}

const (
	settingPrefix = ".amdhsa_"
	// namedSGPRs are VCC, flat scratch and the XNACK mask, which follow the numbered registers.
	namedSGPRs = 6
	maxSGPRs   = 102
	maxVGPRs   = 512
)

// setting ties a directive of the block to a part of the descriptor.
type setting struct {
	name             string
	initial, highest int64
	get              func() int64
	set              func(int64)
}

const required = -1

func flagSetting(name string, value *bool, initial int64) setting {
	get := func() int64 {
		if *value {
			return 1
		}
		return 0
	}
	return setting{name, initial, 1, get, func(n int64) { *value = n != 0 }}
}

func countSetting(name string, value *int, initial, highest int64) setting {
	return setting{name, initial, highest, func() int64 { return int64(*value) }, func(n int64) { *value = int(n) }}
}

func modeSetting(name string, mode *uint8, shift int, initial int64) setting {
	return setting{name, initial, 3, func() int64 { return int64(*mode >> shift & 3) }, func(n int64) { *mode |= uint8(n) << shift }}
}

// settingsOf lists the directives in the order in which LLVM prints them. The register counts are not rounded.
func settingsOf(d *hsaco.Descriptor) []setting {
	return []setting{
		countSetting("group_segment_fixed_size", &d.LDSBytes, 0, math.MaxInt32),
		countSetting("private_segment_fixed_size", &d.ScratchBytes, 0, math.MaxInt32),
		countSetting("kernarg_size", &d.KernargBytes, 0, hsaco.MaxKernargBytes),
		countSetting("user_sgpr_count", &d.UserSGPRs, 0, 31),
		flagSetting("user_sgpr_private_segment_buffer", &d.PrivateSegmentBuffer, 0),
		flagSetting("user_sgpr_dispatch_ptr", &d.DispatchPointer, 0),
		flagSetting("user_sgpr_queue_ptr", &d.QueuePointer, 0),
		flagSetting("user_sgpr_kernarg_segment_ptr", &d.KernargPointer, 0),
		flagSetting("user_sgpr_dispatch_id", &d.DispatchID, 0),
		flagSetting("user_sgpr_flat_scratch_init", &d.FlatScratchInit, 0),
		countSetting("user_sgpr_kernarg_preload_length", &d.PreloadDwords, 0, 16),
		countSetting("user_sgpr_kernarg_preload_offset", &d.PreloadOffset, 0, 511),
		flagSetting("user_sgpr_private_segment_size", &d.PrivateSegmentSize, 0),
		flagSetting("uses_dynamic_stack", &d.DynamicStack, 0),
		flagSetting("enable_private_segment", &d.Scratch, 0),
		flagSetting("system_sgpr_workgroup_id_x", &d.WorkgroupID[0], 1),
		flagSetting("system_sgpr_workgroup_id_y", &d.WorkgroupID[1], 0),
		flagSetting("system_sgpr_workgroup_id_z", &d.WorkgroupID[2], 0),
		flagSetting("system_sgpr_workgroup_info", &d.WorkgroupInfo, 0),
		countSetting("system_vgpr_workitem_id", &d.WorkitemIDs, 0, 3),
		countSetting("next_free_vgpr", &d.VectorRegisters, required, maxVGPRs),
		countSetting("next_free_sgpr", &d.ScalarRegisters, required, maxSGPRs),
		countSetting("accum_offset", &d.AccumOffset, required, 256),
		modeSetting("float_round_mode_32", &d.FloatMode, 0, 0),
		modeSetting("float_round_mode_16_64", &d.FloatMode, 2, 0),
		modeSetting("float_denorm_mode_32", &d.FloatMode, 4, 0),
		modeSetting("float_denorm_mode_16_64", &d.FloatMode, 6, 3),
		flagSetting("dx10_clamp", &d.DX10Clamp, 1),
		flagSetting("ieee_mode", &d.IEEE, 1),
		flagSetting("fp16_overflow", &d.FP16Overflow, 0),
		flagSetting("tg_split", &d.Split, 0),
	}
}

// inertSettings gives the highest value of the directives that leave the descriptor as it is.
// The named SGPRs are always reserved, and traps on exceptions are not supported.
var inertSettings = map[string]int64{
	"reserve_vcc": 1, "reserve_xnack_mask": 1, "reserve_flat_scratch": 1,
	"exception_fp_ieee_invalid_op": 0, "exception_fp_denorm_src": 0, "exception_fp_ieee_div_zero": 0, "exception_fp_ieee_overflow": 0,
	"exception_fp_ieee_underflow": 0, "exception_fp_ieee_inexact": 0, "exception_int_div_zero": 0,
}

var settingLimits = func() map[string]int64 {
	limits := maps.Clone(inertSettings)
	for _, s := range settingsOf(&hsaco.Descriptor{}) {
		limits[s.name] = s.highest
	}
	return limits
}()

func (a *assembler) openKernel(c *cursor) error {
	k := &kernel{at: *c, settings: map[string]expression{}}
	s, err := a.namedSymbol(c)
	if err != nil {
		return err
	}
	if s.isKernel {
		return k.at.errorf("kernel %s already has an .amdhsa_kernel block", s.name)
	}
	k.name, s.isKernel = s.name, true
	a.open, a.kernels = k, append(a.kernels, k)
	return nil
}

func (a *assembler) kernelDirective(directive string, at cursor, c *cursor) error {
	if directive == ".end_amdhsa_kernel" {
		a.open = nil
		return c.expectEnd()
	}
	name := strings.TrimPrefix(directive, settingPrefix)
	if _, ok := settingLimits[name]; !ok {
		return at.errorf("%v", suggest.Unknown("kernel setting", name, slices.Sorted(maps.Keys(settingLimits))))
	}
	if earlier, ok := a.open.settings[name]; ok {
		return at.errorf("%s is already set on line %d", directive, earlier.at.number)
	}
	e, err := a.expression(c)
	if err != nil {
		return err
	}
	a.open.settings[name] = a.keep(e)
	return c.expectEnd()
}

func (a *assembler) settingValues(k *kernel) (map[string]int64, error) {
	values := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(k.settings)) {
		e, highest := k.settings[name], settingLimits[name]
		n, err := a.number(e)
		switch {
		case err != nil:
			return nil, err
		case n != 0 && highest == 0:
			return nil, e.at.errorf("%s%s is not supported: set it to 0", settingPrefix, name)
		case n < 0 || n > highest:
			return nil, e.at.errorf("%s%s is %d, and must be from 0 to %d", settingPrefix, name, n, highest)
		}
		values[name] = n
	}
	return values, nil
}

// describe evaluates a block once every symbol is known.
func (a *assembler) describe(k *kernel) (*hsaco.Kernel, error) {
	values, err := a.settingValues(k)
	if err != nil {
		return nil, err
	}
	out := &hsaco.Kernel{Name: k.name}
	d := &out.Descriptor
	for _, s := range settingsOf(d) {
		value, given := values[s.name]
		if !given {
			if value = s.initial; value == required {
				return nil, k.at.errorf("kernel %s needs %s%s", k.name, settingPrefix, s.name)
			}
		}
		s.set(value)
	}
	if most := alignUp(max(d.VectorRegisters, 1), 4); d.AccumOffset < 4 || d.AccumOffset%4 != 0 || d.AccumOffset > most {
		return nil, k.settings["accum_offset"].at.errorf("the AGPRs must start at a multiple of 4 from 4 to %d, the end of the vector registers", most)
	}
	if e, given := k.settings["user_sgpr_count"]; given && d.UserSGPRs < d.EnabledUserSGPRs() {
		return nil, e.at.errorf("the other settings need %d user SGPRs", d.EnabledUserSGPRs())
	}
	out.VGPRs, out.AGPRs = min(d.VectorRegisters, d.AccumOffset), max(d.VectorRegisters-d.AccumOffset, 0)
	out.SGPRs = d.ScalarRegisters + namedSGPRs
	d.VectorRegisters, d.ScalarRegisters = alignUp(max(d.VectorRegisters, 1), 8), alignUp(out.SGPRs, 8)
	return out, nil
}

func alignUp[T int | int64](n, unit T) T { return (n + unit - 1) / unit * unit }
