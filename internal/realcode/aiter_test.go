package realcode

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/aiter"
	"github.com/cdnasim/cdnasim/internal/program"
	"github.com/cdnasim/cdnasim/internal/wave"
	"github.com/cdnasim/cdnasim/isa/hsaco"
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
		fp4GEMM:  {{256, 256, 1024}, {300, 416, 1792}},
		fp4Small: {{32, 128, 2048}, {45, 224, 1280}},
	} {
		for _, size := range sizes {
			checkGEMM(t, dir, file, size[0], size[1], size[2])
		}
	}
}

func TestEveryTileOfAITERGEMMs(t *testing.T) {
	dir := needEnv(t, aiter.EnvVar)
	needEnv(t, "CDNASIM_LONG")
	for _, pattern := range []string{"hsa/gfx942/i8gemm/*.co", "hsa/gfx950/f4gemm/*.co", "hsa/gfx950/bf16gemm/bf16gemm_bf16_*.co"} {
		files, err := fs.Glob(os.DirFS(dir), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			checkGEMM(t, dir, file, 100, 512, 1024)
		}
	}
}

func TestEveryAITERKernelCanExecute(t *testing.T) {
	checkout := os.DirFS(needEnv(t, aiter.EnvVar))
	objects, instructions, refused := 0, 0, map[string]string{}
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
				p, err := program.Load(code, layout, kernel.Entry, 0)
				require.NoError(t, err, file)
				instructions += len(p.Insts)
				for i := range p.Insts {
					if inst := &p.Insts[i]; inst.Class == program.Invalid {
						refused[inst.Err.Error()] = file
					}
				}
			}
			return nil
		}))
	}
	t.Logf("%d code objects, %d instructions", objects, instructions)
	require.NotZero(t, instructions)
	require.Empty(t, refused)
}

func BenchmarkAITERValues(b *testing.B) {
	l, err := aiter.Launch(needEnv(b, aiter.EnvVar), bf16GEMM, 2048, 2048, 2048)
	require.NoError(b, err)
	dev := loadDevice(b, "mi355x")
	for b.Loop() {
		simulateWith(b, dev, l, gpu.Options{Values: true, Threads: 1})
	}
	b.ReportMetric(l.FLOPs*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
