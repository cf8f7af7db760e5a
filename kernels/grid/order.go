// Package grid holds the orders in which workgroups can walk a grid of output tiles.
// The hardware deals consecutive workgroups to the XCDs in turn, so the order decides which tiles share an L2.
package grid

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

type kind uint8

const (
	row kind = iota
	col
	window
	chiplet
	contiguous
	headFirst
	morton
	hilbert
	user
)

// spellings is indexed by kind. Capital letters stand for numbers.
var spellings = []string{"row", "col", "window:W", "chiplet:W:C", "contiguous:W", "head-first:G", "morton", "hilbert", "file:PATH"}

// maxParameter keeps products of parameters and grid sizes far from overflow.
const maxParameter = 1 << 24

// Order maps launch indices to tiles, one to one. The zero value is Row.
type Order struct {
	kind          kind
	window, chunk int
	user          *userOrder
}

// Row walks each row of tiles from left to right.
func Row() Order { return Order{} }

// Col walks each column of tiles from top to bottom.
func Col() Order { return Order{kind: col} }

// Window walks bands of w rows, column by column.
func Window(w int) Order { return Order{kind: window, window: clamp(w)} }

// Chiplet is Algorithm 1 of HipKittens: the Window order, dealt to the XCDs in chunks of c tiles.
func Chiplet(w, c int) Order { return Order{kind: chiplet, window: clamp(w), chunk: clamp(c)} }

// Contiguous gives each XCD one run of the Window order.
func Contiguous(w int) Order { return Order{kind: contiguous, window: clamp(w)} }

// HeadFirst deals whole bands of g rows to the XCDs. In attention, where a row is a query head
// and g heads share their keys and values, each XCD then finishes one KV head before it starts the next.
func HeadFirst(g int) Order { return Order{kind: headFirst, window: clamp(g)} }

// Morton follows the Z curve, leaving out what lies outside the grid.
func Morton() Order { return Order{kind: morton} }

// Hilbert follows the Hilbert curve, leaving out what lies outside the grid.
func Hilbert() Order { return Order{kind: hilbert} }

func clamp(n int) int { return min(max(n, 1), maxParameter) }

// Parse reads row, col, window:W, chiplet:W:C, contiguous:W, head-first[:G], morton, hilbert or file:PATH.
func Parse(text string) (Order, error) {
	name, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	name = strings.ToLower(name)
	if name == "file" {
		return ReadFile(rest)
	}
	if name == "head-first" && rest == "" {
		return Order{kind: headFirst}, nil
	}
	var names []string
	for k, spelling := range spellings {
		known, _, _ := strings.Cut(spelling, ":")
		if known == name {
			return parseNumbers(kind(k), text, rest)
		}
		names = append(names, known)
	}
	if strings.HasSuffix(strings.ToLower(text), ".csv") {
		return Order{}, fmt.Errorf("order %q: for an order file, write file:%[1]s", text)
	}
	return Order{}, suggest.Unknown("order", name, names)
}

func parseNumbers(k kind, text, numbers string) (Order, error) {
	var fields []string
	if numbers != "" {
		fields = strings.Split(numbers, ":")
	}
	if len(fields) != strings.Count(spellings[k], ":") {
		example := strings.NewReplacer("W", "8", "C", "64", "G", "8").Replace(spellings[k])
		return Order{}, fmt.Errorf("order %q: write %s, such as %s", text, spellings[k], example)
	}
	var values [2]int
	for i, field := range fields {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 || n > maxParameter {
			return Order{}, fmt.Errorf("order %q: %q is not a whole number from 1 to %d", text, field, maxParameter)
		}
		values[i] = n
	}
	return Order{kind: k, window: values[0], chunk: values[1]}, nil
}

// String returns the form that Parse reads, or the name given to Func.
func (o Order) String() string {
	if o.kind == user {
		return o.user.name
	}
	if o == (Order{kind: headFirst}) {
		return "head-first"
	}
	w := strconv.Itoa(o.window)
	return strings.NewReplacer("W", w, "G", w, "C", strconv.Itoa(o.chunk)).Replace(spellings[o.kind])
}

// WithGroup fills in the G of a head-first order that was written without one, which otherwise counts as 1.
func (o Order) WithGroup(g int) Order {
	if o == (Order{kind: headFirst}) {
		return HeadFirst(g)
	}
	return o
}

// Tile returns the tile of launch index i, which runs on XCD i mod xcds.
// A user's order must have passed Check for this grid.
func (o Order) Tile(i, rows, cols, xcds int) (row, col int) {
	switch o.kind {
	case morton, hilbert:
		return curveTile(i, rows, cols, o.kind == hilbert)
	case user:
		return o.user.tile(i, rows, cols, xcds)
	default:
		f, _ := o.Formula(rows, cols)
		return f.Tile(i, rows, cols, xcds)
	}
}

// Table returns row and column of every launch index, in turn, for a kernel to load when the order has no Formula.
func (o Order) Table(rows, cols, xcds int) ([]uint32, error) {
	if err := o.Check(rows, cols, xcds); err != nil {
		return nil, err
	}
	table := make([]uint32, 0, 2*rows*cols)
	for i := range rows * cols {
		r, c := o.Tile(i, rows, cols, xcds)
		table = append(table, uint32(r), uint32(c))
	}
	return table, nil
}

// Warning says why the order will not do what its name suggests on this grid, or returns "".
func (o Order) Warning(rows, cols, xcds int) string {
	if o.kind != chiplet || xcds <= 1 {
		return ""
	}
	tiles := rows * cols
	switch {
	case o.chunk == 1:
		return fmt.Sprintf("order %s: chunks of one tile change nothing, so this is window:%d", o, o.window)
	case o.chunk*xcds > tiles:
		return fmt.Sprintf("order %s: %d XCDs times %d exceeds the number of tiles, %d, so nothing is chunked and this is window:%d;"+
			" contiguous:%d gives each XCD one run", o, xcds, o.chunk, tiles, o.window, o.window)
	}
	return ""
}
