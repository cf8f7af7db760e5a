package memop

import (
	"errors"
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// dataShare compiles the DS encoding.
func (c *compiler) dataShare() *Op {
	name := strings.TrimPrefix(c.inst.Op.Name, "ds_")
	verb, rest, _ := strings.Cut(name, "_")
	switch {
	case verb == "gws":
		return c.fail(errors.New("global wave sync needs a queue that the driver sets up, which is not simulated"))
	case c.inst.Flags.Has(isa.GDS):
		return c.fail(errors.New("these GPUs have no global data share"))
	case strings.Contains(rest, "_tr_"):
		return c.transposingRead(rest)
	}
	switch verb {
	case "nop":
		return control(LDS)
	case "swizzle":
		return c.swizzle()
	case "permute", "bpermute":
		return c.permute(verb == "bpermute")
	case "append", "consume":
		return c.counter(verb == "consume")
	case "read", "write":
		return c.ldsAccess(verb == "write", rest)
	case "read2", "read2st64":
		return c.read2(c.element(rest))
	case "write2", "write2st64":
		return c.write2(c.element(rest))
	case "wrxchg2", "wrxchg2st64":
		return c.exchange2(c.element(strings.TrimPrefix(rest, "rtn_")))
	}
	return c.ldsAtomic(name)
}

func (c *compiler) ldsAddress() locator {
	addr, offset := c.vector(c.inst.Addr, 1), uint32(c.inst.Offset)
	return func(s *wave.State, a *Access) {
		a.LDS = s.Exec()
		spread(&a.Addr, &s.VGPR[addr], offset, 0)
	}
}

// m0Address gives lanes addresses that start at M0 and lie stride bytes apart.
func (c *compiler) m0Address(mask uint32, stride int) locator {
	offset := uint32(c.inst.Offset)
	return func(s *wave.State, a *Access) {
		a.LDS = s.Exec()
		spread(&a.Addr, &packed[stride], s.SGPR[isa.M0]&mask+offset, 0)
	}
}

func (c *compiler) ldsAccess(write bool, name string) *Op {
	name, byLane := strings.CutPrefix(name, "addtid_")
	e, locate := c.element(name), c.m0Address(0xffff, 4)
	if !byLane {
		locate = c.ldsAddress()
	}
	if write {
		src := c.vector(c.inst.Data, e.registers())
		return &Op{Shape{Space: LDS, Action: Store, Bytes: e.bytes}, locate, func(s *wave.State, a *Access, _ Memory) error {
			scatter(e, s.VGPR[src:], s.LDS, &a.Addr, a.LDS)
			return nil
		}}
	}
	return c.load(LDS, e, locate, fetchLinear)
}

// twoOffsets returns in bytes the two offsets of an instruction, which count elements, or 64 of them in the st64 forms.
func (c *compiler) twoOffsets(e element) (offset0, offset1 uint32) {
	scale := uint32(e.bytes)
	if strings.Contains(c.inst.Op.Name, "st64") {
		scale *= 64
	}
	return uint32(c.inst.Offset) * scale, uint32(c.inst.Offset1) * scale
}

func (c *compiler) twoAddresses(action Action, e element, execute executor) *Op {
	addr := c.vector(c.inst.Addr, 1)
	offset0, offset1 := c.twoOffsets(e)
	return &Op{Shape{Space: LDS, Action: action, Bytes: e.bytes, TwoAddresses: true}, func(s *wave.State, a *Access) {
		a.LDS = s.Exec()
		spread(&a.Addr, &s.VGPR[addr], offset0, 0)
		shift(&a.Second, &s.VGPR[addr], offset1)
	}, execute}
}

func (c *compiler) read2(e element) *Op {
	n := e.registers()
	dst := c.vector(c.inst.Dst, 2*n)
	return c.twoAddresses(Load, e, func(s *wave.State, a *Access, _ Memory) error {
		gather(e, s.VGPR[dst:], s.LDS, &a.Addr, a.LDS)
		gather(e, s.VGPR[dst+n:], s.LDS, &a.Second, a.LDS)
		return nil
	})
}

// write2 stores only its first operand when the offsets are equal.
func (c *compiler) write2(e element) *Op {
	src0, src1 := c.vector(c.inst.Data, e.registers()), c.vector(c.inst.Data1, e.registers())
	both := c.inst.Offset != c.inst.Offset1
	return c.twoAddresses(Store, e, func(s *wave.State, a *Access, _ Memory) error {
		scatter(e, s.VGPR[src0:], s.LDS, &a.Addr, a.LDS)
		if both {
			scatter(e, s.VGPR[src1:], s.LDS, &a.Second, a.LDS)
		}
		return nil
	})
}

func (c *compiler) exchange2(e element) *Op {
	n := e.registers()
	dst, write := c.vector(c.inst.Dst, 2*n), c.write2(e)
	return c.twoAddresses(Atomic, e, func(s *wave.State, a *Access, mem Memory) error {
		active, old := a.LDS, s.Temp.Vec[:2*n]
		defer func() { a.LDS = active }()
		for lanes := active; lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			a.LDS = 1 << lane
			gather(e, old, s.LDS, &a.Addr, a.LDS)
			gather(e, old[n:], s.LDS, &a.Second, a.LDS)
			if err := write.execute(s, a, mem); err != nil {
				return err
			}
			for r := range old {
				s.VGPR[dst+r][lane] = old[r][lane]
			}
		}
		return nil
	})
}

// ldsAtomic reads a name such as "min_rtn_i32".
func (c *compiler) ldsAtomic(name string) *Op {
	name, suffix := cutType(name)
	name, returns := strings.CutSuffix(name, "_rtn")
	bytes := 4
	if strings.HasSuffix(suffix, "64") {
		bytes = 8
	}
	var kind *atomicKind
	switch t := floatTypes[suffix]; {
	case t != nil:
		kind = c.floatAtomic(name, t)
	case name == "wrxchg":
		kind = c.integerAtomic("swap", bytes)
	case (name == "min" || name == "max") && strings.HasPrefix(suffix, "i"):
		kind = c.integerAtomic("s"+name, bytes)
	case name == "min" || name == "max":
		kind = c.integerAtomic("u"+name, bytes)
	default:
		kind = c.integerAtomic(name, bytes)
	}
	op := &atomic{kind, laneSource(c.vector(c.inst.Data, kind.registers())), absent, absent}
	if kind.twoOperands {
		op.b = laneSource(c.vector(c.inst.Data1, kind.registers()))
	}
	if returns {
		op.dst = laneSource(c.vector(c.inst.Dst, kind.registers()))
	}
	return &Op{Shape{Space: LDS, Action: Atomic, Bytes: kind.bytes}, c.ldsAddress(), op.execute}
}

// counter adds or subtracts the number of active lanes, and gives each of them the old count.
// The counter's address is in M0, which is where LLVM puts it.
func (c *compiler) counter(subtract bool) *Op {
	dst := c.vector(c.inst.Dst, 1)
	shape := Shape{Space: LDS, Action: Atomic, Bytes: 4}
	return &Op{shape, c.m0Address(c.m0Mask(), 0), func(s *wave.State, a *Access, _ Memory) error {
		at, change := uint32(a.Addr[0]), uint32(bits.OnesCount64(a.LDS))
		if subtract {
			change = -change
		}
		gather(element{bytes: 4}, s.VGPR[dst:], s.LDS, &a.Addr, a.LDS)
		poke(s.LDS, at, 4, peek(s.LDS, at, 4)+change)
		return nil
	}}
}
