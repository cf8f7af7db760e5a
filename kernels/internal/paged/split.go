package paged

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	maxParts = 256
	// copies is how often a logarithm is stored: once by each of the lanes that share a row, and so as one lane reads it.
	copies = 4
)

// Split divides each request's tokens into parts for different workgroups. Each part leaves its normalised output in F32,
// with the base-2 logarithm of its sum of weights, and a second launch merges them.
type Split struct {
	// The output has Rows rows, one for each head of each request, of Dim values.
	Rows, Dim int
	// There are Parts parts of Steps steps each.
	Parts, Steps int
}

// Work describes a decode kernel to NewSplit.
type Work struct {
	Requests
	Rows, Dim int
	// Workgroups is the size of the grid without a split. Each takes StepTokens in a step, which lasts StepUS if memory keeps up.
	Workgroups, StepTokens int
	StepUS                 float64
	// Bytes is what is read from the cache.
	Bytes float64
}

// NewSplit divides the tokens into at most so many parts or, for 0, into the number that promises the shortest time.
func NewSplit(dev *device.Device, w Work, parts int) (Split, error) {
	if parts != 0 {
		return w.split(parts), option.Range("split-kv", parts, 1, maxParts)
	}
	// More parts must gain more than the estimate's usual error.
	const margin = 0.98
	best := w.split(1)
	for n := 2; n <= maxParts; n++ {
		if s := w.split(n); w.microseconds(dev, s) < margin*w.microseconds(dev, best) {
			best = s
		}
	}
	return best, nil
}

func (w Work) split(parts int) Split {
	all := option.CeilDiv(w.Seq, w.StepTokens)
	steps := option.CeilDiv(all, max(parts, 1))
	return Split{w.Rows, w.Dim, option.CeilDiv(all, steps), steps}
}

// microseconds is a rough time, good only for ranking splits: that of the busiest CU or of HBM, and that of the merge.
func (w Work) microseconds(dev *device.Device, s Split) float64 {
	const workgroupUS, mergeUS, unhidden = 1.0, 3.6, 0.2
	bytesPerUS := 1e3 * dev.HBM.PeakGBps * dev.HBM.ReadEfficiency
	rounds := float64(w.Workgroups*s.Parts) / float64(dev.CUs())
	if len(w.Lengths) == 0 {
		rounds = math.Ceil(rounds)
	} else {
		// Short requests leave parts empty, and a long part may start last.
		rounds = float64(rounds*w.tokens/float64(w.Batch*w.Seq)) + 1
	}
	cu, memory := rounds*(float64(float64(s.Steps)*w.StepUS)+workgroupUS), w.Bytes/bytesPerUS
	us := max(cu, memory) + float64(unhidden*min(cu, memory))
	if s.Parts > 1 {
		us += mergeUS + 8*float64(s.Rows)*float64(s.Dim*s.Parts)/bytesPerUS
	}
	return us
}

// Result is where a workgroup's rows go.
type Result struct {
	k            *tile.Kernel
	split        bool
	out, logSums tile.Global
}

func (s Split) partials(k *tile.Kernel) (out, logSums tile.Global) {
	return k.Output("partial_o", tile.F32, s.Rows, s.Parts*s.Dim), k.Output("partial_lse", tile.F32, s.Rows, s.Parts*copies)
}

// Result adds the kernel's outputs as its next arguments. own narrows a matrix of so many columns to the workgroup's rows.
func (s Split) Result(k *tile.Kernel, part tile.Value, own func(g tile.Global, cols int) tile.Global) Result {
	if s.Parts == 1 {
		return Result{k: k, out: own(k.Output("o", tile.BF16, s.Rows, s.Dim), s.Dim)}
	}
	out, logSums := s.partials(k)
	return Result{k, true, own(out, s.Parts*s.Dim).At(0, part.Mul(s.Dim)), own(logSums, s.Parts*copies).At(0, part.Mul(copies))}
}

// Normalise divides some columns of 16 rows by their sums of weights. largest holds the rows' largest scaled scores.
// Of the waves that share the rows, first holds for one, which writes what the merge needs.
func (r Result) Normalise(out tile.Reg, largest, total tile.Vec, first tile.Cond) {
	k := r.k
	if r.split {
		// A part without tokens gives zeros, with a logarithm that makes its weight zero.
		k.Max(total, total, 1e-30)
		k.If(first, func() {
			logSum := k.Reg("logarithm of the sum", tile.F32, Edge, copies, tile.Layout{Lanes: Edge, Run: 1})
			k.Log2(logSum, total)
			k.Add(logSum, logSum, largest)
			k.Store(r.logSums, logSum)
		})
	}
	k.Reciprocal(total, total)
	k.Mul(out, out, total)
}

