package memop

import (
	"errors"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// buffer compiles the MUBUF and MTBUF encodings.
func (c *compiler) buffer() *Op {
	_, name, _ := strings.Cut(c.inst.Op.Name, "_")
	if name == "wbl2" || name == "inv" {
		return control(Buffer)
	}
	b := c.bufferAddress()
	verb, rest, _ := strings.Cut(name, "_")
	toLDS := c.inst.Flags.Has(isa.ToLDS)
	if toLDS && verb != "load" {
		return c.fail(errors.New("only loads can go straight to LDS"))
	}
	if components, ok := strings.CutPrefix(rest, "format_"); ok {
		return c.formatted(b, verb == "store", components)
	}
	if verb == "atomic" {
		kind := c.memoryAtomic(rest)
		return c.atomic(Buffer, kind, b.locator(kind.bytes, kind.bytes))
	}
	e := c.element(rest)
	locate := b.locator(e.bytes, min(e.bytes, 4))
	switch {
	case toLDS:
		return c.loadToLDS(Buffer, e, locate, b.fetch)
	case verb == "load":
		return c.load(Buffer, e, locate, b.fetch)
	case verb == "store":
		return c.store(Buffer, e, locate, b.send)
	}
	return c.fail(errUnknown)
}

// descriptor is a buffer resource, as four scalar registers hold it.
type descriptor [4]uint32

func (d *descriptor) base() uint64         { return uint64(d[1]&0xffff)<<32 | uint64(d[0]) }
func (d *descriptor) stride() uint64       { return uint64(d[1] >> 16 & 0x3fff) }
func (d *descriptor) swizzles() bool       { return d[1]>>31 != 0 }
func (d *descriptor) records() uint64      { return uint64(d[2]) }
func (d *descriptor) selector(i int) uint8 { return uint8(d[3] >> (3 * i) & 7) }
func (d *descriptor) numberFormat() uint8  { return uint8(d[3] >> 12 & 7) }
func (d *descriptor) dataFormat() uint8    { return uint8(d[3] >> 15 & 15) }
func (d *descriptor) indexStride() uint64  { return 8 << (d[3] >> 21 & 3) }
func (d *descriptor) addsLane() bool       { return d[3]>>23&1 != 0 }

// bufferAddress holds the operands from which a buffer instruction forms its addresses.
type bufferAddress struct {
	resource      int
	index, offset laneSource
	scalar        scalarSource
	immediate     uint32
	// formatted instructions need the descriptor's format bits, which otherwise can extend its stride.
	formatted bool
	// typed instructions carry their own format.
	typed bool
}

func (c *compiler) bufferAddress() *bufferAddress {
	indexed, offsetPart := c.inst.Flags.Has(isa.IdxEn), 0
	if indexed {
		offsetPart = 1
	}
	return &bufferAddress{
		resource:  c.scalars(c.inst.Base, 4),
		index:     c.laneValues(indexed, 0),
		offset:    c.laneValues(c.inst.Flags.Has(isa.OffEn), offsetPart),
		scalar:    c.source(c.inst.SOffset),
		immediate: uint32(c.inst.Offset),
		formatted: strings.Contains(c.inst.Op.Name, "_format_"),
		typed:     c.inst.Op.Encoding == isa.MTBUF,
	}
}

func (b *bufferAddress) descriptor(s *wave.State) *descriptor {
	return (*descriptor)(s.SGPR[b.resource:])
}

// swizzled reports whether records are interleaved. With no index there is nothing to interleave:
// HipKittens sets the bit on buffers that it addresses linearly.
func (b *bufferAddress) swizzled(d *descriptor) bool {
	return d.swizzles() && (b.index != absent || d.addsLane())
}

func (b *bufferAddress) locator(bytes, unit int) locator {
	return func(s *wave.State, a *Access) { b.locate(s, a, bytes, unit) }
}

// locate finds the lanes' addresses and checks their range in whole units of bytes.
//
// The scalar offset counts towards the check, although the manuals leave it out. AMD's emulator
// was corrected to count it, to match gfx950 hardware (ROCm/rocm-systems PR 10928).
func (b *bufferAddress) locate(s *wave.State, a *Access, bytes, unit int) {
	d, scalar := b.descriptor(s), uint64(b.scalar.read(s))
	a.Global = s.Exec()
	switch {
	case d.dataFormat() == 0 && !d.addsLane() && !b.typed:
		a.dropAll() // A descriptor with no format is unbound.
	case b.index == absent && !d.addsLane():
		largest := spread(&a.Addr, b.offset.read(s), b.immediate, d.base()+scalar)
		if scalar+uint64(largest)+uint64(bytes) > d.records() {
			a.checkBytes(d.base()+d.records(), bytes, unit)
		}
	default:
		b.locateRecords(s, a, d, scalar)
		if b.index != absent && d.stride() != 0 {
			a.checkIndices(b.index.read(s), d.records())
		} else if !d.addsLane() {
			a.checkBytes(d.base()+d.records(), bytes, unit)
		}
	}
}

func (b *bufferAddress) locateRecords(s *wave.State, a *Access, d *descriptor, scalar uint64) {
	base, stride, indices, offsets := d.base()+scalar, d.stride(), b.index.read(s), b.offset.read(s)
	swizzled, group := b.swizzled(d), d.indexStride()
	var perLane uint32
	if d.addsLane() {
		perLane = 1
		if !b.formatted {
			stride |= uint64(d.dataFormat()) << 14
		}
	}
	for lane := range a.Addr {
		index, offset := uint64(indices[lane]+perLane*uint32(lane)), uint64(offsets[lane]+b.immediate)
		if swizzled {
			within := index & (group - 1)
			a.Addr[lane] = base + (index-within)*stride + offset&^3*group + within*4 + offset&3
		} else {
			a.Addr[lane] = base + index*stride + offset
		}
	}
}

// keep records that only some bytes of a lane are in range.
func (a *Access) keep(lane, bytes int) {
	a.Dropped |= 1 << lane
	a.Bytes[lane] = uint8(bytes)
	if bytes == 0 {
		a.Global &^= 1 << lane
	}
}

func (a *Access) dropAll() {
	a.Global, a.Dropped = 0, a.Global
	clear(a.Bytes[:])
}

func (a *Access) checkBytes(end uint64, bytes, unit int) {
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		if addr := a.Addr[lane]; addr >= end {
			a.keep(lane, 0)
		} else if end-addr < uint64(bytes) {
			a.keep(lane, int(end-addr)/unit*unit)
		}
	}
}

