package tile

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
)

// IntArg adds a 32-bit integer as the kernel's next argument. The launch passes value. State its range with [Value.Within].
func (k *Kernel) IntArg(name string, value int) Value {
	require(value >= math.MinInt32 && value <= math.MaxInt32, "%s is %d, which does not fit 32 bits", name, value)
	return k.argument(launch.Int(name, launch.I32, int64(value)), "by_value", 1)
}

// FloatArg adds an F32 number as the kernel's next argument, for use as a [Source]. The launch passes value.
func (k *Kernel) FloatArg(name string, value float64) isa.Operand {
	return k.Operand(k.argument(launch.Scalar(name, launch.F32, value), "by_value", 1))
}

// Fill replaces the first contents of a matrix: element gives each one, and must be pure. Values round to the matrix's type.
// The contents go with the launch when it is written out, since its timing may depend on them.
func (k *Kernel) Fill(g Global, element func(row, col int) float64) {
	require(g.k == k && element != nil && g.typ.Bits() >= 8 && g.typ != E8M0, "Fill needs a function, and a matrix of this kernel that is neither fp4 nor e8m0")
	t, pitch := k.args[g.arg].Buffer.Type, int64(g.pitch)
	k.args[g.arg].Buffer = launch.FromFunc(t, int64(g.bytes/t.Size()), func(i int64) float64 { return element(int(i/pitch), int(i%pitch)) })
	k.args[g.arg].Buffer.Table = true
}

// LoadIndex returns the element at the start of a view of I32 values, where each lane may name its own place.
// Past the edge it is zero. Like any value it is fetched once, outside the loops that it does not depend on,
// so the kernel must not write to the matrix.
func (k *Kernel) LoadIndex(g Global) Value {
	require(g.k == k && g.typ == I32, "LoadIndex needs an i32 view of this kernel")
	vector, scalar, _, descriptor := g.place(1, false)
	return k.operation(opLoad, k.operation(opVector, vector.node()), descriptor, scalar.node()).value(k)
}

// Gather returns the view whose row r is row indices[r] of this one. indices is the first row of a view of I32 values.
// Loads gather and stores scatter, and an index from the number of rows up to twice that gives zeros or is dropped.
// The indices are fetched as [Kernel.LoadIndex] does. The matrix or its window must be under 1 GiB.
func (g Global) Gather(indices Global) Global {
	require(g.indices == nil && g.row.isConstant() && g.row.constant == 0, "Gather needs a matrix or a Window, not a view that At or Gather made")
	_, rows := g.rows.bounds()
	require(rows*g.typ.bytes(g.pitch) < windowBytes/2, "Gather reaches 1 GiB, and %s is larger: take a Window first", g.name)
	g.indices = &indices
	return g
}

// gathered replaces the row of a gathering view with the index that it stands for.
func (g Global) gathered() Global {
	if g.indices != nil {
		_, rows := g.rows.bounds()
		g.row, g.indices = g.k.LoadIndex(g.indices.At(0, g.row)).Within(0, 2*rows), nil
	}
	return g
}

// StoreIndex writes a value to the start of a view of I32 values, where each lane may name its own place.
func (k *Kernel) StoreIndex(dst Global, x Int) {
	require(dst.k == k && dst.typ == I32, "StoreIndex needs an i32 view of this kernel")
	data := k.inVGPR(k.Int(x))
	inst := dst.access(1, true)
	inst.Data = data
	k.EmitInst("buffer_store_dword", inst)
}