// Store writes normalised columns from col on.
func (r Result) Store(col tile.Value, out tile.Reg) {
	r.k.Helper()
	r.k.Store(r.out.At(0, col), out)
}

// Finish adds the launch that merges the parts, if there are several, and names the split in the title.
func (s Split) Finish(dev *device.Device, l *launch.Launch) error {
	if l.Choices = map[string]string{"split-kv": fmt.Sprint(s.Parts)}; s.Parts == 1 {
		return nil
	}
	// With many parts a wave takes a cache line of each of eight at a time. With few, it takes longer pieces of fewer.
	layout := tile.Layout{Lanes: 8, Run: copies}
	if s.Parts <= 4 {
		layout.Lanes = 4
	}
	const waves = 2
	cols := copies * 64 / layout.Lanes
	spec := tile.Spec{Name: l.Kernel.Name + "_merge", Grid: option.CeilDiv(s.Rows*s.Dim/cols, waves), Waves: waves, NoNaNPayloads: true}
	merge, err := tile.Build(dev, spec, func(k *tile.Kernel) {
		piece := k.Workgroup().Mul(waves).Add(k.Wave())
		s.merge(k, layout, cols, piece.Div(s.Dim/cols), piece.Mod(s.Dim/cols).Mul(cols))
	})
	l.After, l.Name = []*launch.Launch{merge}, fmt.Sprintf("%s, split-kv %d", l.Name, s.Parts)
	return err
}

// merge computes some columns of one row. Its tiles have a row for each part.
func (s Split) merge(k *tile.Kernel, layout tile.Layout, cols int, row, col tile.Value) {
	const stripsInFlight = 16
	outs := k.Output("partial_o", tile.F32, s.Rows*s.Parts, s.Dim).Window(row.Mul(s.Parts), 0, s.Parts, s.Dim).At(0, col)
	logSums := k.Output("partial_lse", tile.F32, s.Rows*s.Parts, copies).Window(row.Mul(s.Parts), 0, s.Parts, copies)
	// Every lane of a row reads the same copies.
	logSums = logSums.At(0, k.Lane().Div(layout.Lanes).Mul(-copies))
	o := k.Output("o", tile.BF16, s.Rows, s.Dim).Window(row, 0, 1, s.Dim).At(0, col)

	like := k.Reg("a strip", tile.F32, layout.Lanes, cols, layout)
	vector := func(name string) tile.Vec { return k.ColVec(name, tile.F32, like) }
	largest, total, sum, newLargest, rescale := vector("maximum"), vector("sum of weights"), vector("output"), vector("new maximum"), vector("rescale factor")
	k.Set(largest, -1e30)
	k.Set(total, 0.0)
	k.Set(sum, 0.0)
	for first := 0; first < s.Parts; first += stripsInFlight * layout.Lanes {
		rows := min(option.CeilDiv(s.Parts-first, layout.Lanes), stripsInFlight) * layout.Lanes
		weights, parts := k.Reg("weights", tile.F32, rows, cols, layout), k.Reg("parts", tile.F32, rows, cols, layout)
		k.Load(weights, logSums.At(first, 0))
		k.Load(parts, outs.At(first, 0))
		k.Mask(weights, math.Inf(-1), func(part, _ tile.Value) tile.Cond { return part.Less(s.Parts - first) })
		k.Reduce(newLargest, tile.Maximum, weights)
		k.Max(newLargest, newLargest, largest)
		k.Subtract(rescale, largest, newLargest)
		k.Exp2(rescale, rescale)
		k.Set(largest, newLargest)
		k.Mul(total, total, rescale)
		k.Mul(sum, sum, rescale)
		k.Subtract(weights, weights, largest)
		k.Exp2(weights, weights)
		k.Mul(parts, parts, weights)
		k.Accumulate(total, tile.Sum, weights)
		k.Accumulate(sum, tile.Sum, parts)
	}
	k.Combine(total, tile.Sum)
	k.Combine(sum, tile.Sum)
	k.Reciprocal(total, total)
	rounded := k.ColVec("rounded output", tile.BF16, like)
	k.Mul(rounded, sum, total)
	k.StoreVec(o, rounded)
}
