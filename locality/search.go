package locality

import (
	"context"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/kernels/grid"
)

const maxSearchPoints = 10_000

// WholeRun as a chunk size gives each XCD one run of tiles, as grid.Contiguous does.
const WholeRun = 0

// Search holds the result of each pair of a window and a chunk size.
type Search struct {
	Windows []int `json:"windows"`
	Chunks  []int `json:"chunks"`
	// Results goes through the chunks for each window in turn.
	Results []*Result `json:"results"`
}

// Search evaluates HipKittens' chiplet order for every window and chunk. An empty list is chosen to suit the grid.
func (s *Study) Search(ctx context.Context, windows, chunks []int) (*Search, error) {
	if len(windows) == 0 {
		windows = append(below(s.rows, 1, 2, 3, 4, 5, 6, 8, 12, 16), min(s.rows, 32))
	}
	if len(chunks) == 0 {
		// A chunk of what an XCD holds at once, or of a multiple, keeps a patch of tiles together in time.
		held := s.resident / s.dev.XCDs
		chunks = append(below(s.rows*s.cols/s.dev.XCDs+1, 1, 2, held/8, held/4, held/2, held, 2*held, 4*held, 8*held), WholeRun)
	}
	if len(windows)*len(chunks) > maxSearchPoints {
		return nil, fmt.Errorf("%d windows by %d chunks are past the limit of %d points", len(windows), len(chunks), maxSearchPoints)
	}
	var orders []grid.Order
	for _, window := range windows {
		for _, chunk := range chunks {
			orders = append(orders, s.plainest(window, chunk))
		}
	}
	results, err := s.Compare(ctx, orders, false)
	if err != nil {
		return nil, err
	}
	return &Search{windows, chunks, results}, nil
}

// below returns the distinct positive values under a limit, in rising order.
func below(limit int, values ...int) []int {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(n int) bool { return n < 1 || n >= limit })
}

// plainest names an order without the parts that change nothing.
func (s *Study) plainest(window, chunk int) grid.Order {
	switch order := grid.Chiplet(window, chunk); {
	case chunk == WholeRun:
		return grid.Contiguous(window)
	case order.Warning(s.rows, s.cols, s.dev.XCDs) == "":
		return order
	case window == 1:
		return grid.Row()
	}
	return grid.Window(window)
}

// Best returns the n best orders of the search.
func (s *Search) Best(n int) []grid.Order {
	var orders []grid.Order
	for _, r := range Rank(s.Results) {
		if len(orders) < n && !slices.Contains(orders, r.order) {
			orders = append(orders, r.order)
		}
	}
	return orders
}
