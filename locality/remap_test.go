package locality_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/locality"
)

const (
	everyKind = "row col window:4 window:100 chiplet:3:4 chiplet:5:100 contiguous:4 head-first head-first:2 morton hilbert"
	xcds      = 8
)

var remapGrids = [][2]int{{11, 7}, {1, 19}, {33, 3}}

// remapCases gives each order on each grid to a function that writes a program, and returns what that must print.
func remapCases(t *testing.T, write func(remap locality.Remap, rows, cols int, table string)) string {
	var want strings.Builder
	for _, order := range orders(t, everyKind) {
		for _, g := range remapGrids {
			table := ""
			for i := range g[0] * g[1] {
				row, col := order.Tile(i, g[0], g[1], xcds)
				fmt.Fprintln(&want, order, row, col)
				table += fmt.Sprintf("%d,%d,", row, col)
			}
			if _, closed := order.Formula(g[0], g[1]); closed {
				table = ""
			}
			write(locality.NewRemap(order, xcds), g[0], g[1], table)
		}
	}
	return want.String()
}

func TestHIPRemapComputesTheOrder(t *testing.T) {
	source, calls, n := "#include <stdio.h>\n#define __device__\n", "", 0
	want := remapCases(t, func(remap locality.Remap, rows, cols int, table string) {
		args := fmt.Sprintf("%d, %d", rows, cols)
		if n++; table != "" {
			args = fmt.Sprintf("n%d::table", n)
		}
		source += fmt.Sprintf("namespace n%d {\nconst int table[] = {%s0};\n%s}\n", n, table, remap.HIP)
		calls += fmt.Sprintf("for (int i = 0, r, c; i < %d; i++) n%d::remap(i, %s, r, c), printf(\"%s %%d %%d\\n\", r, c);\n", rows*cols, n, args, remap.Order)
	})
	path := testtool.File(t, "remap.cpp", []byte(source+"int main() {\n"+calls+"}\n"))
	testtool.Run(t, "g++", path, "-o", path+".exe")
	assert.Equal(t, want, string(testtool.Run(t, path+".exe")))
}

// Triton's operators on positive integers are Python's, so three stand-ins let the code run as it is.
func TestTritonRemapComputesTheOrder(t *testing.T) {
	source := `from types import SimpleNamespace
triton = SimpleNamespace(jit=lambda f: f)
tl = SimpleNamespace(minimum=min, where=lambda c, a, b: a if c else b, load=lambda i: memory[i])
`
	want := remapCases(t, func(remap locality.Remap, rows, cols int, table string) {
		args := fmt.Sprintf("%d, %d", rows, cols)
		if table != "" {
			args = "0"
		}
		source += fmt.Sprintf("%smemory = [%s]\nfor i in range(%d): print(%q, *remap(i, %s))\n", remap.Triton, table, rows*cols, remap.Order, args)
	})
	assert.Equal(t, want, string(testtool.Run(t, "python3", testtool.File(t, "remap.py", []byte(source)))))
}

func TestRemapKeepsANameInItsComment(t *testing.T) {
	remap := locality.NewRemap(grid.Func("a\nevil()", nil), xcds)
	assert.NotContains(t, remap.HIP+remap.Triton, "\nevil")
}
