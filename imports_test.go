// Package cdnasim_test holds the rules that span the whole module.
package cdnasim_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/cdnasim/cdnasim/"

// importGraph maps each folder to the module's packages that its files import, on any platform and without tests.
func importGraph(t *testing.T) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		dir := filepath.ToSlash(filepath.Dir(path))
		graph[dir] = append(graph[dir], dir)
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			if inner, ok := strings.CutPrefix(name, module); ok {
				graph[dir] = append(graph[dir], inner)
			}
		}
		return nil
	}))
	return graph
}

// layers is the architecture, from the bottom up. A package may import its own layer and those that the layer names.
// A package belongs to the layer of the longest folder that holds it.
var layers = []struct{ name, folders, imports string }{
	{"base", "internal/base", ""},
	{"machine code", "isa internal/model/hazard lds/banks device launch", "base"},
	{"library", "kernels", "base, machine code"},
	{"hardware", "simd lds cu xcd cache hbm internal/model", "base, machine code"},
	{"untimed", "internal/untimed", "base, machine code, hardware"},
	{"engine", "internal/engine", "base, machine code, hardware, untimed"},
	{"extrapolation", "internal/sampling", "base, machine code, hardware, untimed, engine"},
	// The simulator cannot see the library, so it cannot flatter the library's kernels.
	{"simulator", "gpu", "base, machine code, hardware, untimed, engine, extrapolation"},
	{"tools", "check locality report sweep validate internal/tool internal/exec cmd examples", "base, machine code, library, hardware, untimed, engine, simulator"},
	// Nothing imports these but tests.
	{"development", "internal/dev", "base, machine code, library, hardware, untimed, engine, simulator, tools"},
}

// layerOf returns the index of a package's layer, or -1.
func layerOf(pkg string) int {
	found, longest := -1, 0
	for i, layer := range layers {
		for folder := range strings.FieldsSeq(layer.folders) {
			if strings.HasPrefix(pkg+"/", folder+"/") && len(folder) > longest {
				found, longest = i, len(folder)
			}
		}
	}
	return found
}

func TestImportsFollowTheLayers(t *testing.T) {
	graph := importGraph(t)
	require.Contains(t, graph["xcd"], "cu")
	for pkg, imports := range graph {
		require.NotEqual(t, -1, layerOf(pkg), "%s is in no layer", pkg)
		from := layers[layerOf(pkg)]
		for _, imported := range imports {
			to := layers[max(layerOf(imported), 0)].name
			assert.True(t, to == from.name || slices.Contains(strings.Split(from.imports, ", "), to), "%s (%s) imports %s (%s)", pkg, from.name, imported, to)
		}
	}
}

func TestTheHardwareKnowsNothingOfExtrapolation(t *testing.T) {
	mention := regexp.MustCompile(`(?i)extrapolat|sampl(ing|er)`)
	for pkg := range importGraph(t) {
		files, err := filepath.Glob(pkg + "/*.go")
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.False(t, layers[layerOf(pkg)].name == "hardware" && mention.Match(text), file)
		}
	}
}
