package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These AVX-512 kernels move data a row of 16 lanes at a time, where the lanes of the row lie close together.
// internal/model/memop/vector_amd64.go describes their arguments.

// rows is the state of such a kernel, for elements of some bytes.
type rows struct {
	bytes            int
	regs, memory, at operand.Mem
	// left holds the lanes that have not been moved.
	left, step, offset, size reg.Register
	// offsets are those of all lanes, and last is the highest at which an element fits.
	offsets [4]reg.VecVirtual
	last    reg.VecVirtual
}

func startRows(name string, bytes int, parameters string) *rows {
	x := avx512
	x.function(fmt.Sprint(name, bytes), "func(regs *[64]uint32, memory *byte, at *uint32, step int, lanes uint64, offset, size, "+parameters+" uint32) (left uint64)")
	r := &rows{
		bytes: bytes, regs: pointer("regs"), memory: pointer("memory"), at: pointer("at"),
		left: argument("lanes"), step: argument("step"), offset: dword("offset"), size: dword("size"),
	}
	r.last = x.apply(build.VPSUBD, table(func(int) int { return bytes }), wideDwords(r.size))
	build.CMPQ(r.step, operand.U8(4))
	build.JEQ(operand.LabelRef("dwords"))
	for row := range r.offsets {
		r.offsets[row] = lowerHalves(r.at, row)
	}
	build.JMP(operand.LabelRef("loaded"))
	build.Label("dwords")
	for row, v := range r.offsets {
		build.VMOVUPS(r.at.Offset(64*row), v)
	}
	build.Label("loaded")
	offset := wideDwords(r.offset)
	for _, v := range r.offsets {
		build.VPADDD(offset, v, v)
	}
	return r
}

// lowerHalves returns those of a row's 64-bit addresses.
func lowerHalves(addr operand.Mem, row int) reg.VecVirtual {
	return permuted(table(func(i int) int { return 2 * i }), avx512.load(addr.Offset(128*row)), addr.Offset(128*row+64))
}

// active returns a row's lanes that are left.
func (r *rows) active(row int) reg.OpmaskVirtual {
	k := maskOf(r.left)
	build.KSHIFTRQ(operand.U8(16*row), k, k)
	return k
}

// first returns the lanes of a row that are left, as a number, with the first of them and its offset. It goes to a label if there are none.
func (r *rows) first(row int, none string) (lanes, lane, offset reg.GPVirtual) {
	lanes, lane, offset = build.GP64(), build.GP64(), build.GP64()
	build.RORXQ(operand.U8(16*row), r.left, lanes)
	build.MOVWLZX(lanes.As16(), lanes.As32())
	build.TZCNTL(lanes.As32(), lane.As32())
	build.JCS(operand.LabelRef(none))
	build.LEAQ(operand.Mem{Base: lane, Disp: 16 * row}, offset)
	build.IMULQ(r.step, offset)
	build.MOVL(r.at.Idx(offset, 1), offset.As32())
	build.ADDL(r.offset, offset.As32())
	return lanes, lane, offset
}

// unless goes to a label if any of some lanes of a and b meet a condition.
func unless(condition uint8, a, b operand.Op, lanes reg.Register, label string) {
	k := build.K()
	build.VPCMPUD(operand.U8(condition), b, a, lanes, k)
	build.KORTESTW(k, k)
	build.JNE(operand.LabelRef(label))
}

func (r *rows) done(row int, lanes reg.Register) {
	build.SHLQ(operand.U8(16*row), lanes)
	build.XORQ(lanes, r.left)
}

func (r *rows) finish() {
	build.Label("end")
	build.Store(r.left, build.Return("left"))
	finish()
}

