package realcode

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// module is a compiled HIP file on one GPU.
type module struct {
	dev  *device.Device
	code *hsaco.Object
}

func compileHIP(t *testing.T, dev *device.Device, path string, flags ...string) module {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	code, err := hsaco.Parse(testtool.CompileHIP(t, dev.Arch, string(source), flags...))
	require.NoError(t, err)
	return module{dev, code}
}

// launch takes an int for each scalar, and a slice or a struct for each buffer.
func (m module) launch(t *testing.T, name string, groups, threads int, args ...any) *launch.Launch {
	kernel, err := m.code.Kernel(name)
	require.NoError(t, err)
	l := &launch.Launch{Name: name, Code: m.code, Kernel: kernel, Grid: [3]int{groups, 1, 1}, Block: [3]int{threads, 1, 1}}
	for _, arg := range args {
		if n, ok := arg.(int); ok {
			l.Args = append(l.Args, launch.Int("", launch.I32, int64(n)))
			continue
		}
		data, err := binary.Append(nil, binary.LittleEndian, arg)
		require.NoError(t, err)
		l.Args = append(l.Args, launch.Arg{Buffer: launch.FromBytes(launch.U8, data)})
	}
	return l
}

func (m module) run(t *testing.T, name string, groups, threads int, args ...any) *gpu.Bound {
	return simulate(t, m.dev, m.launch(t, name, groups, threads, args...))
}

func TestClangBuiltins(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		m := compileHIP(t, dev, "testdata/builtins.hip", "-munsafe-fp-atomics")
		t.Run("matrices", m.matrices)
		t.Run("atomics", m.atomics)
		t.Run("lanes", m.lanes)
		t.Run("waiting", m.waiting)
	})
}

func (m module) matrices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := func(count int) []float64 {
		return convert(make([]int, count), func(int) float64 { return float64(random.IntN(10)) - 4.5 })
	}
	whole := func(x float64) float32 { return float32(2 * x) }
	for name, size := range map[string][3]int{
		"mfma_f32": {32, 32, 2}, "mfma_f16": {32, 32, 8}, "mfma_i8": {16, 16, 32}, "mfma_f64": {16, 16, 4},
		"mfma_blocks": {4, 64, 1}, "smfmac": {16, 16, 32}, "smfmac_wide": {32, 32, 32},
	} {
		if name == "smfmac_wide" && m.dev.Arch != isa.GFX950 {
			continue
		}
		a, b := values(size[0]*size[2]), values(size[2]*size[1])
		for i := 0; name[0] == 's' && i < len(a); i += 4 {
			dropped := random.Perm(4)
			a[i+dropped[0]], a[i+dropped[1]] = 0, 0
		}
		bound := m.run(t, name, 1, 64, convert(a, whole), convert(b, whole), make([]float32, size[0]*size[1]))
		got := convert(read[float32](t, bound, 2), func(x float32) float64 { return float64(x) / 4 })
		requireClose(t, product(a, b, size[2]), got, 0, 0, name)
	}
}

// totals mirrors Totals in builtins.hip.
type totals struct {
	Sum, Least                                      int64
	Greatest                                        uint64
	WideSum, WideGreatest                           float64
	Difference, Smallest, All, Any, Parity, Product int32
	Wrapped                                         uint32
	FloatSum                                        float32
	Halves                                          [2]uint16
	_                                               int32
}

func (s *totals) add(x int32) {
	s.Sum, s.Least, s.Greatest = s.Sum+int64(x)<<20, min(s.Least, int64(x)), max(s.Greatest, uint64(x))
	s.WideSum, s.WideGreatest, s.FloatSum = s.WideSum+float64(x), max(s.WideGreatest, float64(x)), s.FloatSum+float32(x)
	s.Difference, s.Smallest, s.Product = s.Difference-x, min(s.Smallest, x), s.Product*(x|1)
	s.All, s.Any, s.Parity, s.Wrapped = s.All&(x|0x55), s.Any|x&0xf0f, s.Parity^x, (s.Wrapped+1)%7
	for i, step := range []int32{1, x & 1} {
		s.Halves[i] = minifloat.ToF16(minifloat.FromF16(s.Halves[i]) + float32(step))
	}
}

func randomInts(count int) []int32 {
	random := rand.New(rand.NewPCG(2, 2))
	return convert(make([]int, count), func(int) int32 { return random.Int32N(20000) - 10000 })
}

func (m module) atomics(t *testing.T) {
	in, start := randomInts(192), totals{All: -1, Product: 1}
	want := start
	for _, x := range in {
		want.add(x)
	}
	require.Equal(t, []totals{want}, read[totals](t, m.run(t, "global_atomics", 3, 64, in, start), 1))
	require.Equal(t, []totals{want}, read[totals](t, m.run(t, "lds_atomics", 1, 192, in, start), 1))
	require.Equal(t, []totals{want, want}, read[totals](t, m.run(t, "flat_atomics", 1, 384, in, []totals{start, start}), 1))
}

func (m module) lanes(t *testing.T) {
	in := randomInts(64)
	inRange := append(slices.Clone(in[:40]), make([]int32, 32)...)
	got := read[[64]int32](t, m.run(t, "lanes", 1, 64, in, make([]int32, 8*64)), 1)
	for l := range 64 {
		want := []int32{in[63-l], in[(l+61)%64], in[l^5], inRange[l+3], inRange[l^8], in[l^9], 116, in[l] + int32(l%8)}
		require.Equal(t, want, convert(got, func(row [64]int32) int32 { return row[l] }), "lane %d", l)
	}
}

// The workgroups lie on different XCDs, so each wait crosses between their L2 caches.
func (m module) waiting(t *testing.T) {
	const groups = 20
	ints := func(count int) []int32 { return make([]int32, count) }
	for step, last := range map[int]int{1: groups - 1, -1: 0} {
		got := read[[64]int32](t, m.run(t, "relay", groups, 64, ints(64*groups), ints(groups), groups, step), 0)
		require.EqualValues(t, 63*groups, got[last][63], "step %d", step)
	}
	sums := read[int32](t, m.run(t, "meet", groups, 128, ints(groups), ints(1), groups, ints(groups)), 3)
	require.Equal(t, slices.Repeat([]int32{groups * (groups + 1) / 2}, groups), sums)
	require.Equal(t, []int32{groups * (groups - 1) / 2}, read[int32](t, m.run(t, "lock", groups, 64, ints(1), ints(1)), 0))
}

func TestTransposeExampleLosesItsConflictsWithPadding(t *testing.T) {
	const n = 96
	in := randomInts(n * n)
	eachGPU(t, func(t *testing.T, dev *device.Device) {
		var conflicts []int64
		for _, flag := range []string{"-DPAD=0", "-DPAD=1"} {
			l := compileHIP(t, dev, "../../../examples/hip/transpose.hip", flag).launch(t, "transpose", 1, 1, in, make([]int32, n*n), n)
			l.Grid, l.Block = [3]int{n / 32, n / 32, 1}, [3]int{32, 8, 1}
			bound, result := simulateWith(t, dev, l, gpu.Options{Values: true})
			for i, got := range read[int32](t, bound, 1) {
				require.Equal(t, in[i%n*n+i/n], got)
			}
			conflicts = append(conflicts, result.LDS.ConflictCycles)
		}
		require.Greater(t, conflicts[0], 8*conflicts[1])
	})
}
