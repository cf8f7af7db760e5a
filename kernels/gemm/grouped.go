package gemm

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Grouped describes many GEMMs in one launch, each with a B of its own, as the experts of a routed layer need.
//
// Tables that an earlier launch wrote cut the work into blocks of Tile.M rows. For each block one names its group, or
// Groups if it is unused. For each row of a block, one names the row of A to read and another the row of C to write;
// the number of rows of that matrix stands for none. C has the type of A if there is an epilogue, and is otherwise BF16.
type Grouped struct {
	// Name is the kernel's symbol. The other names are those of its buffers, by which a sequence shares them.
	Name, A, B, C, BlockGroups, ARows, CRows string
	// A has RowsOfA rows of K values, each B has N, and C has RowsOfC rows. Rows of A are a multiple of 16 bytes, and of C of 4 elements.
	Groups, Blocks, RowsOfA, RowsOfC, N, K int
	// Type is BF16 or FP8. Tile needs no K.
	Type     Type
	Tile     Tile
	Epilogue Epilogue
}

// scale is an argument that multiplies every sum. It keeps the results of random inputs near 1.
func (g Grouped) scale() float64 { return float64(float32(3 / math.Sqrt(float64(g.K)))) }

// NewGrouped returns the launch, with contents for B. check, given the group of each row of C and the values of its
// row of A, compares C with a reference.
func NewGrouped(dev *device.Device, g Grouped) (l *launch.Launch, check GroupedCheck, err error) {
	order := grid.Row() // Unused blocks come last, and must not all fall to one die.
	c := Config{M: g.Blocks * g.Tile.M, N: g.N, K: g.K, Type: cmp.Or(g.Type, BF16), Epilogue: cmp.Or(g.Epilogue, None), Stores: Wide, SplitK: 1, Order: &order}
	if dev == nil || c.Type != BF16 && c.Type != FP8 || min(g.Groups, g.Blocks, g.N, g.K, g.Tile.M, g.Tile.N) < 1 || g.K%formats[c.Type].elements(16) != 0 || c.resultCols()%4 != 0 {
		return nil, nil, errors.New("a grouped GEMM needs a device, bf16 or fp8, a tile, rows of A that are a multiple of 16 bytes, and of C of 4 elements")
	}
	base := plan{c, formats[c.Type], dev}
	if c.Epilogue != None {
		base.result = base.element
	}
	for _, p := range base.complete(g.Tile) {
		var failure error
		if l, failure = p.buildProduct(g.Name, p.tiles(p.Tile), g.body); failure == nil {
			b := p.operand(g.Groups*g.N, periodB)
			l.Args[argB].Buffer.Fill, l.Args[argB].Buffer.Generate = launch.Generated, b.fill
			l.Choices = p.choices()
			return l, g.checker(p, &b), nil
		}
		err = cmp.Or(err, fmt.Errorf("%s with tile %s: %w", p.Schedule, p.Tile, failure))
	}
	return nil, nil, err
}

func (g Grouped) body(k *kernel) {
	t := k.Tile
	a, b, c := k.Input(g.A, k.element, g.RowsOfA, g.K), k.Input(g.B, k.element, g.Groups*g.N, g.K), k.Output(g.C, k.result, g.RowsOfC, k.resultCols())
	groups := k.Output(g.BlockGroups, tile.I32, 1, g.Blocks)
	aRows := k.Output(g.ARows, tile.I32, g.Blocks, t.M)
	cRows := aRows
	if g.CRows != g.ARows {
		cRows = k.Output(g.CRows, tile.I32, g.Blocks, t.M)
	}
	k.scale = k.FloatArg("scale", g.scale())
	block, col := k.Place(*k.Order, g.Blocks, ceilDiv(g.N, t.N))
	group, left := k.LoadScalar(groups.At(0, block)), col.Mul(t.N)
	k.If(group.Less(g.Groups), func() {
		k.a = matrix{name: "A", data: a.Gather(aRows.Window(block, 0, 1, t.M))}
		k.b = matrix{name: "B", data: b.Window(group.Within(0, g.Groups-1).Mul(g.N), 0, g.N, g.K).Window(left, 0, t.N, g.K)}
		k.c = c.Gather(cRows.Window(block, 0, 1, t.M)).At(0, left.Div(g.N/k.resultCols()))
		schedules[k.Schedule](k)
	})
}

// GroupedCheck compares the contents of C with a reference. row gives the group of one of its rows, and that row of A.
type GroupedCheck func(c []byte, row func(i int) (group int, a []float64)) error

func (g Grouped) checker(p plan, b *operand) GroupedCheck {
	return func(c []byte, row func(int) (int, []float64)) error {
		stored := launch.BF16
		if p.result == tile.FP8 {
			stored = launch.FP8.On(p.dev.Arch)
		}
		out, weights := reference.NewOutput(g.C, stored, c), b.values(0, g.K)
		return reference.Each(g.RowsOfC, func(i int) error {
			group, a := row(i)
			narrow, products := make([]float32, len(a)), make([]float64, len(weights))
			for j, x := range a {
				narrow[j] = float32(x)
			}
			for j := range products {
				products[j] = dot(narrow, weights[j]) * g.scale()
			}
			rms, product := math.Sqrt(reference.Dot(products, products)/float64(len(products))), func(j int) float64 { return products[(group*g.N+j)%periodB] }
			for j := range p.resultCols() {
				want, noise := p.expected(product, j, rms)
				if err := out.Check(int64(i*p.resultCols()+j), want, out.Rounding(want)+noise); err != nil {
					return err
				}
			}
			return nil
		})
	}
}
