package memop

import (
	"errors"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// formatted is a buffer access that converts up to four channels between memory and registers.
type formatted struct {
	address  *bufferAddress
	channels int
	// half packs 16-bit channels two to a register, starting with channel slot skip.
	half bool
	skip int
	// format is the instruction's own, for MTBUF.
	format uint8
	reg    int
}

func (c *compiler) formatted(b *bufferAddress, store bool, name string) *Op {
	f := &formatted{address: b, format: c.inst.Format}
	name, f.half = strings.CutPrefix(name, "d16_")
	name, high := strings.CutPrefix(name, "hi_")
	if high {
		f.skip = 1
	}
	if f.channels = slices.Index([]string{"x", "xy", "xyz", "xyzw"}, name) + 1; f.channels == 0 {
		return c.fail(errUnknown)
	}
	// The descriptor decides the real size, so assume a dword for each channel.
	shape := Shape{Space: Buffer, Action: Load, Bytes: 4 * f.channels}
	if b.typed {
		shape.Bytes = max(1, f.bytes(f.texel(nil)))
	}
	switch {
	case store:
		shape.Action, f.reg = Store, c.vector(c.inst.Data, f.registers())
		return &Op{shape, f.locate, f.store}
	case !c.inst.Flags.Has(isa.ToLDS):
		f.reg = c.vector(c.inst.Dst, f.registers())
		return &Op{shape, f.locate, f.load}
	case f.channels > 1 || f.half:
		return c.fail(errors.New("only one 32-bit channel can go straight to LDS"))
	}
	shape.ToLDS = true
	return &Op{shape, c.landing(f.locate, 4), f.loadToLDS}
}

func (f *formatted) registers() int {
	if f.half {
		return (f.channels + 1) / 2
	}
	return f.channels
}

func (f *formatted) texel(d *descriptor) texel {
	if !f.address.typed {
		return texel{channelBits[d.dataFormat()], numberFormat(d.numberFormat()),
			[4]uint8{d.selector(0), d.selector(1), d.selector(2), d.selector(3)}}
	}
	t := texel{bits: channelBits[f.format&15], number: numberFormat(f.format >> 4 & 7)}
	for i := range t.bits {
		t.selectors[i] = selectFirst + uint8(i)
	}
	return t
}

func (f *formatted) bytes(t texel) int { return t.position(len(t.bits)) / 8 }

func (f *formatted) locate(s *wave.State, a *Access) {
	bytes := f.bytes(f.texel(f.address.descriptor(s)))
	f.address.locate(s, a, max(bytes, 1), max(bytes, 1))
	if bytes == 0 {
		a.Global |= a.Dropped
		a.dropAll()
	}
}

// read hands each lane's converted channels to put.
func (f *formatted) read(s *wave.State, a *Access, mem Memory, put func(lane int, regs [4]uint32)) error {
	t := f.texel(f.address.descriptor(s))
	bytes := f.bytes(t)
	data := staging(s, bytes)
	if err := f.address.fetch(s, a, mem, data, bytes); err != nil {
		return err
	}
	for lanes := a.Global | a.Dropped; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		var regs [4]uint32
		for i := range f.channels {
			value := t.read(data[lane*bytes:][:bytes], i)
			if slot := i + f.skip; f.half {
				regs[slot/2] |= t.number.narrow(value) << (16 * (slot % 2))
			} else {
				regs[i] = value
			}
		}
		put(lane, regs)
	}
	return nil
}

func (f *formatted) load(s *wave.State, a *Access, mem Memory) error {
	return f.read(s, a, mem, func(lane int, regs [4]uint32) {
		for r, value := range regs[:f.registers()] {
			s.VGPR[f.reg+r][lane] = value
		}
	})
}

func (f *formatted) loadToLDS(s *wave.State, a *Access, mem Memory) error {
	return f.read(s, a, mem, func(lane int, regs [4]uint32) { poke(s.LDS, a.Second[lane], 4, regs[0]) })
}

// store writes whole elements. Channels that the instruction does not supply are zero.
func (f *formatted) store(s *wave.State, a *Access, mem Memory) error {
	t := f.texel(f.address.descriptor(s))
	bytes := f.bytes(t)
	data := staging(s, bytes)
	clear(data)
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		for i := range f.channels {
			var value uint32
			if slot := i + f.skip; f.half {
				value = t.number.widen(uint16(s.VGPR[f.reg+slot/2][lane] >> (16 * (slot % 2))))
			} else {
				value = s.VGPR[f.reg+i][lane]
			}
			t.write(data[lane*bytes:][:bytes], i, value)
		}
	}
	return f.address.send(s, a, mem, data, bytes)
}
