// Package moe generates a routed layer of experts, each a gated MLP:
//
//	y[t] = sum over the TopK experts e of token t: weight[t][e] * W2[e] × swiglu(W1[e] × x[t])
//
// The experts are those with the largest router logits, and their weights are the softmax of those logits.
// It takes five launches: the choice of experts, a sort by expert, two grouped GEMMs, and the weighted sum.
// Each of a token's choices is a slot, numbered token*TopK + rank.
package moe

import (
	"cmp"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config describes the layer. A zero field takes its default.
type Config struct {
	// The defaults are 256 tokens, which each choose 2 of 8 experts.
	Tokens, Experts, TopK int
	// Hidden is the size of a token, 4096 by default, and Intermediate that inside an expert, 1792. Both are multiples of 8, or of 16 in FP8.
	Hidden, Intermediate int
	// FP8 is the type of the tokens, the weights and the values between the GEMMs, in place of BF16.
	FP8 bool
	// Imbalance is how many times as popular the first expert is as the last, in a scrambled order. The default is 4.
	Imbalance int
	// Tile is that of both GEMMs. Each expert's tokens are padded to its M. By default it is chosen for the shape.
	Tile gemm.Tile
}

const (
	maxTokens, maxExperts, maxTopK = 1 << 16, 1 << 10, 16
	maxWidth                       = 1 << 16
	// gatherBytes is the size of the largest matrix whose rows can be gathered.
	gatherBytes = 1<<30 - 1
)

// New returns the layer's launches. The main one is the first GEMM.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	if err := c.normalise(dev); err != nil {
		return nil, err
	}
	counts, used := c.counts(), 0
	for _, n := range counts {
		used += min(n, 1)
	}
	upTile, downTile := c.tile(dev, counts, 2*c.Intermediate), c.tile(dev, counts, c.Hidden)
	up := gemm.Grouped{
		Name: "moe_up", A: "x", B: "w1", C: "activations", BlockGroups: "block_experts", ARows: "sorted_tokens", CRows: "sorted_slots",
		Groups: c.Experts, Blocks: c.blocks(upTile.M), RowsOfA: c.Tokens, RowsOfC: c.slots(), N: 2 * c.Intermediate, K: c.Hidden,
		Type: gemm.Type(c.element().String()), Tile: upTile, Epilogue: gemm.SwiGLU,
	}
	down := up
	down.Name, down.A, down.B, down.C, down.ARows = "moe_down", up.C, "w2", "expert_outputs", up.CRows
	down.RowsOfA, down.N, down.K, down.Tile, down.Epilogue = c.slots(), c.Hidden, c.Intermediate, downTile, gemm.None

	l, checkUp, upErr := gemm.NewGrouped(dev, up)
	second, checkDown, downErr := gemm.NewGrouped(dev, down)
	route, routeErr := c.buildRoute(dev)
	sort, sortErr := c.buildSort(dev, upTile.M)
	sum, sumErr := c.buildSum(dev)
	if err := cmp.Or(upErr, downErr, routeErr, sortErr, sumErr); err != nil {
		return nil, err
	}
	l.Before, l.After = []*launch.Launch{route, sort}, []*launch.Launch{second, sum}
	l.Name = fmt.Sprintf("moe, %d tokens, top %d of %d experts, hidden %d, intermediate %d, %s", c.Tokens, c.TopK, c.Experts, c.Hidden, c.Intermediate, c.element())
	l.FLOPs, l.Bytes = 6*float64(c.slots())*float64(c.Hidden*c.Intermediate), c.weightBytes(used)+float64(c.Tokens*c.Hidden*(2+c.element().Bits()/8))
	if l.Choices = map[string]string{"tile": upTile.String()}; upTile != downTile {
		l.Choices["tile"] = "auto"
	}
	l.Verify = func(read reference.Reader) error { return c.verify(l, read, checkUp, checkDown) }
	return l, nil
}

