package grid

import (
	"errors"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const maxFileBytes = 64 << 20

type userOrder struct {
	name string
	tile func(i, rows, cols, xcds int) (row, col int)
	// rows and cols are the only grid that a file's order fits. They are zero for a function.
	rows, cols int
}

// Func makes an order from a function, which must be pure and safe for concurrent use.
func Func(name string, tile func(i, rows, cols, xcds int) (row, col int)) Order {
	return Order{kind: user, user: &userOrder{name: name, tile: tile}}
}

// Check reports whether the order visits every tile of a grid exactly once. Only a user's order can fail to.
func (o Order) Check(rows, cols, xcds int) error {
	if rows < 1 || cols < 1 || xcds < 1 {
		return fmt.Errorf("order %s: a grid of %dx%d tiles on %d XCDs is empty", o, rows, cols, xcds)
	}
	if o.kind != user {
		return nil
	}
	if u := o.user; u.rows != 0 {
		if u.rows != rows || u.cols != cols {
			return fmt.Errorf("order %s covers %dx%d tiles, but this launch has %dx%d (rows x columns)", o, u.rows, u.cols, rows, cols)
		}
		return nil
	}
	visitor := make([]int, rows*cols)
	for i := range visitor {
		r, c := o.Tile(i, rows, cols, xcds)
		if r < 0 || r >= rows || c < 0 || c >= cols {
			return fmt.Errorf("order %s sends index %d to tile (%d, %d), outside the %dx%d grid", o, i, r, c, rows, cols)
		}
		if earlier := visitor[r*cols+c]; earlier != 0 {
			return fmt.Errorf("order %s sends both index %d and index %d to tile (%d, %d)", o, earlier-1, i, r, c)
		}
		visitor[r*cols+c] = i + 1
	}
	return nil
}

// entry is one line of an order file.
type entry struct{ line, index, row, col int }

// ReadFile reads an order from a CSV file with the columns index, row and col, all counted from 0.
func ReadFile(path string) (Order, error) {
	if path == "" {
		return Order{}, errors.New("order file: write file:PATH, naming a CSV file with the columns index, row and col")
	}
	data, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return Order{}, fmt.Errorf("order file: %w", err)
	}
	entries, err := parseEntries(data)
	if err != nil {
		return Order{}, fmt.Errorf("order file %s: %w", path, err)
	}
	u, err := arrange(entries)
	if err != nil {
		return Order{}, fmt.Errorf("order file %s: %w", path, err)
	}
	u.name = "file:" + path
	return Order{kind: user, user: u}, nil
}

func parseEntries(data []byte) ([]entry, error) {
	table, err := textfile.ParseTable(data, "row")
	if err != nil {
		return parseWithoutHeader(data)
	}
	return tableEntries(table, 0)
}

// parseWithoutHeader takes three bare columns, trying each separator for the missing header.
func parseWithoutHeader(data []byte) ([]entry, error) {
	first := errors.New("it needs the columns index, row and col")
	for _, header := range []string{"index,row,col\n", "index;row;col\n", "index\trow\tcol\n"} {
		if table, err := textfile.ParseTable(append([]byte(header), data...), "row"); err == nil {
			if entries, err := tableEntries(table, 1); err == nil {
				return entries, nil
			}
		}
	}
	return nil, first
}

func tableEntries(table *textfile.Table, addedLines int) ([]entry, error) {
	columns := [3]int{table.Column("index", "launch index", "launch", "i", "id", "workgroup"), table.Column("row"), table.Column("col", "column")}
	if columns[0] < 0 || columns[2] < 0 || len(table.Rows) == 0 {
		return nil, errors.New("it needs the columns index, row and col, and a line for each tile")
	}
	entries := make([]entry, 0, len(table.Rows))
	for _, r := range table.Rows {
		var n [3]int
		for i, column := range columns {
			value, err := table.Float(r.Cell(column))
			if err != nil || value < 0 || value >= maxParameter || value != math.Trunc(value) {
				return nil, fmt.Errorf("line %d: %s %q is not a whole number from 0 to %d", r.Line-addedLines, table.Header[column], r.Cell(column), maxParameter-1)
			}
			n[i] = int(value)
		}
		entries = append(entries, entry{r.Line - addedLines, n[0], n[1], n[2]})
	}
	return entries, nil
}

// arrange sorts the entries by index, and refuses them unless they cover a rectangle once.
func arrange(entries []entry) (*userOrder, error) {
	u := &userOrder{}
	lines := make(map[[2]int]int, len(entries))
	var lowest, rightmost entry
	for _, e := range entries {
		if line, ok := lines[[2]int{e.row, e.col}]; ok {
			return nil, fmt.Errorf("line %d repeats tile (%d, %d) of line %d", e.line, e.row, e.col, line)
		}
		lines[[2]int{e.row, e.col}] = e.line
		if e.row >= u.rows {
			u.rows, lowest = e.row+1, e
		}
		if e.col >= u.cols {
			u.cols, rightmost = e.col+1, e
		}
	}
	for i := range u.rows * u.cols {
		if _, ok := lines[[2]int{i / u.cols, i % u.cols}]; !ok {
			return nil, fmt.Errorf("no line has tile (%d, %d), although line %d has row %d and line %d has column %d (both count from 0)",
				i/u.cols, i%u.cols, lowest.line, lowest.row, rightmost.line, rightmost.col)
		}
	}
	sorted := make([]entry, len(entries))
	for _, e := range entries {
		if e.index >= len(sorted) {
			return nil, fmt.Errorf("line %d has index %d, but %d tiles take the indices 0 to %d", e.line, e.index, len(sorted), len(sorted)-1)
		}
		if earlier := sorted[e.index]; earlier.line != 0 {
			return nil, fmt.Errorf("line %d repeats index %d of line %d", e.line, e.index, earlier.line)
		}
		sorted[e.index] = e
	}
	u.tile = func(i, _, _, _ int) (int, int) { return sorted[i].row, sorted[i].col }
	return u, nil
}
