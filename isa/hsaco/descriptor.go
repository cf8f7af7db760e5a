package hsaco

import (
	"encoding/binary"
	"fmt"
)

var le = binary.LittleEndian

// Byte offsets of the kernel descriptor's words, from LLVM's AMDGPU usage guide.
const (
	descriptorBytes = 64

	atLDS, atScratch, atKernarg, atEntry    = 0, 4, 8, 16
	atRsrc3, atRsrc1, atRsrc2, atProperties = 44, 48, 52, 56
)

// A descriptorFlag and a descriptorField each tie a member of Descriptor to its bits.
type descriptorFlag struct {
	value   *bool
	at, bit int
}

// A field's value is (bits + bias) * unit.
type descriptorField struct {
	name                       string
	value                      *int
	at, bit, width, bias, unit int
}

func (d *Descriptor) flags() []descriptorFlag {
	return []descriptorFlag{
		{&d.Split, atRsrc3, 16},
		{&d.DX10Clamp, atRsrc1, 21}, {&d.IEEE, atRsrc1, 23}, {&d.FP16Overflow, atRsrc1, 26},
		{&d.Scratch, atRsrc2, 0}, {&d.WorkgroupInfo, atRsrc2, 10},
		{&d.WorkgroupID[0], atRsrc2, 7}, {&d.WorkgroupID[1], atRsrc2, 8}, {&d.WorkgroupID[2], atRsrc2, 9},
		{&d.PrivateSegmentBuffer, atProperties, 0}, {&d.DispatchPointer, atProperties, 1},
		{&d.QueuePointer, atProperties, 2}, {&d.KernargPointer, atProperties, 3},
		{&d.DispatchID, atProperties, 4}, {&d.FlatScratchInit, atProperties, 5},
		{&d.PrivateSegmentSize, atProperties, 6}, {&d.DynamicStack, atProperties, 11},
	}
}

func (d *Descriptor) fields() []descriptorField {
	return []descriptorField{
		{"LDS size", &d.LDSBytes, atLDS, 0, 32, 0, 1},
		{"scratch size", &d.ScratchBytes, atScratch, 0, 32, 0, 1},
		{"argument size", &d.KernargBytes, atKernarg, 0, 32, 0, 1},
		{"accumulator offset", &d.AccumOffset, atRsrc3, 0, 6, 1, 4},
		{"vector register count", &d.VectorRegisters, atRsrc1, 0, 6, 1, 8},
		{"scalar register count", &d.ScalarRegisters, atRsrc1, 6, 4, 1, 8},
		{"user SGPR count", &d.UserSGPRs, atRsrc2, 1, 5, 0, 1},
		{"work-item ID count", &d.WorkitemIDs, atRsrc2, 11, 2, 0, 1},
		{"preload length", &d.PreloadDwords, atProperties, 16, 7, 0, 1},
		{"preload offset", &d.PreloadOffset, atProperties, 23, 9, 0, 1},
	}
}

const floatModeBit = 12

// decodeDescriptor also returns the distance from the descriptor to the kernel's entry.
func decodeDescriptor(raw []byte) (d Descriptor, toEntry uint64) {
	for _, f := range d.flags() {
		*f.value = le.Uint32(raw[f.at:])>>f.bit&1 != 0
	}
	for _, f := range d.fields() {
		bits := int(le.Uint32(raw[f.at:])>>f.bit) & (1<<f.width - 1)
		*f.value = (bits + f.bias) * f.unit
	}
	d.FloatMode = uint8(le.Uint32(raw[atRsrc1:]) >> floatModeBit)
	return d, le.Uint64(raw[atEntry:])
}

func (d Descriptor) encode(raw []byte, toEntry uint64) error {
	set := func(at int, bits uint32) { le.PutUint32(raw[at:], le.Uint32(raw[at:])|bits) }
	for _, f := range d.flags() {
		if *f.value {
			set(f.at, 1<<f.bit)
		}
	}
	for _, f := range d.fields() {
		bits := (*f.value+f.unit-1)/f.unit - f.bias
		if bits < 0 || bits >= 1<<f.width {
			return fmt.Errorf("the %s is %d, and must be from %d to %d", f.name, *f.value, f.bias*f.unit, (1<<f.width-1+f.bias)*f.unit)
		}
		set(f.at, uint32(bits)<<f.bit)
	}
	set(atRsrc1, uint32(d.FloatMode)<<floatModeBit)
	le.PutUint64(raw[atEntry:], toEntry)
	return nil
}

// EnabledUserSGPRs counts the user SGPRs that the descriptor's flags and preload fill.
func (d Descriptor) EnabledUserSGPRs() int {
	count := d.PreloadDwords
	for _, user := range []struct {
		on    bool
		sgprs int
	}{
		{d.PrivateSegmentBuffer, 4}, {d.DispatchPointer, 2}, {d.QueuePointer, 2}, {d.KernargPointer, 2},
		{d.DispatchID, 2}, {d.FlatScratchInit, 2}, {d.PrivateSegmentSize, 1},
	} {
		if user.on {
			count += user.sgprs
		}
	}
	return count
}

func alignUp[T int | uint64](n, unit T) T { return (n + unit - 1) / unit * unit }