func (c *Config) normalise(dev *device.Device) error {
	c.Tokens, c.Experts, c.Imbalance = cmp.Or(c.Tokens, 256), cmp.Or(c.Experts, 8), cmp.Or(c.Imbalance, 4)
	c.TopK, c.Hidden, c.Intermediate = cmp.Or(c.TopK, min(2, c.Experts)), cmp.Or(c.Hidden, 4096), cmp.Or(c.Intermediate, 1792)
	granule := 128 / c.element().Bits()
	if err := cmp.Or(
		option.Range("experts", c.Experts, 1, maxExperts), option.Range("top-k", c.TopK, 1, min(c.Experts, maxTopK)),
		option.Multiple("hidden", c.Hidden, granule, maxWidth), option.Multiple("intermediate", c.Intermediate, granule, maxWidth),
		option.Range("imbalance", c.Imbalance, 1, 1000),
	); err != nil {
		return err
	}
	if c.Tile.M%16 != 0 || c.Tile.M > 512 {
		return fmt.Errorf("--tile %s: the rows must be a multiple of 16 up to 512", c.Tile)
	}
	perToken := 2 * c.TopK * max(c.Hidden, c.Intermediate)
	return cmp.Or(
		option.Range("tokens", c.Tokens, 1, min(maxTokens, gatherBytes/perToken)),
		option.Fits(dev, c.weightBytes(c.Experts)+3*float64(c.Tokens*perToken), "--experts, --hidden or --intermediate"),
	)
}

func (c Config) element() tile.Type {
	if c.FP8 {
		return tile.FP8
	}
	return tile.BF16
}

func (c Config) slots() int { return c.Tokens * c.TopK }

func (c Config) weightBytes(experts int) float64 {
	return 3 * float64(experts) * float64(c.Hidden*c.Intermediate*c.element().Bits()/8)
}

// blocks is the most blocks of so many rows that any routing can need.
func (c Config) blocks(rows int) int { return min(c.slots(), (c.slots()+c.Experts*(rows-1))/rows) }

// tile chooses the tile of a GEMM of n columns. Its rows hold the tokens of a busy expert, so that few weights are
// read twice. Its columns are as many as still give every CU work.
func (c Config) tile(dev *device.Device, counts []int, n int) gemm.Tile {
	if c.Tile != (gemm.Tile{}) {
		return c.Tile
	}
	t, blocks := gemm.Tile{M: 16, N: 64}, 0
	for t.M < 128 && 2*t.M*c.Experts < 3*c.slots() {
		t.M, t.N = 2*t.M, 128
	}
	if c.slots() >= 1024*c.Experts {
		t = gemm.Tile{M: 256, N: 256}
	}
	for _, count := range counts {
		blocks += option.CeilDiv(count, t.M)
	}
	for t.N > 32 && 4*blocks*option.CeilDiv(n, t.N) < 3*dev.CUs() {
		t.N /= 2
	}
	return t
}

// buildSum builds the launch that weighs and adds the outputs of each token's experts.
func (c Config) buildSum(dev *device.Device) (*launch.Launch, error) {
	const width, waves = 512, 4
	layout, perToken := tile.Layout{Lanes: 1, Run: 8}, option.CeilDiv(c.Hidden, width)
	spec := tile.Spec{Name: "moe_sum", Grid: option.CeilDiv(c.Tokens*perToken, waves), Waves: waves, NoNaNPayloads: true}
	return tile.Build(dev, spec, func(k *tile.Kernel) {
		piece := k.Workgroup().Mul(waves).Add(k.Wave())
		token, col := piece.Div(perToken), piece.Mod(perToken).Mul(width)
		outputs := k.Output("expert_outputs", tile.BF16, c.slots(), c.Hidden).Window(token.Mul(c.TopK), 0, c.TopK, c.Hidden)
		allWeights := k.Output("slot_weights", tile.F32, c.Tokens, c.TopK).Window(token, 0, 1, c.TopK)
		y := k.Output("y", tile.BF16, c.Tokens, c.Hidden).Window(token, 0, 1, c.Hidden)
		parts := k.Reg("outputs", tile.BF16, c.TopK, width, layout)
		weights := k.RowVec("weights", tile.F32, parts)
		k.LoadVec(weights, allWeights)
		k.Load(parts, outputs.At(0, col))
		weighed, total := k.Reg("weighed outputs", tile.F32, c.TopK, width, layout), k.ColVec("sum", tile.BF16, parts)
		k.Mul(weighed, parts, weights)
		wide := k.ColVec("sum in f32", tile.F32, parts)
		k.Reduce(wide, tile.Sum, weighed)
		k.Set(total, wide)
		k.StoreVec(y.At(0, col), total)
	})
}
