package attention

import (
	"cmp"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// joinBackward puts the other launches around the main kernel of the backward pass. The forward pass makes O and
// each row's log-sum-exp, and is not timed.
func joinBackward(dev *device.Device, c Config, s shape, main *launch.Launch) error {
	forward, forwardErr := New(dev, Config{Batch: c.Batch, Heads: c.Heads, KVHeads: c.KVHeads, Seq: c.Seq, HeadDim: c.HeadDim, Causal: c.Causal})
	prepare, prepareErr := c.eachBlock(dev, s, "attention_backward_prepare", edge, c.prepare)
	reorder, reorderErr := c.eachBlock(dev, s, "attention_backward_dq", s.slice, c.reorderDQ)
	if err := cmp.Or(forwardErr, prepareErr, reorderErr); err != nil {
		return err
	}
	// The first launch that takes dO gives its contents, which must differ from those of Q, K and V.
	prepare.Args[prepare.ArgIndex("do")].Buffer = main.Args[main.ArgIndex("do")].Buffer
	if c.OnlyMain {
		main.Setup = []*launch.Launch{forward, prepare}
	} else {
		main.Setup, main.Before, main.After = []*launch.Launch{forward}, []*launch.Launch{prepare}, []*launch.Launch{reorder}
	}
	return nil
}

// block is one wave's queries of one head, in a sequence that is padded to whole slices.
type block struct {
	shape
	batch, head, first tile.Value
	// index counts the blocks as batch, head, sequence, and there are count of them.
	index tile.Value
	count int
}

// eachBlock builds a kernel whose waves each take so many queries. Neighbouring waves take neighbouring heads, which lie together.
func (c Config) eachBlock(dev *device.Device, s shape, name string, queries int, body func(*tile.Kernel, block)) (*launch.Launch, error) {
	const waves = 4
	perHead := s.slices * s.slice / queries
	count := c.Batch * c.Heads * perHead
	return tile.Build(dev, tile.Spec{Name: name, Grid: option.CeilDiv(count, waves), Waves: waves, NoNaNPayloads: true}, func(k *tile.Kernel) {
		wave := k.Workgroup().Mul(waves).Add(k.Wave())
		head, position, batch := wave.Mod(c.Heads), wave.Div(c.Heads).Mod(perHead), wave.Div(c.Heads*perHead)
		body(k, block{s, batch, head, position.Mul(queries), batch.Mul(c.Heads).Add(head).Mul(perHead).Add(position), count})
	})
}

func (b block) of(t tensor, queries int) tile.Global {
	return t.head(b.batch, b.head).Window(b.first, 0, queries, t.dim)
}

// row declares a matrix with a row for each block, and returns the block's own.
func (b block) row(k *tile.Kernel, name string, t tile.Type, cols int) tile.Global {
	return k.Output(name, t, b.count, cols).Window(b.index, 0, 1, cols)
}

// prepare sums dO times O over each row, pads the log-sum-exp to whole slices, and clears the sums of dQ.
func (c Config) prepare(k *tile.Kernel, b block) {
	outs, gradients := c.tensor(k.Input, "o", c.Heads), c.tensor(k.Input, "do", c.Heads)
	logSums := k.Input("lse", tile.F32, c.Batch*c.Heads, c.Seq).Window(b.batch.Mul(c.Heads).Add(b.head), 0, 1, c.Seq)
	padded, deltas, dQ := b.row(k, "padded_lse", tile.F32, edge), b.row(k, "delta", tile.F32, edge), b.row(k, "dq_sums", tile.BF16, edge*c.HeadDim)
	o, dO := k.Reg("O", tile.BF16, edge, c.HeadDim, narrowRows), k.Reg("dO", tile.BF16, edge, c.HeadDim, narrowRows)
	products := k.Reg("products", tile.F32, edge, c.HeadDim, narrowRows)
	logSum, delta := k.RowVec("log-sum-exp", tile.F32, o), k.RowVec("delta", tile.F32, o)
	k.Load(o, b.of(outs, edge))
	k.Load(dO, b.of(gradients, edge))
	k.LoadVec(logSum, logSums.At(0, b.first))
	k.Mul(products, o, dO)
	k.Reduce(delta, tile.Sum, products)
	k.StoreVec(deltas, delta)
	k.StoreVec(padded, logSum)
	k.Zero(o)
	k.Store(dQ, o.Flat(narrowRows.Run))
}

// reorderDQ loads the sums of dQ into the registers that they were added from, and stores them like Q.
func (c Config) reorderDQ(k *tile.Kernel, b block) {
	sums, dQ := b.row(k, "dq_sums", tile.BF16, b.slice*c.HeadDim), c.tensor(k.Output, "dq", c.Heads)
	groups := make([]tile.Reg, b.groups)
	for i := range groups {
		groups[i] = k.Reg("dQ", tile.BF16, b.slice, b.dQCols, byKey.T())
		k.Load(groups[i].Flat(2), sums.At(0, i*b.slice*b.dQCols))
	}
	for i, group := range groups {
		k.Store(b.of(dQ, b.slice).At(0, i*b.dQCols), group)
	}
}
