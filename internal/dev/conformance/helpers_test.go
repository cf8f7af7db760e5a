package conformance

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

var gpus = map[isa.Arch]string{isa.GFX942: "mi300x", isa.GFX950: "mi355x"}

// module is compiled code, and the GPU that runs it.
type module struct {
	*hsaco.Object
	device *device.Device
}

// forEachTarget compiles source for both architectures at -O0 and -O3.
func forEachTarget(t *testing.T, source string, flags []string, test func(*testing.T, module)) {
	t.Helper()
	for arch, name := range gpus {
		for _, level := range []string{"-O0", "-O3"} {
			t.Run(arch.String()+level, func(t *testing.T) {
				object, err := hsaco.Parse(testtool.CompileHIP(t, arch, source, append([]string{level}, flags...)...))
				require.NoError(t, err)
				dev, err := device.Load(name)
				require.NoError(t, err)
				test(t, module{object, dev})
			})
		}
	}
}

// run returns what a kernel leaves in one argument. It also checks that computing only the values
// that timing needs gives the same cycles and counters.
func (m module) run(t *testing.T, name string, grid, block [3]int, output int, args ...launch.Arg) []byte {
	t.Helper()
	kernel, err := m.Kernel(name)
	require.NoError(t, err)
	l := &launch.Launch{Name: name, Code: m.Object, Kernel: kernel, Grid: grid, Block: block, Args: args}
	g, err := gpu.New(m.device, gpu.Options{Values: true, Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err, name)
	withValues, err := bound.Run(t.Context())
	require.NoError(t, err, name)
	timingOnly, err := gpu.Run(t.Context(), m.device, l, gpu.Options{Exact: true, Threads: 1})
	require.NoError(t, err, name)
	require.Equal(t, withValues, timingOnly, "%s: the two modes differ", name)
	data, err := bound.Read(output)
	require.NoError(t, err)
	return data
}

// runOnHost builds source as C++, runs it on input and returns its output.
func runOnHost(t *testing.T, source string, input []byte, flags ...string) []byte {
	t.Helper()
	path := testtool.File(t, "host.cpp", []byte(source))
	testtool.Run(t, "clang-22", append([]string{path, "-o", path + ".exe", "-lm", "-fno-exceptions", "-fexcess-precision=16"}, flags...)...)
	cmd := exec.CommandContext(t.Context(), path+".exe")
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	require.NoError(t, err)
	return output
}

func along(x int) [3]int { return [3]int{x, 1, 1} }

func buffer[T any](values []T) launch.Arg {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return launch.Arg{Buffer: launch.FromBytes(launch.U8, data)}
}

func decode[T any](t *testing.T, data []byte) []T {
	t.Helper()
	values := make([]T, len(data)/binary.Size(*new(T)))
	_, err := binary.Decode(data, binary.LittleEndian, values)
	require.NoError(t, err)
	return values
}

func readSource(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}
