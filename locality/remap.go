package locality

import (
	"io"
	"strconv"
	"strings"
	"text/template"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// Remap is source code that gives a workgroup its tile in an order.
type Remap struct {
	Order  string `json:"order"`
	HIP    string `json:"hip"`
	Triton string `json:"triton"`
}

// remapTerms fill the templates. Window and Chunk are expressions, since they may depend on the grid.
type remapTerms struct {
	Order, Window, Chunk string
	XCDs                 int
	Contiguous, Table    bool
}

var hipRemap = template.Must(template.New("").Parse(`// {{.Order}}, for a grid of rows x cols tiles.
// id is blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z).
{{- if .Table}}
// table holds the row and col columns of --save-order, as pairs.
__device__ inline void remap(int id, const int* table, int& row, int& col) {
  row = table[2 * id];
  col = table[2 * id + 1];
}
{{else}}
__device__ inline void remap(int id, int rows, int cols, int& row, int& col) {
  const int window = {{.Window}};
{{- if .Contiguous}}
  const int xcds = {{.XCDs}}, xcd = id % xcds, spare = rows * cols % xcds;
  id = xcd * (rows * cols / xcds) + (xcd < spare ? xcd : spare) + id / xcds;
{{- else if .Chunk}}
  const int xcds = {{.XCDs}}, chunk = {{.Chunk}}, lap = xcds * chunk, turn = id / xcds;
  if (id < rows * cols / lap * lap) id = turn / chunk * lap + id % xcds * chunk + turn % chunk;
{{- end}}
  const int top = id / (window * cols) * window, inside = id % (window * cols);
  const int height = rows - top < window ? rows - top : window;
  row = top + inside % height;
  col = inside / height;
}
{{end}}`))

var tritonRemap = template.Must(template.New("").Parse(`# {{.Order}}, for a grid of rows x cols tiles.
# pid is tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + tl.num_programs(1) * tl.program_id(2)).
{{- if .Table}}
# table holds the row and col columns of --save-order, as pairs.
@triton.jit
def remap(pid, table):
    return tl.load(table + 2 * pid), tl.load(table + 2 * pid + 1)
{{else}}
@triton.jit
def remap(pid, rows, cols):
    window = {{.Window}}
{{- if .Contiguous}}
    xcd = pid % {{.XCDs}}
    pid = xcd * (rows * cols // {{.XCDs}}) + tl.minimum(xcd, rows * cols % {{.XCDs}}) + pid // {{.XCDs}}
{{- else if .Chunk}}
    chunk = {{.Chunk}}
    lap, turn = {{.XCDs}} * chunk, pid // {{.XCDs}}
    pid = tl.where(pid < rows * cols // lap * lap, turn // chunk * lap + pid % {{.XCDs}} * chunk + turn % chunk, pid)
{{- end}}
    top, inside = pid // (window * cols) * window, pid % (window * cols)
    height = tl.minimum(rows - top, window)
    return top + inside % height, inside // height
{{end}}`))

// NewRemap writes an order as code for a GPU with so many XCDs. The code holds for any grid.
func NewRemap(order grid.Order, xcds int) Remap {
	terms := remapTerms{Order: strings.ReplaceAll(plain.Line(order.String()), `\`, "/"), XCDs: xcds}
	// The formulas on two tall grids show which terms follow the grid's size.
	const tall = 1 << 25
	f, closed := order.Formula(tall, 1)
	wider, _ := order.Formula(tall, 2)
	terms.Table, terms.Contiguous, terms.Window = !closed, f.Contiguous, strconv.Itoa(f.Window)
	if f.Window == tall {
		terms.Window = "rows"
	}
	if wider.Chunk != f.Chunk {
		terms.Chunk = "window * cols"
	} else if f.Chunk > 1 {
		terms.Chunk = strconv.Itoa(f.Chunk)
	}
	expand := func(t *template.Template) string {
		var text strings.Builder
		_ = t.Execute(&text, terms) // Neither the writer nor the fields can fail.
		return text.String()
	}
	return Remap{order.String(), expand(hipRemap), expand(tritonRemap)}
}

// WriteOrder writes a result's order as the CSV file that grid.ReadFile reads.
func (s *Study) WriteOrder(w io.Writer, r *Result) error {
	rows := [][]string{{"index", "row", "col"}}
	for i := range s.rows * s.cols {
		row, col := r.order.Tile(i, s.rows, s.cols, s.dev.XCDs)
		rows = append(rows, []string{strconv.Itoa(i), strconv.Itoa(row), strconv.Itoa(col)})
	}
	return textfile.WriteCSV(w, rows)
}
