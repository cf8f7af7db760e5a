package realcode

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/tool/aiter"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	int8GEMM = "hsa/gfx942/i8gemm/I8gemm_bf16_perTokenI8_BpreShuffle_112x256.co"
	bf16GEMM = "hsa/gfx950/bf16gemm/bf16gemm_bf16_tn_256x256.co"
	fp4GEMM  = "hsa/gfx950/f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_256x256.co"
	fp4Small = "hsa/gfx950/f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_32x128.co"
)

func checkGEMM(t *testing.T, dir, file string, m, n, k int) {
	t.Run(fmt.Sprintf("%s/%dx%dx%d", path.Base(file), m, n, k), func(t *testing.T) {
		name := "mi355x"
		if strings.Contains(file, "gfx942") {
			name = "mi300x"
		}
		l, err := aiter.Launch(dir, file, m, n, k)
		require.NoError(t, err)
		require.NotNil(t, l.Verify)
		bound := simulate(t, loadDevice(t, name), l)
		require.NoError(t, l.Verify(bound.Read))

		// The reference must notice one wrong element.
		require.Error(t, l.Verify(func(arg int) ([]byte, error) {
			data, err := bound.Read(arg)
			if arg == 0 {
				data[1] ^= 0x10
			}
			return data, err
		}))
	})
}

// Sizes that the tile does not divide rely on the range checks of buffer descriptors.
func TestAITERGEMMsGiveRightValues(t *testing.T) {
	dir := needEnv(t, aiter.EnvVar)
	for file, sizes := range map[string][][3]int{
		int8GEMM: {{112, 256, 512}, {150, 512, 1280}, {1, 256, 1024}},
		bf16GEMM: {{256, 256, 512}, {300, 512, 832}, {7, 320, 512}},
		fp4GEMM:  {{256, 256, 1024}, {300, 512, 1792}},
		fp4Small: {{32, 128, 2048}, {45, 256, 1280}},
	} {
		for _, size := range sizes {
			checkGEMM(t, dir, file, size[0], size[1], size[2])
		}
	}
}

var tileWidth = regexp.MustCompile(`_\d+x(\d+)`)

func TestEveryTileOfAITERGEMMs(t *testing.T) {
	dir := needEnv(t, aiter.EnvVar)
	needEnv(t, "CDNASIM_LONG")
	for _, pattern := range []string{"hsa/gfx942/i8gemm/*.co", "hsa/gfx950/f4gemm/*.co", "hsa/gfx950/bf16gemm/bf16gemm_bf16_*.co"} {
		files, err := fs.Glob(os.DirFS(dir), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			width, err := strconv.Atoi(tileWidth.FindStringSubmatch(file)[1])
			require.NoError(t, err)
			rows := 100
			if strings.Contains(file, "noBpreShuffle") {
				rows = 256 // This kernel sets no range on its output.
			}
			checkGEMM(t, dir, file, rows, width, 1024)
		}
	}
}

// encoding is an instruction of 8 bytes in a kernel with some registers.
type encoding struct {
	layout wave.Layout
	bytes  string
}

// census compiles every instruction that it has not met before, reachable or not.
type census struct {
	seen         map[encoding]int
	refused      map[string]string
	instructions int
}

func (c *census) compile(file string, code []byte, layout wave.Layout) {
	for ; len(code) >= 4; c.instructions++ {
		size := c.seen[encoding{layout, string(code[:min(8, len(code))])}]
		if size == 0 {
			inst, err := isa.Decode(layout.Arch, code)
			if err == nil {
				if compiled := program.Compile(inst, layout, 0); compiled.Class == program.Invalid {
					err = compiled.Err
				}
			}
			if err != nil {
				c.refused[err.Error()] = file
			}
			if size = max(4, inst.Size); size == 8 {
				c.seen[encoding{layout, string(code[:size])}] = size
			}
		}
		code = code[size:]
	}
}

func TestEveryAITERKernelCanExecute(t *testing.T) {
	checkout := os.DirFS(needEnv(t, aiter.EnvVar))
	objects, c := 0, census{seen: map[encoding]int{}, refused: map[string]string{}}
	for _, folder := range []string{"hsa/gfx942", "hsa/gfx950"} {
		require.NoError(t, fs.WalkDir(checkout, folder, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(file) != ".co" {
				return err
			}
			data, err := fs.ReadFile(checkout, file)
			require.NoError(t, err)
			code, err := hsaco.Parse(data)
			require.NoError(t, err, file)
			objects++
			for _, kernel := range code.Kernels {
				layout := wave.Layout{Arch: code.Arch, AccumOffset: kernel.Descriptor.AccumOffset, Registers: kernel.Descriptor.VectorRegisters}
				c.compile(file, kernel.Code, layout)
			}
			return nil
		}))
	}
	t.Logf("%d code objects, %d instructions", objects, c.instructions)
	require.NotZero(t, c.instructions)
	require.Empty(t, c.refused)
}
