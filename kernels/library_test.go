package kernels_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// oneOfEachArch names a gfx942 and a gfx950 GPU.
var oneOfEachArch = []string{"mi300x", "mi355x"}

// fromLine builds a kernel from text such as "attention seq=100 causal=true".
func fromLine(t testing.TB, gpuName, line string) (*device.Device, *launch.Launch, error) {
	t.Helper()
	dev, err := device.Load(gpuName)
	require.NoError(t, err)
	words, options := strings.Fields(line), map[string]string{}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		options[name] = value
	}
	l, err := kernels.Build(words[0], dev, options)
	return dev, l, err
}

// variants lists small shapes that reach every type, schedule and edge of the kernels other than GEMM.
func variants(gpuName string) []string {
	lines := []string{
		"stream op=read bytes=70000", "stream op=write bytes=16", "stream op=copy bytes=65536 passes=2", "stream op=triad bytes=40016",
		"chase bytes=5000 loads=101", "chase bytes=1 loads=3", "chase bytes=4GiB loads=64",
		"rotary batch=2 heads=3 seq=45", "rotary batch=1 heads=1 seq=32 head-dim=96", "rotary batch=1 heads=2 seq=1 head-dim=256",
		"layernorm batch=1 seq=5", "layernorm batch=2 seq=1 hidden=8 dropout=0", "layernorm batch=1 seq=3 hidden=5000 dropout=0.4",
		"layernorm batch=1 seq=1 hidden=12288", "layernorm batch=1 seq=5 hidden=4096 dropout=0.3 access=strided", "rotary batch=1 heads=2 seq=45 access=strided",
		"decode batch=2 heads=8 kv-heads=2 seq=700", "decode batch=1 heads=20 kv-heads=1 seq=1 head-dim=64", "decode batch=3 heads=2 seq=256 page=48",
		"decode batch=1 heads=4 kv-heads=1 seq=3000 kv-dtype=fp8", "decode heads=3 head-dim=64 lengths=1/700/130 kv-dtype=fp8 split-kv=3",
		"decode batch=3 heads=2 kv-heads=1 seq=600 min-seq=5 split-kv=1", "decode batch=1 heads=1 head-dim=64 seq=17000 split-kv=133",
		"mla batch=1 heads=5 seq=300", "mla heads=20 lengths=3/200 page=32 split-kv=2", "mla batch=1 heads=70 seq=65 split-kv=1",
		"rmsnorm batch=1 seq=3 hidden=8", "rmsnorm batch=2 seq=1 hidden=7176 quantize=fp8 residual=true", "rmsnorm batch=1 seq=1 hidden=32768",
		"rmsnorm batch=1 seq=2 hidden=1000 quantize=fp8 waves=1",
		"moe tokens=37 experts=5 top-k=3 hidden=200 intermediate=72", "moe tokens=1 experts=70 top-k=16 hidden=32 intermediate=16 dtype=fp8",
		"moe tokens=600 experts=3 top-k=2 hidden=144 intermediate=48 dtype=fp8 imbalance=50", "moe tokens=130 experts=1 hidden=264 intermediate=8 tile=128x256",
		"gemm m=7 n=200 k=4104 split-k=4", "gemm m=70 n=130 k=1100 split-k=3 reduce=launch epilogue=swiglu dtype=int8",
		"attention batch=2 heads=1 seq=70 head-dim=64 backward=true only-main=true",
		"attention batch=1 heads=2 kv-heads=1 seq=40 head-dim=64 order=hilbert swizzle=none",
		"attention batch=1 heads=2 kv-heads=2 seq=40 head-dim=64 order=morton swizzle=none backward=true",
	}
	types := map[string]string{"mi300x": "xf32", "mi355x": "mxfp8 mxfp4"}[gpuName] + " bf16 fp16 fp8 int8 fp32 fp64"
	for i, dtype := range strings.Fields(types) {
		lines = append(lines, fmt.Sprintf("mfma dtype=%s ilp=%d mfmas=%d workgroups=1", dtype, 1+i%3, 10+i%2*250))
	}
	lines = append(lines, "mfma shape=32x32x8 mfmas=4 workgroups=2 waves-per-simd=2", "mfma ilp=2 unroll=3 mfmas=20 workgroups=1")
	for _, schedule := range []string{"simple", "pingpong", "interleave", "specialized"} {
		for _, shape := range []string{"heads=1 seq=300 causal=true", "heads=2 kv-heads=1 seq=270 head-dim=64"} {
			lines = append(lines, "attention batch=1 "+shape+" schedule="+schedule)
			if schedule != "specialized" {
				lines = append(lines, "attention batch=1 "+shape+" backward=true schedule="+schedule)
			}
		}
	}
	return lines
}

