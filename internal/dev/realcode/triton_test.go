package realcode

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
)

const tritonExamples = "../../../examples/triton/"

// compileTriton runs a script and returns the launches in the file that it writes.
func compileTriton(t *testing.T, dev *device.Device, script, flags string) []*launch.Launch {
	out := t.TempDir()
	args := append([]string{"-B", script, "--gpu", dev.Name, "--out", out}, strings.Fields(flags)...)
	cmd := exec.CommandContext(t.Context(), testtool.TritonPython(t), args...)
	cmd.Env = append(cmd.Environ(), "PYTHONPATH="+tritonExamples)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	files, err := filepath.Glob(filepath.Join(out, "*.jsonl"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	set, err := target.Resolve(target.Spec{Target: files[0]})
	require.NoError(t, err)
	require.Equal(t, dev.Name, set.Device.Name)
	require.Greater(t, len(set.Launches), 1)
	return set.Launches
}

func TestTritonKernelWithoutAutotuning(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, "fill.py")
	require.NoError(t, os.WriteFile(script, []byte(`
import pathlib, aot, triton, triton.language as tl

@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})
@triton.jit
def fill(out, n, VALUE: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), VALUE, mask=tl.arange(0, BLOCK) < n)

values = {"out": aot.Buffer("fp32", 3, fill="0"), "n": 3, "VALUE": 7.0, "num_warps": 2}
aot.write_launches(fill, lambda meta: (1,), values, "mi300a", pathlib.Path(__file__).parent)
`), 0o600))
	t.Setenv("PYTHONPATH", tritonExamples)
	testtool.Run(t, testtool.TritonPython(t), "-B", script)
	set, err := target.Resolve(target.Spec{Target: filepath.Join(dir, "fill.jsonl")})
	require.NoError(t, err)
	l := set.Launches[0]
	require.Equal(t, [3]int{128, 1, 1}, l.Block)
	require.Equal(t, []float64{7, 7, 7}, numbers(t, simulate(t, set.Device, l), l, 0))
}

// xf32 keeps ten bits of the fraction. Triton multiplies FP32 at that precision on gfx942.
func xf32(x float64) float64 { return math.Float64frombits(math.Float64bits(x) &^ (1<<42 - 1)) }

func TestTritonMatmul(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		for _, c := range []struct {
			dtype   string
			m, n, k int
		}{{"fp16", 256, 272, 256}, {"bf16", 75, 144, 208}, {"fp32", 33, 50, 70}} {
			flags := fmt.Sprintf("--dtype %s --m %d --n %d --k %d", c.dtype, c.m, c.n, c.k)
			for _, l := range compileTriton(t, dev, tritonExamples+"matmul.py", flags) {
				bound := simulate(t, dev, l)
				a, b := numbers(t, bound, l, 0), numbers(t, bound, l, 1)
				if c.dtype == "fp32" && dev.Arch == isa.GFX942 {
					a, b = convert(a, xf32), convert(b, xf32)
				}
				requireClose(t, product(a, b, c.k), numbers(t, bound, l, 2), 0x1p-8, 1e-4, l.Name+" "+flags)
			}
		}
	})
}

func softmax(scores []float64) []float64 {
	sum := 0.0
	for _, x := range scores {
		sum += math.Exp(x)
	}
	return convert(scores, func(x float64) float64 { return math.Exp(x) / sum })
}

func TestTritonSoftmax(t *testing.T) {
	const rows, columns = 9, 1500
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		for _, l := range compileTriton(t, dev, tritonExamples+"softmax.py", fmt.Sprint("--rows ", rows, " --columns ", columns)) {
			bound := simulate(t, dev, l)
			x, want := numbers(t, bound, l, 0), []float64(nil)
			for row := range rows {
				want = append(want, softmax(x[row*columns:][:columns])...)
			}
			requireClose(t, want, numbers(t, bound, l, 1), 1e-5, 0, l.Name)
		}
	})
}