func (a *Access) checkIndices(indices *wave.Vec, records uint64) {
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		if lane := first(lanes); uint64(indices[lane]) >= records {
			a.keep(lane, 0)
		}
	}
}

func (b *bufferAddress) fetch(s *wave.State, a *Access, mem Memory, data []byte, bytes int) error {
	if d := b.descriptor(s); bytes > 4 && b.swizzled(d) {
		for lanes := a.Dropped; lanes != 0; lanes &= lanes - 1 {
			clear(data[first(lanes)*bytes:][:bytes])
		}
		return eachSwizzledDword(a, d, data, bytes, mem.Read)
	}
	return fetch(a, mem, data, bytes)
}

func (b *bufferAddress) send(s *wave.State, a *Access, mem Memory, data []byte, bytes int) error {
	if d := b.descriptor(s); bytes > 4 && b.swizzled(d) {
		return eachSwizzledDword(a, d, data, bytes, mem.Write)
	}
	return send(a, mem, data, bytes)
}

// eachSwizzledDword moves the dwords of a wide access, which lie a whole group of records apart.
func eachSwizzledDword(a *Access, d *descriptor, data []byte, bytes int, move func(uint64, []byte) error) error {
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		for at := 0; at < bytes; at += 4 {
			if err := move(a.Addr[lane]+uint64(at)*d.indexStride(), data[lane*bytes+at:][:4]); err != nil {
				return err
			}
		}
	}
	return nil
}