// gatherRows picks the aligned lanes of each row out of the 128 or 256 bytes that start at its first one.
// Where they lie further apart, it gathers those of a dword or less, and stops at wider ones.
func gatherRows(bytes int) {
	x, r := avx512, startRows("gatherRows", bytes, "kept, up")
	window, alignment := 128, min(bytes, 4)
	if bytes > 8 {
		window = 256
	}
	build.SUBL(operand.U32(window), r.size)
	reach := x.load(table(func(int) int { return (window - bytes) / alignment }))
	// The rarer cases of each row come after the function's end.
	var rare []func()
	for row, offsets := range r.offsets {
		label := func(name string) operand.LabelRef { return operand.LabelRef(fmt.Sprint(name, row)) }
		lanes, _, start := r.first(row, string(label("next")))
		build.ANDL(operand.I8(-4), start.As32())
		build.CMPL(start.As32(), r.size)
		build.CMOVLHI(r.size, start.As32())
		// The rotation puts a lane that is not aligned out of reach.
		k, within := maskOf(lanes), x.apply(build.VPSUBD, wideDwords(start.As32()), offsets)
		index := x.apply(build.VPRORD, operand.U8(alignment/2), within)
		unless(above, index, reach, k, string(label("some")))
		build.Label(string(label("near")))
		if bytes < 4 {
			index = x.apply(build.VPSRLD, operand.U8(2), within)
		}
		values := pick(r.memory.Idx(start, 1), index, max(bytes/4, 1))
		build.Label(string(label("picked")))
		for n, v := range values {
			if bytes < 4 {
				v = widenPart(v, offsets, bytes)
			}
			build.VMOVUPS(v, k, r.regs.Offset(n*registerBytes+64*row))
		}
		r.done(row, lanes)
		build.Label(string(label("next")))
		rare = append(rare, func() {
			build.Label(string(label("some")))
			build.VPCMPUD(operand.U8(atMost), r.last, offsets, k, k)
			build.VPTESTNMD(table(func(int) int { return alignment - 1 }), offsets, k, k)
			build.KMOVW(k, lanes.As32())
			unless(above, x.apply(build.VPRORD, operand.U8(alignment/2), within), reach, k, string(label("far")))
			build.JMP(label("near"))
			if build.Label(string(label("far"))); bytes > 4 {
				build.JMP(operand.LabelRef("end"))
				return
			}
			build.VPXORD(offsets, offsets, values[0])
			build.VPGATHERDD(r.memory.Idx(x.apply(build.VPSRLD, operand.U8(2), offsets), 4), maskOf(lanes), values[0])
			build.JMP(label("picked"))
		})
	}
	r.finish()
	for _, emit := range rare {
		emit()
	}
}

// pick returns some consecutive dwords of a window for each lane, from an index on.
func pick(window operand.Mem, index reg.VecVirtual, dwords int) (values []reg.VecVirtual) {
	x := avx512
	parts := []reg.VecVirtual{x.load(window), x.load(window.Offset(64))}
	if dwords > 2 {
		parts = append(parts, x.load(window.Offset(128)), x.load(window.Offset(192)))
	}
	for n := range dwords {
		if n > 0 {
			build.VPADDD(table(func(int) int { return 1 }), index, index)
		}
		values = append(values, pickOne(parts, index))
	}
	return values
}

// pickOne looks up dwords in two or four vectors.
func pickOne(parts []reg.VecVirtual, index reg.VecVirtual) reg.VecVirtual {
	v := permuted(index, parts[0], parts[1])
	if len(parts) > 2 {
		upper := build.K()
		build.VPTESTMD(table(func(int) int { return 32 }), index, upper)
		build.VPBLENDMD(permuted(index, parts[2], parts[3]), v, upper, v)
	}
	return v
}

// widenPart takes a byte or a short out of its dword, with its sign. It keeps some bits of that, and moves them up.
func widenPart(v, offsets reg.VecVirtual, bytes int) reg.VecVirtual {
	x := avx512
	below := x.apply(build.VPANDD, table(func(int) int { return 24 }), x.apply(build.VPSLLD, operand.U8(3), offsets))
	unused := operand.U8(32 - 8*bytes)
	v = x.apply(build.VPSRAD, unused, x.apply(build.VPSLLD, unused, x.apply(build.VPSRLVD, below, v)))
	return x.apply(build.VPSLLVD, wideDwords(dword("up")), x.apply(build.VPANDD, wideDwords(dword("kept")), v))
}

