package asm_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// corpus lists the files in a folder that an environment variable names, and skips the test without it.
func corpus(t *testing.T, variable, folder string, extensions ...string) []string {
	t.Helper()
	root := os.Getenv(variable)
	if root == "" {
		t.Skip(variable + " is not set")
	}
	var paths []string
	require.NoError(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
		if slices.Contains(extensions, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return err
	}))
	require.NotEmpty(t, paths)
	return paths
}

// instructions returns the indented lines of a listing, without comments.
func instructions(listing []byte) []string {
	var lines []string
	for line := range strings.Lines(string(listing)) {
		if text, ok := strings.CutPrefix(line, "\t"); ok {
			text, _, _ = strings.Cut(text, "//")
			lines = append(lines, strings.TrimSpace(text))
		}
	}
	return lines
}

// checkListing compares List with llvm-objdump, and returns the number of lines.
func checkListing(t *testing.T, path string, obj *hsaco.Object) int {
	t.Helper()
	var listing bytes.Buffer
	require.NoError(t, asm.List(&listing, obj, asm.ListOptions{}))
	got := instructions(listing.Bytes())
	want := instructions(testtool.Run(t, "llvm-objdump-22", "-d", "-z", "--mcpu="+obj.Arch.String(), path))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Errorf("%s: line %d is %q, and llvm-objdump has %q", path, i, got[i], want[i])
			return i
		}
	}
	if len(got) != len(want) {
		t.Errorf("%s: %d lines, and llvm-objdump has %d", path, len(got), len(want))
	}
	return len(got)
}

func TestListMatchesObjdump(t *testing.T) {
	for _, data := range [][]byte{
		testtool.CompileHIP(t, isa.GFX950, readFile(t, "testdata/program.hip")),
		testtool.Assemble(t, isa.GFX942, readFile(t, "testdata/handwritten.s")+".text\nagain: s_branch again\n.long 0xffffffff\n"),
	} {
		obj, err := hsaco.Parse(data)
		require.NoError(t, err)
		require.Greater(t, checkListing(t, testtool.File(t, "kernel.hsaco", data), obj), 30)
	}
}

// eachAITERObject visits the gfx942 and gfx950 objects of a checkout of ROCm/aiter, each distinct file once.
func eachAITERObject(t *testing.T, visit func(path string, obj *hsaco.Object)) {
	t.Helper()
	seen := map[[sha256.Size]byte]bool{}
	paths := slices.DeleteFunc(corpus(t, "CDNASIM_AITER", "hsa", ".co"), func(path string) bool {
		return !strings.Contains(path, "gfx942") && !strings.Contains(path, "gfx950")
	})
	for _, path := range paths {
		data := []byte(readFile(t, path))
		if sum := sha256.Sum256(data); !seen[sum] {
			seen[sum] = true
			if obj, err := hsaco.Parse(data); err != nil {
				t.Errorf("%s: %v", path, err)
			} else {
				visit(path, obj)
			}
		}
	}
	t.Logf("%d files, %d distinct", len(paths), len(seen))
}

func TestAITERListsAsObjdumpDoes(t *testing.T) {
	lines := 0
	eachAITERObject(t, func(path string, obj *hsaco.Object) { lines += checkListing(t, path, obj) })
	t.Logf("%d lines", lines)
}

func TestAITERSurvivesPrintAndAssemble(t *testing.T) {
	eachAITERObject(t, func(path string, obj *hsaco.Object) {
		again, _, err := asm.Assemble("printed.s", []byte(printed(t, obj)), 0)
		if err != nil {
			t.Errorf("%s: %v", path, err)
			return
		}
		for i, k := range obj.Kernels {
			// The linker fills in an argument size that the descriptor leaves at 0.
			k.Descriptor.KernargBytes = cmp.Or(k.Descriptor.KernargBytes, k.KernargBytes)
			require.Equal(t, k.Descriptor, again.Kernels[i].Descriptor, path)
			require.Equal(t, k.Args, again.Kernels[i].Args, path)
			if !bytes.Equal(k.Code, again.Kernels[i].Code) { // Distances to data may differ.
				require.Equal(t, summarise(t, obj).Functions, summarise(t, again).Functions, path)
			}
		}
	})
}
