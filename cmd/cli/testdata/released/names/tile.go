package main

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/grid"
	. "github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

var (
	_ = []Type{F32, I32, BF16, F16, FP8, FP4, E8M0}
	_ = Layout{Major: Layout{}.Major, Lanes: 16, Run: 4}
	_ = []isa.Kind{isa.AGPR}
)

func _(dev *device.Device, spec Spec, body func(k *Kernel)) (l *launch.Launch, err error) {
	return Build(dev, spec, body)
}
func _(c Cond) Cond                                  { return c.Not() }
func _(g Global, row, col Int) Global                { return g.At(row, col) }
func _(g Global, row, col, rows, cols Int) Global    { return g.Window(row, col, rows, cols) }
func _(k *Kernel, dst Vec, r Reduction, src Reg)     { k.Accumulate(dst, r, src) }
func _(k *Kernel, dst Elements, a, b Source)         { k.Add(dst, a, b) }
func _(k *Kernel, g Global) isa.Operand              { return k.Address(g) }
func _(k *Kernel, dst Global, src Reg)               { k.AtomicAdd(dst, src) }
func _(k *Kernel)                                    { k.Barrier() }
func _(k *Kernel, name string, t Type, like Reg) Vec { return k.ColVec(name, t, like) }
func _(k *Kernel, v Vec, r Reduction)                { k.Combine(v, r) }
func _(k *Kernel, dst Shared)                        { k.Commit(dst) }
func _(k *Kernel, dst, src Reg)                      { k.Convert(dst, src) }
func _(k *Kernel) bool                               { return k.DirectLoads() }
func _(k *Kernel, mnemonic string, dst isa.Operand, sources ...Operand) {
	k.Emit(mnemonic, dst, sources...)
}
func _(k *Kernel, mnemonic string, inst isa.Inst) { k.EmitInst(mnemonic, inst) }
func _(k *Kernel, name string, t Type, rows, cols int, storedAs Layout, readAs ...Layout) Shared {
	return k.Exchange(name, t, rows, cols, storedAs, readAs...)
}
func _(k *Kernel, dst Elements, a Source)                     { k.Exp2(dst, a) }
func _(k *Kernel, dst Elements, a, b, c Source)               { k.FMA(dst, a, b, c) }
func _(k *Kernel, dst Elements, a, b, c Source)               { k.FMS(dst, a, b, c) }
func _(k *Kernel, dst Shared, src Global)                     { k.Fetch(dst, src) }
func _(k *Kernel)                                             { k.Helper() }
func _(k *Kernel, c Cond, body func())                        { k.If(c, body) }
func _(k *Kernel, c Cond, then, otherwise func())             { k.IfElse(c, then, otherwise) }
func _(k *Kernel, name string, t Type, rows, cols int) Global { return k.Input(name, t, rows, cols) }
func _(k *Kernel, x Int) Value                                { return k.Int(x) }
func _(k *Kernel, streams ...func())                          { k.Interleave(streams...) }
func _(k *Kernel, dst Elements, a Source)                     { k.InverseRoot(dst, a) }
func _(k *Kernel, r Reg) Reg                                  { return k.JoinRuns(r) }
func _(k *Kernel) Value                                       { return k.Lane() }
func _(k *Kernel, dst, src Tile)                              { k.Load(dst, src) }
func _(k *Kernel, g Global) Value                             { return k.LoadScalar(g) }
func _(k *Kernel, dst Vec, src Tile)                          { k.LoadVec(dst, src) }
func _(k *Kernel, dst Elements, a Source)                     { k.Log2(dst, a) }
func _(k *Kernel, count Int, body func(i Value))              { k.Loop(count, body) }
func _(k *Kernel, d, a, b Reg)                                { k.MMA(d, a, b) }
func _(k *Kernel, body func())                                { k.Manual(body) }
func _(k *Kernel, dst Elements, emit func(out isa.Operand, in []isa.Operand), sources ...Source) {
	k.Map(dst, emit, sources...)
}
func _(k *Kernel, r Reg, fill float64, keep func(row, col Value) Cond) { k.Mask(r, fill, keep) }
func _(k *Kernel, d, a, b Reg)                                         { k.MatMul(d, a, b) }
func _(k *Kernel, dst Elements, a, b Source)                           { k.Max(dst, a, b) }
func _(k *Kernel, dst Elements, a, b Source)                           { k.Min(dst, a, b) }
func _(k *Kernel, dst Elements, a, b Source)                           { k.Mul(dst, a, b) }
func _(k *Kernel, name string, t Type, rows, cols int) Global          { return k.Output(name, t, rows, cols) }
func _(k *Kernel, steps, stages, lookahead int, body func(s Step)) {
	k.Pipeline(steps, stages, lookahead, body)
}
func _(k *Kernel, order grid.Order, rows, cols int) (row, col Value) {
	return k.Place(order, rows, cols)
}
func _(k *Kernel, level int)                     { k.Priority(level) }
func _(k *Kernel, dst Elements, a Source)        { k.Reciprocal(dst, a) }
func _(k *Kernel, dst Vec, r Reduction, src Reg) { k.Reduce(dst, r, src) }
func _(k *Kernel, name string, t Type, rows, cols int, l Layout) Reg {
	return k.Reg(name, t, rows, cols, l)
}
func _(k *Kernel, count int, first, rest func(wave Value)) { k.Roles(count, first, rest) }
func _(k *Kernel, name string, t Type, like Reg) Vec       { return k.RowVec(name, t, like) }
func _(k *Kernel, d, a, b, aScales, bScales Reg)           { k.ScaledMMA(d, a, b, aScales, bScales) }
func _(k *Kernel, c Cond, a, b Int) Value                  { return k.Select(c, a, b) }
func _(k *Kernel, dst Elements, a Source)                  { k.Set(dst, a) }
func _(k *Kernel, name string, t Type, rows, cols int, readAs ...Layout) Shared {
	return k.Shared(name, t, rows, cols, readAs...)
}
func _(k *Kernel, late Cond)                            { k.Stagger(late) }
func _(k *Kernel, dst Tile, src Reg)                    { k.Store(dst, src) }
func _(k *Kernel, dst Tile, src Vec)                    { k.StoreVec(dst, src) }
func _(k *Kernel, dst Elements, a, b Source)            { k.Subtract(dst, a, b) }
func _(k *Kernel, kind isa.Kind, count int) isa.Operand { return k.Temp(kind, count) }
func _(k *Kernel)                                       { k.Unstagger() }
func _(k *Kernel, register isa.Operand) Value           { return k.ValueOf(register) }
func _(k *Kernel, first Int) Var                        { return k.Var(first) }
func _(k *Kernel, n int)                                { k.WaitGlobal(n) }
func _(k *Kernel, n int)                                { k.WaitShared(n) }
func _(k *Kernel) Value                                 { return k.Wave() }
func _(k *Kernel) Value                                 { return k.Workgroup() }
func _(k *Kernel, tiles ...Reg)                         { k.Zero(tiles...) }
func _(lanes int) Layout                                { return Accumulator(lanes) }
func _(t Type, lanes int) Layout                        { return Operands(t, lanes) }
func _(l Layout) Layout                                 { return l.T() }
func _(r Reg, run int) Reg                              { return r.Flat(run) }
func _(r Reg, kind isa.Kind) Reg                        { return r.In(kind) }
func _(r Reg) Layout                                    { return r.Layout() }
func _(r Reg, kind isa.Kind, first int) Reg             { return r.Pin(kind, first) }
func _(r Reg, strip, offset, count int) isa.Operand     { return r.Registers(strip, offset, count) }
func _(r Reg, row, col, rows, cols int) Reg             { return r.Sub(row, col, rows, cols) }
func _(r Reg) Reg                                       { return r.T() }
func _(s Shared, row, col Int) Shared                   { return s.At(row, col) }
func _(v Value, x Int) Value                            { return v.Add(x) }
func _(v Value, d int) Value                            { return v.Div(d) }
func _(v Value, x Int) Cond                             { return v.Less(x) }
func _(v Value, x Int) Value                            { return v.Max(x) }
func _(v Value, x Int) Value                            { return v.Min(x) }
func _(v Value, d int) Value                            { return v.Mod(d) }
func _(v Value, x Int) Value                            { return v.Mul(x) }
func _(v Value, x Int) Value                            { return v.Sub(x) }
func _(v Value, lo, hi int) Value                       { return v.Within(lo, hi) }
func _(v Var, x Int)                                    { v.Set(x) }