// scatterRows stores rows whose lanes lie where consecutive elements would, and stops at any other.
func scatterRows(bytes int) {
	x, r := avx512, startRows("scatterRows", bytes, "down")
	for row, offsets := range r.offsets {
		next := fmt.Sprint("next", row)
		lanes, lane, start := r.first(row, next)
		k := maskOf(lanes)
		// The start is that of the row's lane 0, which may lie outside memory if it is not active.
		build.IMUL3Q(operand.U8(bytes), lane, lane)
		build.SUBQ(lane, start)
		unless(above, offsets, r.last, k, "end")
		unless(differs, offsets, x.apply(build.VPADDD, table(func(i int) int { return bytes * i }), wideDwords(start.As32())), k, "end")
		to, from := r.memory.Idx(start, 1), r.regs.Offset(64*row)
		switch bytes {
		case 1, 2:
			narrow := map[int]func(...operand.Op){1: build.VPMOVDB, 2: build.VPMOVDW}[bytes]
			narrow(x.apply(build.VPSRLVD, wideDwords(dword("down")), x.load(from)), k, to)
		case 4:
			build.VMOVUPS(x.load(from), k, to)
		default:
			interleave(to, from, bytes/4, lanes)
		}
		r.done(row, lanes)
		build.Label(next)
	}
	r.finish()
}

// interleave stores two to four registers of some lanes of a row, lane after lane.
func interleave(to, from operand.Mem, dwords int, lanes reg.Register) {
	// The mask has a bit for each dword.
	bits := build.GP64()
	build.MOVQ(operand.U64((uint64(1)<<(16*dwords)-1)/(uint64(1)<<dwords-1)), bits)
	build.PDEPQ(bits, lanes, bits)
	build.IMUL3Q(operand.U8(1<<dwords-1), bits, bits)
	k := maskOf(bits)
	var registers []reg.VecVirtual
	for n := range dwords {
		registers = append(registers, avx512.load(from.Offset(n*registerBytes)))
	}
	for part := range dwords {
		index := table(func(i int) int { return (16*part+i)/dwords + (16*part+i)%dwords%2*16 })
		v := permuted(index, registers[0], registers[1])
		if dwords > 2 {
			later := 0
			for i := range 16 {
				later |= (16*part + i) % dwords / 2 << i
			}
			build.VPBLENDMD(permuted(index, registers[2], registers[dwords-1]), v, maskOf(counter(later)), v)
		}
		build.VMOVUPS(v, k, to.Offset(64*part))
		build.KSHIFTRQ(operand.U8(16), k, k)
	}
}

func pullLanes() {
	x := avx512
	x.function("pullLanes", "func(dst, src *[64]uint32, addr *[64]uint64, exec uint64)")
	dst, src, addr, r := pointer("dst"), pointer("src"), pointer("addr"), &rows{left: argument("exec")}
	values := loadAll(src, 4)
	for row, v := range values {
		build.VMOVUPS_Z(v, r.active(row), v)
	}
	for row := range values {
		index := x.apply(build.VPSRLD, operand.U8(2), lowerHalves(addr, row))
		build.VMOVUPS(pickOne(values, index), r.active(row), dst.Offset(64*row))
	}
	finish()
}

// transposeShorts gives each lane of a row one column of the 4 by 16 shorts that the row holds, lane after lane, in two registers.
func transposeShorts() {
	x := avx512
	x.function("transposeShorts", "func(out, in *[2][64]uint32)")
	out, in := pointer("out"), pointer("in")
	for at := 0; at < registerBytes; at += x.bytes {
		first, second := x.load(in.Offset(at)), x.load(in.Offset(registerBytes+at))
		for r := range 2 {
			source := func(position int) int { return position/4*2 + position%4/2*32 + position%2 }
			v := x.load(table(func(lane int) int { return source(32*r+lane) | source(32*r+16+lane)<<16 }))
			build.VPERMI2W(second, first, v)
			build.VMOVUPS(v, out.Offset(r*registerBytes+at))
		}
	}
	finish()
}
