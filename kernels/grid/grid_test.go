package grid_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

func TestEveryOrderIsABijection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		rows, cols, xcds := 1+random.IntN(40), 1+random.IntN(40), 1+random.IntN(8)
		w, c := 1+random.IntN(45), 1+random.IntN(70)
		for _, order := range []grid.Order{
			grid.Row(), grid.Col(), grid.Window(w), grid.Chiplet(w, c), grid.Contiguous(w), grid.HeadFirst(w), grid.Morton(), grid.Hilbert(),
		} {
			// As a user's function, the order gets the full check.
			require.NoError(t, grid.Func(order.String(), order.Tile).Check(rows, cols, xcds))
			parsed, err := grid.Parse(order.String())
			require.NoError(t, err)
			require.Equal(t, order, parsed)
		}
	}
}

func tile(order grid.Order, i, rows, cols int) [2]int {
	r, c := order.Tile(i, rows, cols, 8)
	return [2]int{r, c}
}

func TestChipletFollowsAlgorithm1(t *testing.T) {
	for i, want := range map[int][2]int{
		0: {0, 0}, 1: {0, 5}, 8: {1, 0}, 9: {1, 5}, 199: {9, 3}, 200: {5, 4}, 1599: {44, 31}, 1600: {40, 32}, 1601: {41, 32}, 1727: {47, 35},
	} {
		assert.Equal(t, want, tile(grid.Chiplet(5, 25), i, 48, 36), "index %d", i)
	}
}

func TestShapesOfTheOrders(t *testing.T) {
	assert.Equal(t, [2]int{1, 2}, tile(grid.Row(), 7, 3, 5))
	assert.Equal(t, [2]int{1, 2}, tile(grid.Col(), 7, 3, 5))
	assert.Equal(t, [2]int{2, 3}, tile(grid.Morton(), 0b1101, 4, 4))
	for i := 1; i < 32*32; i++ {
		a, b := tile(grid.Hilbert(), i-1, 32, 32), tile(grid.Hilbert(), i, 32, 32)
		require.Equal(t, 1, (a[0]-b[0])*(a[0]-b[0])+(a[1]-b[1])*(a[1]-b[1]), "step %d of the Hilbert curve", i)
	}
	for i := range 128 * 5 {
		require.Equal(t, i%8, tile(grid.HeadFirst(4), i, 128, 5)[0]/4%8, "a group of heads stays on one XCD")
	}
}

func TestBareHeadFirstTakesTheKernelsGroup(t *testing.T) {
	order, err := grid.Parse("Head-First")
	require.NoError(t, err)
	assert.Equal(t, "head-first", order.String())
	assert.Equal(t, grid.HeadFirst(8), order.WithGroup(8))
	assert.Equal(t, grid.HeadFirst(2), grid.HeadFirst(2).WithGroup(8))
}

func TestWarnsWhenChunkingDoesNothing(t *testing.T) {
	assert.Contains(t, grid.Chiplet(8, 542).Warning(76, 57, 8), "contiguous:8")
	assert.Contains(t, grid.Chiplet(8, 1).Warning(76, 57, 8), "window:8")
	assert.Empty(t, grid.Chiplet(8, 541).Warning(76, 57, 8))
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"hilbret": "hilbert", "chiplet:8": "chiplet:8:64", "window:0": "from 1", "row:2": "write row", "file:": "file:PATH",
	} {
		_, err := grid.Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestFiles(t *testing.T) {
	snake, err := grid.Parse("file:testdata/snake.csv")
	require.NoError(t, err)
	table, err := snake.Table(2, 3, 8)
	require.NoError(t, err)
	assert.Equal(t, []uint32{0, 0, 1, 0, 1, 1, 0, 1, 0, 2, 1, 2}, table)
	require.ErrorContains(t, snake.Check(3, 2, 8), "covers 2x3")

	for _, text := range []string{"\ufeffMy order\r\n\r\nLaunch Index;Column;ROW\r\n1;0;0\r\n0;1;0\r\n", "0,0,1\n1,0,0\n", "0\t0\t1\n1\t0\t0"} {
		order, err := grid.ReadFile(testtool.File(t, "order.csv", []byte(text)))
		require.NoError(t, err, text)
		assert.Equal(t, [2]int{0, 1}, tile(order, 0, 1, 2))
	}
	for text, want := range map[string]string{
		"index,row,col\n0,0,0\n1,0,0\n":  "line 3 repeats tile (0, 0) of line 2",
		"index,row,col\n0,0,0\n1,0,2\n":  "no line has tile (0, 1)",
		"index,row,col\n0,0,0\n0,0,1\n":  "line 3 repeats index 0",
		"index,row,col\n1,0,0\n2,0,1\n":  "line 3 has index 2",
		"index,row,col\n0,0,x\n":         "line 2: col",
		"index,row,col\n0,9999999,99999": "no line has tile (0, 0)",
		"":                               "needs the columns",
	} {
		_, err := grid.ReadFile(testtool.File(t, "order.csv", []byte(text)))
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckRefusesABadFunction(t *testing.T) {
	constant := grid.Func("constant", func(_, _, _, _ int) (int, int) { return 0, 0 })
	require.ErrorContains(t, constant.Check(2, 2, 8), "both index 0 and index 1")
	outside := grid.Func("outside", func(i, _, _, _ int) (int, int) { return 0, i })
	require.ErrorContains(t, outside.Check(2, 2, 8), "outside the 2x2 grid")
}