// randomVariants returns one random shape of each kernel that has a shape.
func randomVariants(seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 7))
	upTo := func(n int) int { return 1 + r.IntN(n) }
	heads := func(mostInGroup int) string {
		kv := upTo(2)
		return fmt.Sprintf("batch=%d heads=%d kv-heads=%d head-dim=%d", upTo(2), kv*upTo(mostInGroup), kv, 64*upTo(2))
	}
	attention := func(schedules ...string) string {
		return fmt.Sprintf("attention %s seq=%d causal=%t schedule=%s", heads(3), upTo(upTo(700)), upTo(2) == 1, schedules[r.IntN(len(schedules))])
	}
	cached := func() string {
		seq := upTo(900)
		return fmt.Sprintf("seq=%d min-seq=%d page=%d split-kv=%d", seq, min(upTo(2*seq), seq), 16*upTo(5), upTo(6))
	}
	return []string{
		attention("simple", "pingpong", "interleave", "specialized"),
		attention("simple", "pingpong", "interleave") + " backward=true",
		fmt.Sprintf("decode %s %s kv-dtype=%s", heads(20), cached(), []string{"bf16", "fp8"}[r.IntN(2)]),
		fmt.Sprintf("mla batch=%d heads=%d %s", upTo(2), upTo(upTo(80)), cached()),
		fmt.Sprintf("rmsnorm batch=%d seq=%d hidden=%d residual=%t quantize=%s", upTo(2), upTo(3), 8*upTo(upTo(4096)), upTo(2) == 1, []string{"none", "fp8"}[r.IntN(2)]),
		fmt.Sprintf("moe tokens=%d experts=%d top-k=%d hidden=%d intermediate=%d dtype=%s", upTo(upTo(200)), 3+upTo(upTo(70)), upTo(4), 16*upTo(20), 16*upTo(9), []string{"bf16", "fp8"}[r.IntN(2)]),
		fmt.Sprintf("layernorm batch=%d seq=%d hidden=%d dropout=%.2f", upTo(3), upTo(4), 8*upTo(upTo(1536)), r.Float64()*0.9),
		fmt.Sprintf("rotary batch=%d heads=%d seq=%d head-dim=%d", upTo(2), upTo(3), upTo(100), 32*upTo(8)),
		fmt.Sprintf("stream op=%s bytes=%d", []string{"read", "write", "copy", "triad"}[r.IntN(4)], 16*upTo(9000)),
	}
}

// compute runs a launch with all values, and returns a reader of its buffers.
func compute(t testing.TB, dev *device.Device, l *launch.Launch) (*gpu.Result, func(int) ([]byte, error)) {
	t.Helper()
	g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err)
	result, err := bound.Run(t.Context())
	require.NoError(t, err)
	return result, bound.Read
}

// CDNASIM_SEEDS=50 tries more random shapes.
func TestLibraryKernels(t *testing.T) {
	seeds, _ := strconv.ParseUint(os.Getenv("CDNASIM_SEEDS"), 10, 32)
	for i, gpuName := range oneOfEachArch {
		lines := variants(gpuName)
		for seed := range max(seeds, 1) {
			lines = append(lines, randomVariants(2*seed+uint64(i))...)
		}
		for _, line := range lines {
			t.Run(gpuName+" "+line, func(t *testing.T) {
				t.Parallel()
				dev, l, err := fromLine(t, gpuName, line)
				require.NoError(t, err)
				result, read := compute(t, dev, l)
				assert.NoError(t, l.Verify(read))
				if len(result.Sequence) > 0 {
					result = result.Sequence[len(l.Before)]
				}
				assert.Equal(t, strings.Contains(line, "swizzle=none"), result.LDS.ConflictCycles > 0, "%d conflict cycles", result.LDS.ConflictCycles)
				report, err := check.Run(t.Context(), dev, l, check.Options{})
				require.NoError(t, err)
				assert.Empty(t, report.Findings)
				for _, step := range l.Steps() {
					t.Run("llvm", func(t *testing.T) { sameThroughLLVM(t, step) })
				}
			})
		}
	}
}

// sameThroughLLVM checks that LLVM accepts the kernel's listing and encodes it to the same bytes.
func sameThroughLLVM(t *testing.T, l *launch.Launch) {
	t.Helper()
	var listing strings.Builder
	require.NoError(t, asm.Print(&listing, l.Code))
	object, err := hsaco.Parse(testtool.Assemble(t, l.Code.Arch, listing.String()))
	require.NoError(t, err)
	assert.True(t, slices.Equal(l.Kernel.Code, object.Kernels[0].Code), "LLVM encodes the listing differently")
}

