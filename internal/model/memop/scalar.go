package memop

import (
	"strings"
	"unsafe"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var scalarDwords = map[string]int{"dword": 1, "dwordx2": 2, "dwordx4": 4, "dwordx8": 8, "dwordx16": 16}

// scalar compiles the SMEM encoding.
func (c *compiler) scalar() *Op {
	name := strings.TrimPrefix(c.inst.Op.Name, "s_")
	name, buffered := strings.CutPrefix(name, "buffer_")
	verb, rest, _ := strings.Cut(strings.TrimPrefix(name, "scratch_"), "_")
	dwords := scalarDwords[rest]
	switch {
	case verb == "dcache" || verb == "atc":
		return control(Scalar)
	case verb == "memtime":
		return c.clock(func(s *wave.State) uint64 { return s.Cycle })
	case verb == "memrealtime":
		return c.clock(func(s *wave.State) uint64 { return s.Ticks })
	case verb == "load" && dwords > 0:
		return c.scalarLoad(dwords, c.scalarAddress(buffered, 4*dwords, 4))
	case verb == "store" && dwords > 0:
		return c.scalarStore(dwords, c.scalarAddress(buffered, 4*dwords, 4))
	case verb == "atomic":
		kind := c.memoryAtomic(rest)
		return c.scalarAtomic(kind, c.scalarAddress(buffered, kind.bytes, kind.bytes))
	}
	return c.fail(errUnknown)
}

func (c *compiler) clock(read func(*wave.State) uint64) *Op {
	dst := c.scalars(c.inst.Dst, 2)
	return &Op{Shape{Space: Scalar, Action: Control}, nowhere, func(s *wave.State, _ *Access, _ Memory) error {
		s.SetPair(dst, read(s))
		return nil
	}}
}

// scalarAddress ignores the two low bits of an address. A buffer's range is checked in whole units of bytes.
func (c *compiler) scalarAddress(buffered bool, bytes, unit int) locator {
	offset, immediate, scale := c.source(c.inst.SOffset), uint64(int64(c.inst.Offset)), uint64(1)
	if strings.HasPrefix(c.inst.Op.Name, "s_scratch_") {
		scale = wave.Lanes
	}
	if !buffered {
		base := c.scalars(c.inst.Base, 2)
		return func(s *wave.State, a *Access) {
			a.Global, a.Addr[0] = 1, (s.Pair(base)+immediate+scale*uint64(offset.read(s)))&^3
		}
	}
	resource := c.scalars(c.inst.Base, 4)
	return func(s *wave.State, a *Access) {
		d := (*descriptor)(s.SGPR[resource:])
		base := d.base() &^ 3
		a.Global, a.Addr[0] = 1, (base+immediate+uint64(offset.read(s)))&^3
		a.checkBytes(base+d.records()*max(d.stride(), 1), bytes, unit)
	}
}

func (c *compiler) scalarLoad(dwords int, locate locator) *Op {
	dst := c.scalars(c.inst.Dst, dwords)
	return &Op{Shape{Space: Scalar, Action: Load, Bytes: 4 * dwords}, locate, func(s *wave.State, a *Access, mem Memory) error {
		if a.Dropped == 0 {
			return mem.Read(a.Addr[0], unsafe.Slice((*byte)(unsafe.Pointer(&s.SGPR[dst])), 4*dwords))
		}
		data := staging(s, 1)
		if err := fetch(a, mem, data, 4*dwords); err != nil {
			return err
		}
		for i := range dwords {
			s.SGPR[dst+i] = le.Uint32(data[4*i:])
		}
		return nil
	}}
}

func (c *compiler) scalarStore(dwords int, locate locator) *Op {
	src := c.scalars(c.inst.Data, dwords)
	return &Op{Shape{Space: Scalar, Action: Store, Bytes: 4 * dwords}, locate, func(s *wave.State, a *Access, mem Memory) error {
		data := staging(s, 1)
		for i := range dwords {
			le.PutUint32(data[4*i:], s.SGPR[src+i])
		}
		return send(a, mem, data, 4*dwords)
	}}
}

// scalarAtomic returns the old value over its first operand when glc is set.
func (c *compiler) scalarAtomic(kind *atomicKind, locate locator) *Op {
	n, returns := kind.registers(), c.inst.Flags.Has(isa.GLC)
	data := c.scalars(c.inst.Data, n)
	if kind.twoOperands {
		c.scalars(c.inst.Data, 2*n)
	}
	mask := allLanes >> (64 - 8*kind.bytes)
	return &Op{Shape{Space: Scalar, Action: Atomic, Bytes: kind.bytes}, locate, func(s *wave.State, a *Access, mem Memory) error {
		if a.Global == 0 {
			if returns {
				clear(s.SGPR[data:][:n])
			}
			return nil
		}
		u := Update{Addr: a.Addr[0], Bytes: kind.bytes, Apply: kind.device, A: s.Pair(data) & mask, B: s.Pair(data+n) & mask}
		if returns {
			u.Low = &s.SGPR[data]
			if n == 2 {
				u.High = &s.SGPR[data+1]
			}
		}
		return submit(mem, u)
	}}
}
