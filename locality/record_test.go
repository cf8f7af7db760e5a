package locality_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/locality"
)

func mi300x(t *testing.T) *device.Device {
	t.Helper()
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	return dev
}

// An order says where the tiles are computed, so it must do what generating the kernel with that order does.
func TestAnOrderReplacesTheRemapInAKernel(t *testing.T) {
	const names = "row contiguous:4"
	library := newStudy(t, "mi300x gemm m=750 n=500 k=256 tile=64x64")
	wanted := map[bool][]*locality.Result{false: compare(t, library, names, false), true: compare(t, library, names, true)}
	for _, builtIn := range []string{"row", "window:8", "chiplet:3:5", "hilbert"} {
		l, err := kernels.Build("gemm", mi300x(t), map[string]string{"m": "750", "n": "500", "k": "256", "tile": "64x64", "order": builtIn})
		require.NoError(t, err)
		l.Footprint, l.Tiles = nil, [2]int{}
		_, err = locality.New(mi300x(t), l, 12, 9)
		require.ErrorContains(t, err, "96 workgroups")
		study, err := locality.New(mi300x(t), l, 0, 0)
		require.NoError(t, err)
		own, known := study.Own()
		require.True(t, known)
		results, err := study.Compare(t.Context(), []grid.Order{own}, false)
		require.NoError(t, err)
		assert.Equal(t, builtIn, results[0].SameAs)

		for timed, want := range wanted {
			results := compare(t, study, names, timed)
			assert.Less(t, float64(results[1].LLC.ReadBytes), 0.7*float64(results[0].LLC.ReadBytes), builtIn)
			for i, got := range results {
				assert.InDelta(t, want[i].L2HitRate, got.L2HitRate, 0.02, "%s in %s", got.Order, builtIn)
				assert.InEpsilon(t, want[i].LLC.ReadBytes, got.LLC.ReadBytes, 0.01, "%s in %s", got.Order, builtIn)
				assert.Equal(t, timed, got.TimeUS > 0)
				for j, buffer := range want[i].Buffers {
					assert.Equal(t, buffer.Name, got.Buffers[j].Name)
					assert.InDelta(t, buffer.L2HitRate, got.Buffers[j].L2HitRate, 0.02, "%s of %s in %s", buffer.Name, got.Order, builtIn)
				}
			}
		}
	}
}

// In row order each of the eight XCDs has one column of tiles: it reads all of A, and its part of B twelve times.
func TestEachBufferHasItsOwnFigures(t *testing.T) {
	const bytesOfA, bytesOfB = 768 * 256 * 2, 512 * 256 * 2
	for _, timed := range []bool{false, true} {
		r := compare(t, newStudy(t, "mi300x gemm m=768 n=512 k=256 tile=64x64"), "row", timed)[0]
		require.Len(t, r.Buffers, 3)
		a, b, c := r.Buffers[0], r.Buffers[1], r.Buffers[2]
		assert.InDeltaSlice(t, []float64{0, 7.0 / 8, 11.0 / 12, 0}, []float64{a.L2HitRate, a.LLCHitRate, b.L2HitRate, b.LLCHitRate}, 0.001)
		assert.InEpsilonSlice(t, []int64{bytesOfA, bytesOfB, 768 * 512 * 2}, []int64{a.HBMBytes, b.HBMBytes, c.LLCBytes}, 0.001)
		assert.InEpsilon(t, r.L2.ReadBytes+r.L2.WriteBytes, a.L2Bytes+b.L2Bytes+c.L2Bytes, 0.01)
	}
}

const tileKernels = `
#define KERNEL extern "C" __attribute__((global)) void
__attribute__((device, always_inline)) inline void tile(const float* in, float* out, int index) {
  int x = index % 8 * 64 + __builtin_amdgcn_workitem_id_x(), top = index / 8 * 4;
  for (int y = top; y < top + 4; y++) out[y * 512 + x] = in[y] + in[x];
}
KERNEL grouped(const float* in, float* out, int*) {
  int id = __builtin_amdgcn_workgroup_id_x();
  tile(in, out, (id / 16 * 2 + id % 2) * 8 + id % 16 / 2);
}
KERNEL persistent(const float* in, float* out, int*) {
  for (int index = __builtin_amdgcn_workgroup_id_x(); index < 64; index += 32) tile(in, out, index);
}
KERNEL queued(const float* in, float* out, int* next) {
  tile(in, out, __builtin_amdgcn_readfirstlane(__atomic_fetch_add(next, 1, __ATOMIC_RELAXED)) / 64);
}`

func TestTilesOfCompiledKernels(t *testing.T) {
	dev := mi300x(t)
	code, err := hsaco.Parse(testtool.CompileHIP(t, dev.Arch, tileKernels))
	require.NoError(t, err)
	args, err := launch.ParseArgs([]string{"buf:f32:512", "buf:f32:16384", "buf:i32:1"}, "", dev.Arch)
	require.NoError(t, err)
	prepare := func(index, rows, cols int) (*locality.Study, error) {
		return locality.New(dev, &launch.Launch{Code: code, Kernel: code.Kernels[index], Grid: [3]int{32, 1, 1}, Block: [3]int{64, 1, 1}, Args: args}, rows, cols)
	}
	study, err := prepare(0, 0, 0)
	require.NoError(t, err)
	own, _ := study.Own()
	results, err := study.Compare(t.Context(), []grid.Order{own}, false)
	require.NoError(t, err)
	assert.Equal(t, "window:2", results[0].SameAs)

	for index, reason := range map[int]string{1: "does not form a grid", 2: "the result of an atomic"} {
		_, err = prepare(index, 0, 0)
		require.ErrorContains(t, err, reason)
		require.ErrorContains(t, err, "--tiles")
		study, err = prepare(index, 4, 8)
		require.NoError(t, err)
		_, known := study.Own()
		assert.False(t, known)
		assert.Equal(t, index == 1, study.Quick())
		report := study.Report(compare(t, study, "col", false), nil)
		assert.Contains(t, report.Untiled, reason)
		assert.Len(t, report.Orders[0].Buffers, 3)
	}
}
