package tile

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// windowBytes is how far one buffer descriptor reaches. An offset of this size is out of every range.
const windowBytes = 1 << 31

// Global is a row-major matrix in device memory, or a view of one. Loads beyond its last row or
// column give zeros and stores there are dropped; the checks are emitted only where they can fail.
type Global struct {
	k    *Kernel
	name string
	typ  Type
	// pitch is the length of the whole matrix's rows, in elements, and bytes its size.
	pitch, bytes int
	// address, rows and cols describe the window, and row and col the view's place in it.
	address    *node
	rows, cols Value
	row, col   Value
	// arg is the matrix's place among the arguments. indices, if set, lists the rows that the view gathers.
	arg     int
	indices *Global
	// flags holds the cache bits of the view's loads and stores.
	flags isa.Flags
}

// Input adds a matrix as the kernel's next argument. The launch fills it with seeded random values.
func (k *Kernel) Input(name string, t Type, rows, cols int) Global {
	return k.matrix(name, t, rows, cols, launch.Random)
}

// Output adds a matrix as the kernel's next argument. The launch fills it with zeros.
func (k *Kernel) Output(name string, t Type, rows, cols int) Global {
	return k.matrix(name, t, rows, cols, launch.Zeros)
}

func (k *Kernel) matrix(name string, t Type, rows, cols int, fill launch.Fill) Global {
	require(t.valid(), "%s needs an element type such as tile.BF16", name)
	require(rows >= 1 && rows <= math.MaxInt32 && cols >= 1 && cols < windowBytes/t.Bits()*8,
		"%s is %dx%d: a matrix has under 2^31 rows, of under 2 GiB each", name, rows, cols)
	require(cols*t.Bits()%8 == 0, "the rows of %s must be whole bytes", name)
	bytes, element := rows*t.bytes(cols), types[t].buffer
	if t == FP8 {
		element = launch.FP8.On(k.Arch())
	}
	buffer := &launch.Buffer{Type: element, Count: int64(bytes / element.Size()), Fill: fill}
	if fill == launch.Random {
		buffer.Seed = uint64(len(k.args) + 1)
	}
	address := k.argument(launch.Arg{Name: name, Buffer: buffer}, "global_buffer", 2)
	return Global{k, name, t, cols, bytes, address.terms[0].node, k.Int(rows), k.Int(cols), k.Int(0), k.Int(0), len(k.args) - 1, nil, 0}
}

// argument adds a kernel argument, which is loaded when the wave starts.
func (k *Kernel) argument(arg launch.Arg, kind string, dwords int) Value {
	require(len(k.scopes) == 1, "declare %s outside all loops and conditions", arg.Name)
	offset := 0
	if n := len(k.program.Args); n > 0 {
		last := k.program.Args[n-1]
		offset = ceilDiv(last.Offset+last.Size, 4*dwords) * 4 * dwords
	}
	k.args = append(k.args, arg)
	k.program.Args = append(k.program.Args, hsaco.Arg{Name: arg.Name, Kind: kind, Offset: offset, Size: 4 * dwords})
	register, top := k.Temp(isa.SGPR, dwords), k.scope()
	k.EmitInst("s_load_"+dwordSuffix(dwords), isa.Inst{Dst: register, Base: isa.S(0, 2), Offset: int32(offset)})
	k.entry, top.code = append(k.entry, top.code[len(top.code)-1]), top.code[:len(top.code)-1]
	return k.leaf(register, perGroup, math.MinInt32, math.MaxInt32)
}

func dwordSuffix(dwords int) string {
	require(dwords <= 4, "a lane moves at most 16 bytes at a time: use a shorter run or a 16-bit matrix")

	return [...]string{1: "dword", "dwordx2", "dwordx3", "dwordx4"}[dwords]
}

// At returns the view that starts at (row, col) of this one. It costs a 32-bit offset, so it reaches
// 2 GiB into the window. Each lane may name its own place.
func (g Global) At(row, col Int) Global {
	g.row, g.col = g.row.Add(row), g.col.Add(col)
	return g
}

// Window returns the view of at most rows by cols elements that starts at (row, col) of this one.
// It costs a 64-bit address and a buffer descriptor, and works in matrices of any size.
func (g Global) Window(row, col, rows, cols Int) Global {
	require(g.indices == nil, "a gathering view has no windows: take the Window before the Gather")
	g = g.At(row, col)
	k := g.k
	g.rows, g.cols = g.rows.Sub(g.row).Min(rows).Max(0), g.cols.Sub(g.col).Min(cols)
	require(max(g.row.divergence(), g.col.divergence(), g.rows.divergence(), g.cols.divergence()) != perLane, "a window must be the same in all lanes")
	g.address, g.row, g.col = g.origin(), k.Int(0), k.Int(0)
	return g
}

// origin returns the address of the view's first element.
func (g Global) origin() *node {
	require(g.indices == nil, "a gathering view has no single address")
	k := g.k
	rowStart := k.operation(opAdvance, g.address, g.row.node(), k.constant(g.typ.bytes(g.pitch)))
	return k.operation(opAdvance, rowStart, g.typ.offset(g.col).node(), k.constant(1))
}