func attention(q, k, v []float64, seq, dim int, causal bool) (out []float64) {
	for row := range len(q) / dim {
		head, visible := row/seq*seq*dim, seq
		if causal {
			visible = row%seq + 1
		}
		scores := product(k[head:][:visible*dim], q[row*dim:][:dim], dim)
		weights := softmax(convert(scores, func(x float64) float64 { return x / math.Sqrt(float64(dim)) }))
		out = append(out, product(weights, v[head:][:visible*dim], visible)...)
	}
	return out
}

func TestTritonAttention(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		for _, c := range []struct {
			flags    string
			seq, dim int
			// epsilon is the rounding error of the type, in which the weights are multiplied too.
			epsilon float64
		}{{"--dtype fp16", 208, 64, 0x1p-11}, {"--dtype bf16 --causal", 300, 128, 0x1p-8}} {
			flags := fmt.Sprint(c.flags, " --heads 2 --seq ", c.seq, " --head-dim ", c.dim)
			for _, l := range compileTriton(t, dev, tritonExamples+"attention.py", flags) {
				bound := simulate(t, dev, l)
				want := attention(numbers(t, bound, l, 0), numbers(t, bound, l, 1), numbers(t, bound, l, 2), c.seq, c.dim, strings.Contains(flags, "causal"))
				requireClose(t, want, numbers(t, bound, l, 3), c.epsilon, c.epsilon/2, l.Name+" "+flags)
			}
		}
	})
}

// narrowSize is the side of the matrices in testdata/narrow.py.
const narrowSize = 128

// fillBytes gives an argument random bytes that lie from low to high, not counting a sign bit if signed.
func fillBytes(l *launch.Launch, arg, low, high int, signed bool) []byte {
	random, data := rand.New(rand.NewPCG(1, uint64(arg))), make([]byte, l.Args[arg].Buffer.Count)
	for i := range data {
		if data[i] = byte(low + random.IntN(high-low+1)); signed {
			data[i] |= byte(random.IntN(2) << 7)
		}
	}
	l.Args[arg].Buffer = launch.FromBytes(launch.U8, data)
	return data
}

func decoder(f *minifloat.Format) func(byte) float64 {
	return func(code byte) float64 { return float64(f.Decode(uint32(code))) }
}

func TestTritonEightBitProducts(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		types := map[string]func(byte) float64{"fp8e4nv": decoder(minifloat.FP8), "fp8e5": decoder(minifloat.BF8)}
		if dev.Arch == isa.GFX942 {
			types = map[string]func(byte) float64{"fp8e4b8": decoder(minifloat.FP8FNUZ), "fp8e5b16": decoder(minifloat.BF8FNUZ)}
		}
		types["i8"] = func(code byte) float64 { return float64(int8(code)) }
		for dtype, value := range types {
			for _, l := range compileTriton(t, dev, "testdata/narrow.py", "--dtype "+dtype) {
				want := product(convert(fillBytes(l, 0, 1, 0x48, true), value), convert(fillBytes(l, 1, 1, 0x48, true), value), narrowSize)
				requireClose(t, want, numbers(t, simulate(t, dev, l), l, 2), 1e-5, 1e-4, l.Name+" "+dtype)
			}
		}
	})
}

func TestTritonScaledProductOfMixedFormats(t *testing.T) {
	const n = narrowSize
	dev := loadDevice(t, "mi355x")
	for _, l := range compileTriton(t, dev, "testdata/narrow.py", "--dtype mx") {
		codesA, codesB := fillBytes(l, 0, 0x20, 0x48, true), fillBytes(l, 1, 0, 255, false)
		scalesA, scalesB := fillBytes(l, 3, 125, 128, false), fillBytes(l, 4, 125, 128, false)
		a, b := make([]float64, n*n), make([]float64, n*n)
		for i := range n * n {
			row, column := i/n, i%n
			a[i] = math.Ldexp(decoder(minifloat.FP8)(codesA[i]), int(scalesA[i/32])-127)
			b[i] = math.Ldexp(decoder(minifloat.FP4)(codesB[row/2*n+column]>>(row%2*4)&15), int(scalesB[(column*n+row)/32])-127)
		}
		requireClose(t, product(a, b, n), numbers(t, simulate(t, dev, l), l, 2), 1e-5, 1e-4, l.Name)
	}
}
