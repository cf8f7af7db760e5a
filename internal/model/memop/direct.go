package memop

import (
	"math"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Whoever wants only an instruction's values has no use for the 64 addresses of an Access. On hosts with AVX-512
// the plain loads and stores have a second form, which works from the address register itself. It does what their Op does.

// Direct is a load or a store of device memory whose addresses are a base plus 32 bits for each lane.
type Direct struct {
	Shape
	e element
	// data is the first register that is loaded or stored.
	data int
	// low holds the lanes' 32 bits. The base comes from high, from the scalar registers at base, or from a buffer's descriptor.
	low, high laneSource
	base      int
	scalar    scalarSource
	offset    uint64
	buffer    *bufferAddress
}

// Extent is where one execution of a Direct goes.
type Extent struct {
	// The lanes touch only bytes from Start up to End.
	Start, End uint64
	// Lanes are the active ones, and RunStarts those of them that do not carry on from the lane before.
	Lanes, RunStarts uint64
	base             uint64
	offsets          *wave.Vec
}

// CompileDirect returns the second form of an instruction that has compiled to op, or nil if it has none.
func CompileDirect(inst *isa.Inst, op *Op, layout wave.Layout) *Direct {
	if !hostcpu.AVX512 || op.ToLDS || op.Action != Load && op.Action != Store {
		return nil
	}
	c := &compiler{inst: inst, layout: layout}
	d := &Direct{Shape: op.Shape, low: absent, high: absent, base: int(inst.Base.Reg), offset: uint64(int64(inst.Offset))}
	switch {
	case strings.HasPrefix(inst.Op.Name, "s_load_"):
		d.data, d.scalar = int(inst.Dst.Reg), c.source(inst.SOffset)
		return d
	case op.Space == Buffer && !inst.Flags.Has(isa.IdxEn):
		d.buffer = c.bufferAddress()
		d.low = d.buffer.offset
	case op.Space == Flat || op.Space == Global && inst.Base.Kind == isa.None:
		d.low, d.high = c.laneValues(true, 0), c.laneValues(true, 1)
	case op.Space == Global:
		d.low = c.laneValues(true, 0)
	default:
		return nil
	}
	if c.transfer(strings.SplitN(inst.Op.Name, "_", 3)[2], op, &d.e, &d.data); c.err != nil {
		return nil
	}
	return d
}

// transfer finds the element and the first register of a plain load or store.
func (c *compiler) transfer(name string, op *Op, e *element, data *int) {
	registers := c.inst.Dst
	if op.Action == Store {
		registers = c.inst.Data
	}
	*e = c.element(name)
	*data = c.vector(registers, e.registers())
}

// Locate works out where the instruction goes. It reports false if only the Op can, as for lanes that a buffer's range check may drop.
func (d *Direct) Locate(s *wave.State, x *Extent) bool {
	if d.Space == Scalar {
		x.Start = (s.Pair(d.base) + d.offset + uint64(d.scalar.read(s))) &^ 3
		x.End = x.Start + uint64(d.Bytes)
		return true
	}
	lanes, high := s.Exec(), d.high.read(s)
	upper := high[first(lanes)]
	x.offsets = d.low.read(s)
	lowest, highest, breaks, others := survey(x.offsets, high, lanes, uint32(d.Bytes), upper)
	switch {
	case lanes == 0 || others&lanes != 0 || highest-lowest > math.MaxInt32:
		return false
	case d.buffer != nil:
		resource, skipped := d.buffer.descriptor(s), uint64(d.buffer.scalar.read(s))+uint64(d.buffer.immediate)
		if resource.dataFormat() == 0 || resource.addsLane() || skipped+uint64(highest)+uint64(d.Bytes) > resource.records() {
			return false
		}
		x.base = resource.base() + skipped
	case d.high == absent:
		x.base = s.Pair(d.base) + d.offset
	case d.Space == Flat && (upper == wave.SharedAperture || upper == wave.PrivateAperture):
		return false
	default:
		x.base = uint64(upper)<<32 + d.offset
	}
	x.Start, x.End = x.base+uint64(lowest), x.base+uint64(highest)+uint64(d.Bytes)
	x.Lanes, x.RunStarts = lanes, lanes&(breaks|^lanes<<1)
	return true
}

// Execute moves the data of an extent that lies within one buffer. It reports false, and has changed nothing, if it leaves that to the Op.
func (d *Direct) Execute(s *wave.State, x *Extent, mem Backed) (done bool, err error) {
	if d.Action == Store {
		return true, d.store(s, x, mem)
	}
	memory := mem.Backing(x.Start, x.End)
	switch {
	case memory == nil:
		return false, nil
	case d.Space == Scalar:
		return true, memory.Read(x.Start, unsafe.Slice((*byte)(unsafe.Pointer(&s.SGPR[d.data])), d.Bytes))
	case memory.WrittenPage(x.Start) == nil && bits.OnesCount64(x.RunStarts) == 1:
		err := memory.Read(x.Start, staging(s, d.Bytes)[first(x.Lanes)*d.Bytes:][:x.End-x.Start])
		unstage(s, d.e, d.data, x.Lanes)
		return true, err
	}
	return true, d.load(s, x, memory)
}

// load takes the lanes a page at a time, for as long as that takes many at once.
func (d *Direct) load(s *wave.State, x *Extent, memory *hbm.Memory) error {
	const manyLanes = 8
	regs, lanes := s.VGPR[d.data:], x.Lanes
	for moved := wave.Lanes; moved >= manyLanes || bits.OnesCount64(lanes&x.RunStarts) == 1; {
		addr := x.base + uint64(x.offsets[first(lanes)])
		page := memory.WrittenPage(addr)
		if page == nil {
			break
		}
		// Offsets within the page wrap round, but no two lanes are far enough apart to meet.
		left := gatherRows(d.e, regs, page[:], x.offsets, uint32(x.base-addr+addr%hbm.PageBytes), lanes)
		if left == 0 {
			return nil
		} else if left == lanes {
			break
		}
		moved, lanes = bits.OnesCount64(lanes^left), left
	}
	var addrs [wave.Lanes]uint64
	spread(&addrs, x.offsets, 0, x.base)
	data := staging(s, d.Bytes)
	for left := readPages(memory, &addrs, lanes, data, d.Bytes); left != 0; left &= left - 1 {
		if err := memory.Read(addrs[first(left)], data[first(left)*d.Bytes:][:d.Bytes]); err != nil {
			return err
		}
	}
	unstage(s, d.e, d.data, lanes)
	return nil
}

func (d *Direct) store(s *wave.State, x *Extent, mem Memory) error {
	data := stage(s, d.e, d.data, x.Lanes)
	for lanes := x.Lanes; lanes != 0; {
		lane, count := run(lanes, x.RunStarts|^x.Lanes)
		lanes &= allLanes << (lane + count)
		if err := mem.Write(x.base+uint64(x.offsets[lane]), data[lane*d.Bytes:][:count*d.Bytes]); err != nil {
			return err
		}
	}
	return nil
}

// CompileLocal returns the second form of a plain LDS read or write that has compiled to op, or nil for any other instruction.
func CompileLocal(inst *isa.Inst, op *Op, layout wave.Layout) wave.Func {
	if !hostcpu.AVX512 || op.Space != LDS || op.Action != Load && op.Action != Store {
		return nil
	}
	c, first := &compiler{inst: inst, layout: layout}, local{stores: op.Action == Store, offset: uint32(inst.Offset)}
	c.transfer(strings.SplitN(inst.Op.Name, "_", 3)[2], op, &first.e, &first.data)
	if first.addr = c.vector(inst.Addr, 1); c.err != nil {
		return nil
	} else if !op.TwoAddresses {
		return first.execute
	}
	second := first
	first.offset, second.offset = c.twoOffsets(first.e)
	switch {
	case first.stores && first.offset == second.offset:
		return first.execute
	case first.stores:
		second.data = c.vector(inst.Data1, first.e.registers())
	default:
		// The half that overwrites the address goes last.
		if second.data += first.e.registers(); first.addr < second.data {
			first, second = second, first
		}
	}
	return func(s *wave.State) {
		first.execute(s)
		second.execute(s)
	}
}

// local is a read or a write of LDS at one address for each lane.
type local struct {
	e          element
	stores     bool
	data, addr int
	offset     uint32
}

func (l *local) execute(s *wave.State) {
	regs, at, moved := s.VGPR[l.data:], &s.VGPR[l.addr], &s.Temp.Vec[0]
	if l.stores {
		if lanes := scatterRows(l.e, regs, s.LDS, at, l.offset, s.Exec()); lanes != 0 {
			shift(moved, at, l.offset)
			scatterLanes(l.e, regs, s.LDS, moved, lanes)
		}
	} else if lanes := gatherRows(l.e, regs, s.LDS, at, l.offset, s.Exec()); lanes != 0 {
		shift(moved, at, l.offset)
		gatherLanes(l.e, regs, s.LDS, moved, lanes)
	}
}
