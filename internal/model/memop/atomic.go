package memop

import (
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// atomicKind is an atomic operation at one width.
type atomicKind struct {
	bytes       int
	twoOperands bool
	// device applies in device memory. local applies in LDS, chosen by the denormal controls at modeShift.
	device    update
	local     [4]update
	modeShift uint
}

func (k *atomicKind) registers() int { return k.bytes / 4 }

func (k *atomicKind) inLDS(s *wave.State) update { return k.local[s.Mode>>k.modeShift&3] }

func (c *compiler) integerAtomic(name string, bytes int) *atomicKind {
	u, ok := integerUpdates[name]
	if !ok {
		c.fail(errUnknown)
	}
	if bytes == 4 && (name == "smin" || name == "smax") {
		u.apply = signExtended(u.apply)
	}
	return &atomicKind{bytes, u.twoOperands, u.apply, [4]update{u.apply, u.apply, u.apply, u.apply}, 0}
}

// floatAtomic follows MODE in LDS, except for f64 sums. Device memory flushes f32 denormals and no others.
func (c *compiler) floatAtomic(name string, t *floatType) *atomicKind {
	k := &atomicKind{bytes: max(4, int(t.bits/8)), twoOperands: name == "cmpst", modeShift: t.modeShift}
	for denormals := range k.local {
		k.local[denormals] = t.update(name, denormals)
	}
	k.device = k.local[keepAll]
	switch {
	case k.device == nil:
		c.fail(errUnknown)
	case t.bits == 32:
		k.device = k.local[0]
	case t.bits == 64 && name == "add":
		k.local = [4]update{k.device, k.device, k.device, k.device}
	}
	return k
}

// cutType splits a name such as "pk_add_f16" at its last underscore.
func cutType(name string) (operation, suffix string) {
	i := strings.LastIndexByte(name, '_')
	if i < 0 {
		return name, ""
	}
	return name[:i], name[i+1:]
}

// memoryAtomic reads the end of a mnemonic, such as "smin_x2" or "add_f32".
func (c *compiler) memoryAtomic(name string) *atomicKind {
	operation, suffix := cutType(name)
	if t, ok := floatTypes[suffix]; ok {
		return c.floatAtomic(operation, t)
	}
	if suffix == "x2" {
		return c.integerAtomic(operation, 8)
	}
	return c.integerAtomic(name, 4)
}

// atomic is a vector atomic with its registers resolved.
type atomic struct {
	*atomicKind
	a, b, dst laneSource
}

// atomic compiles a buffer, flat or global atomic, whose two operands share one register range.
func (c *compiler) atomic(space Space, kind *atomicKind, locate locator) *Op {
	n := kind.registers()
	op := &atomic{kind, laneSource(c.vector(c.inst.Data, n)), absent, absent}
	if kind.twoOperands {
		op.b = laneSource(c.vector(c.inst.Data, 2*n) + n)
	}
	switch {
	case c.inst.Dst.Kind != isa.None:
		op.dst = laneSource(c.vector(c.inst.Dst, n))
	case space == Buffer && c.inst.Flags.Has(isa.SC0):
		op.dst = op.a
	}
	return &Op{Shape{Space: space, Action: Atomic, Bytes: kind.bytes}, locate, op.execute}
}

func (op *atomic) operand(s *wave.State, reg laneSource, lane int) uint64 {
	value := uint64(reg.read(s)[lane])
	if op.bytes == 8 && reg != absent {
		value |= uint64(s.VGPR[reg+1][lane]) << 32
	}
	return value
}

func (op *atomic) deliver(s *wave.State, lane int, old uint64) {
	if op.dst == absent {
		return
	}
	s.VGPR[op.dst][lane] = uint32(old)
	if op.bytes == 8 {
		s.VGPR[op.dst+1][lane] = uint32(old >> 32)
	}
}

// modify applies one lane's operation to LDS or scratch. A location that does not exist reads as zero.
func (op *atomic) modify(s *wave.State, lane int, location []byte, apply update) {
	var old uint64
	a, b := op.operand(s, op.a, lane), op.operand(s, op.b, lane)
	switch len(location) {
	case 4:
		old = uint64(le.Uint32(location))
		le.PutUint32(location, uint32(apply(old, a, b)))
	case 8:
		old = le.Uint64(location)
		le.PutUint64(location, apply(old, a, b))
	}
	op.deliver(s, lane, old)
}

func (op *atomic) execute(s *wave.State, a *Access, mem Memory) error {
	for lanes := a.LDS; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		op.modify(s, lane, window(s.LDS, a.Addr[lane]&^uint64(op.bytes-1), uint64(op.bytes)), op.inLDS(s))
	}
	for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
		at, err := private(s, a, op.bytes)
		if err != nil {
			return err
		}
		lane := first(lanes)
		op.modify(s, lane, s.Scratch[at[lane]:][:op.bytes], op.device)
	}
	for lanes := a.Dropped; lanes != 0; lanes &= lanes - 1 {
		op.deliver(s, first(lanes), 0)
	}
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		u := Update{Addr: a.Addr[lane], Bytes: op.bytes, Apply: op.device}
		u.A, u.B = op.operand(s, op.a, lane), op.operand(s, op.b, lane)
		if op.dst != absent {
			u.Low = &s.VGPR[op.dst][lane]
			if op.bytes == 8 {
				u.High = &s.VGPR[op.dst+1][lane]
			}
		}
		if err := submit(mem, u); err != nil {
			return err
		}
	}
	return nil
}

func submit(mem Memory, u Update) error {
	if u.Addr&uint64(u.Bytes-1) != 0 {
		return fmt.Errorf("the atomic at address %#x is not aligned to its %d bytes", u.Addr, u.Bytes)
	}
	return mem.Update(u)
}