// Losing 16 bytes of one input stands for a dropped step or a wrong mask: the reference must notice.
func TestReferencesAreTight(t *testing.T) {
	for line, arg := range map[string]int{
		"attention batch=1 heads=1 seq=1024 head-dim=64":              2,
		"attention batch=1 heads=1 seq=512 head-dim=64 backward=true": 3,
		"decode batch=1 heads=8 kv-heads=1 seq=2048":                  2,
		"decode batch=1 heads=8 kv-heads=1 seq=2048 kv-dtype=fp8":     2,
		"mla batch=1 heads=4 seq=256":                                 1,
		"moe tokens=9 experts=2 hidden=256 intermediate=64":           1,
		"rmsnorm batch=1 seq=1 quantize=fp8":                          0,
		"layernorm batch=1 seq=1":                                     0,
		"rotary batch=1 heads=1 seq=8":                                0,
		"stream op=read bytes=64KiB":                                  0,
		"mfma dtype=fp8 mfmas=8 workgroups=1":                         1,
		"chase bytes=4096 loads=40":                                   0,
	} {
		dev, l, err := fromLine(t, "mi355x", line)
		require.NoError(t, err)
		input := l.AllArgs()[arg].Buffer
		data := make([]byte, input.Bytes())
		input.ReadAt(data, 0)
		clear(data[len(data)/2:][:16])
		_, damaged, err := fromLine(t, "mi355x", line)
		require.NoError(t, err)
		*damaged.AllArgs()[arg].Buffer = *launch.FromBytes(input.Type, data)
		_, read := compute(t, dev, damaged)
		assert.ErrorContains(t, l.Verify(read), "the reference gives", line)
	}
}

func TestLibraryKernelsKeepTheMatrixUnitsBusy(t *testing.T) {
	for _, c := range []struct {
		gpu, line string
		least     float64
	}{
		{"mi355x", "mfma dtype=mxfp8 ilp=8 workgroups=8", 0.95},
		{"mi300x", "attention batch=1 heads=1 seq=2048", 0.6},
		{"mi355x", "attention batch=1 heads=1 seq=2048", 0.6},
	} {
		dev, l, err := fromLine(t, c.gpu, c.line)
		require.NoError(t, err)
		result, err := gpu.Run(t.Context(), dev, l, gpu.Options{})
		require.NoError(t, err)
		assert.GreaterOrEqual(t, result.MFMAUtilization, c.least, "%s %s", c.gpu, c.line)
	}
}

func TestDefaultsAndLargeShapesBuild(t *testing.T) {
	lines := []string{"attention batch=16 heads=64 kv-heads=8 seq=16384 causal=true", "attention batch=16 heads=64 seq=8191 backward=true"}
	for _, k := range kernels.All() {
		lines = append(lines, k.Name)
	}
	for _, gpuName := range oneOfEachArch {
		for _, line := range lines {
			_, l, err := fromLine(t, gpuName, line)
			require.NoError(t, err, line)
			assert.NoError(t, l.Validate(), line)
		}
	}
}

func TestImpossibleOptionsNameTheNearest(t *testing.T) {
	for line, want := range map[string]string{
		"atention":                                           "attention",
		"attention head=4":                                   "heads",
		"attention seq=-1":                                   "whole number",
		"attention causal=maybe":                             "true or false",
		"attention head-dim=80":                              "works is 64",
		"attention heads=12 kv-heads=7":                      "works is 6",
		"attention schedule=ping-pong":                       "pingpong",
		"attention backward=true schedule=specialized":       "--schedule interleave",
		"attention batch=65536 seq=65536":                    "divide --batch",
		"attention batch=60000 heads=1000 seq=1 head-dim=64": "works is --batch 4194",
		"decode page=20":                                     "works is 16",
		"decode lengths=5,6 batch=3":                         "leave out --batch",
		"decode seq=10 min-seq=11":                           "works is 10",
		"decode kv-dtype=int8":                               "bf16 or fp8",
		"mla split-kv=999":                                   "works is 256",
		"moe experts=4 top-k=5":                              "works is 4",
		"moe hidden=1000 dtype=fp8":                          "works is 1008",
		"rmsnorm hidden=32768 waves=1":                       "works is 6",
		"attention only-main=true":                           "add --backward",
		"gemm n=7 epilogue=swiglu":                           "works is --n 8",
		"gemm dtype=int8 k=200000":                           "works is --k 131071",
		"gemm split-k=2 stores=narrow":                       "--stores wide",
		"layernorm hidden=2050":                              "works is 2048",
		"layernorm hidden=99999":                             "works is 12288",
		"layernorm dropout=1":                                "below 1",
		"rotary head-dim=100":                                "works is 96",
		"mfma dtype=mxfp4":                                   "--dtype fp8",
		"mfma shape=16x16x32":                                "16x16x16, 32x32x8",
		"mfma unroll=999":                                    "works is 256",
		"mfma ilp=64 waves-per-simd=8":                       "works is 14",
		"stream bytes=1000":                                  "works is 1008",
		"stream op=tirad":                                    "triad",
		"chase bytes=5GiB":                                   "works is 4294967296",
	} {
		_, _, err := fromLine(t, "mi300x", line)
		assert.ErrorContains(t, err, want, line)
	}
}