// LoadScalar returns the element at the start of a view of I32 values, which must be the same in all
// lanes and inside the matrix.
func (k *Kernel) LoadScalar(g Global) Value {
	require(g.typ == I32 && max(g.row.divergence(), g.col.divergence()) != perLane, "LoadScalar needs an i32 view that is the same in all lanes")
	address, dst := g.origin(), k.Temp(isa.SGPR, 1)
	k.EmitInst("s_load_dword", isa.Inst{Dst: dst, Base: k.compute(address)})
	return k.leaf(dst, address.divergence, math.MinInt32, math.MaxInt32)
}

// access returns the address operands of a buffer instruction that moves count elements a lane at
// the start of the view. Without useImmediate it leaves the instruction's offset at zero.
func (g Global) access(count int, useImmediate bool) isa.Inst {
	k := g.k
	vector, scalar, immediate, descriptor := g.place(count, useImmediate)
	return isa.Inst{Addr: k.inVGPR(vector), Base: k.compute(descriptor), SOffset: k.inSGPR(scalar), Offset: int32(immediate), Flags: isa.OffEn | g.flags}
}

// place returns the parts of access before any of them is computed.
func (g Global) place(count int, useImmediate bool) (vector, scalar Value, immediate int, descriptor *node) {
	g = g.gathered()
	k, pitch := g.k, g.typ.bytes(g.pitch)
	require(g.pitch%count == 0, "%s is accessed %d elements at a time, so its %d columns must be padded to a multiple of that", g.name, count, g.pitch)
	rowOffset, colOffset := g.row.Mul(pitch), g.typ.offset(g.col)
	if _, most := rowOffset.Add(colOffset).bounds(); g.bytes >= windowBytes && most >= windowBytes {
		fail("this access may lie 2 GiB or more into its view of %s: take a Window closer to it", g.name)
	}
	const maxImmediate = 4095
	if c := colOffset.constant; useImmediate && c > 0 && c <= maxImmediate {
		colOffset, immediate = colOffset.Sub(c), c
	}
	// The descriptor's size catches rows past the end, if the row is part of the lanes' offset.
	vector, scalar = rowOffset.Add(colOffset).splitLanes()
	if inside, known := g.row.Less(g.rows).known(); !known || !inside {
		vector, scalar = colOffset.splitLanes()
		vector = vector.Add(rowOffset)
	}
	vectorLeast, _ := vector.bounds()
	if scalarLeast, _ := scalar.bounds(); min(vectorLeast, scalarLeast) < 0 {
		vector, scalar = rowOffset.Add(colOffset), k.Int(0)
	}
	laneCol, waveCol := g.col.splitLanes()
	vector = k.Select(laneCol.Less(g.cols.Sub(waveCol)), vector, uint32(windowBytes))
	size := g.rows.Min(windowBytes / pitch).Mul(pitch)
	return vector, scalar, immediate, k.operation(opDescriptor, g.address, size.node())
}

func (k *Kernel) loadGlobal(dst Reg, src Global) {
	require(dst.typ == src.typ && dst.typ != E8M0, "cannot load %s values of %s into a %s register tile", src.typ, src.name, dst.typ)
	require(dst.layout.Major == RowMajor || dst.typ.Bits() == 32, "a column-major %s tile loads from a shared tile, not from %s", dst.typ, src.name)
	for _, run := range k.runs(dst) {
		at := src.At(run.row, run.col)
		if dst.layout.Major == RowMajor {
			for i, dwords := 0, int(run.registers.Count); i < dwords; i += 4 {
				k.loadDwords(part(run.registers, i, min(dwords, 4)), at.At(0, 32*i/dst.typ.Bits()))
			}
			continue
		}
		for i := range dst.layout.Run {
			k.loadDwords(part(run.registers, i, 1), at.At(i, 0))
		}
	}
}

func (k *Kernel) loadDwords(dst isa.Operand, src Global) {
	inst := src.access(int(dst.Count)*32/src.typ.Bits(), true)
	inst.Dst = dst
	k.EmitInst("buffer_load_"+dwordSuffix(int(dst.Count)), inst)
}

func (k *Kernel) storeGlobal(dst Global, src Reg) {
	require(dst.typ.Bits() >= 16 || src.layout.Major == RowMajor && dst.typ != E8M0, "cannot store a %s tile to the %s matrix %s", src.layout, dst.typ, dst.name)
	store := func(suffix string, at Global, count int, data isa.Operand) {
		inst := at.access(count, true)
		inst.Data = data
		k.EmitInst("buffer_store_"+suffix, inst)
	}
	for _, run := range k.runs(src) {
		at := dst.At(run.row, run.col)
		if src.typ == F32 && dst.typ == FP8 && src.layout.Run == 2 {
			pair := k.Temp(isa.VGPR, 1)
			k.move(pair, isa.Bits(0))
			k.Emit("v_cvt_pk_fp8_f32", pair, k.clampToFP8(part(run.registers, 0, 1)), k.clampToFP8(part(run.registers, 1, 1)))
			store("short", at, 2, pair)
			continue
		}
		data := k.converted(run.registers, src.typ, dst.typ)
		if src.layout.Major == RowMajor {
			store(dwordSuffix(int(data.Count)), at, src.layout.Run, data)
			continue
		}
		for i := range src.layout.Run {
			if dst.typ.Bits() == 32 {
				store("dword", at.At(i, 0), 1, part(data, i, 1))
			} else {
				store([]string{"short", "short_d16_hi"}[i%2], at.At(i, 0), 1, part(data, i/2, 1))
			}
		}
	}
}
