// Package cdnasim_test holds the rules that span the whole module.
package cdnasim_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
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

func under(pkg, roots string) bool {
	return slices.ContainsFunc(strings.Fields(roots), func(root string) bool { return strings.HasPrefix(pkg+"/", root+"/") })
}

// reachable maps each package that the roots lead to, to one that imports it.
func reachable(graph map[string][]string, roots string) map[string]string {
	importers := map[string]string{}
	var visit func(pkg, importer string)
	visit = func(pkg, importer string) {
		if importers[pkg] == "" {
			importers[pkg] = importer
			for _, next := range graph[pkg] {
				visit(next, pkg)
			}
		}
	}
	for pkg := range graph {
		if under(pkg, roots) {
			visit(pkg, pkg)
		}
	}
	return importers
}

// A simulator that cannot see the library cannot flatter its kernels.
func TestSimulatorNeverImportsKernels(t *testing.T) {
	simulator := reachable(importGraph(t), "gpu xcd cu simd lds cache hbm")
	require.Contains(t, simulator, "simd/alu")
	for pkg, importer := range simulator {
		assert.False(t, under(pkg, "kernels"), "%s imports %s", importer, pkg)
	}
}

func TestKernelsImportOnlyLeaves(t *testing.T) {
	const leaves = "kernels isa device launch lds/banks " +
		"internal/base/atomicfile internal/model/hazard internal/base/hostcpu internal/base/minifloat internal/base/plain internal/base/suggest internal/base/textfile"
	library := reachable(importGraph(t), "kernels")
	require.Contains(t, library, "launch")
	for pkg, importer := range library {
		assert.True(t, under(pkg, leaves), "%s imports %s", importer, pkg)
	}
}
