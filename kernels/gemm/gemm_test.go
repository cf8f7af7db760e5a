package gemm_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
)

var schedules = []gemm.Schedule{gemm.Simple, gemm.PingPong, gemm.Interleave, gemm.Specialized}

func load(t testing.TB, name string) *device.Device {
	t.Helper()
	dev, err := device.Load(name)
	require.NoError(t, err)
	return dev
}

func devices(t testing.TB) []*device.Device {
	return []*device.Device{load(t, "mi300x"), load(t, "mi355x")}
}

func typesOf(dev *device.Device) []gemm.Type {
	if dev.Arch == isa.GFX942 {
		return []gemm.Type{gemm.BF16, gemm.FP16, gemm.FP8}
	}
	return []gemm.Type{gemm.BF16, gemm.FP16, gemm.FP8, gemm.MXFP8, gemm.MXFP4}
}

// eachKernel runs a test on every architecture, type and schedule, at a size that is ragged every way and makes the loops turn.
func eachKernel(t *testing.T, test func(t *testing.T, dev *device.Device, c gemm.Config)) {
	t.Helper()
	for _, dev := range devices(t) {
		for _, dtype := range typesOf(dev) {
			for _, schedule := range schedules {
				c := gemm.Config{M: 130, N: 141, K: 600, Type: dtype, Schedule: schedule, Tile: gemm.Tile{M: 128, N: 128}}
				c.K *= map[gemm.Type]int{gemm.BF16: 1, gemm.FP16: 1, gemm.FP8: 2, gemm.MXFP8: 2, gemm.MXFP4: 4}[dtype]
				t.Run(fmt.Sprintf("%s/%s/%s", dev.Arch, dtype, schedule), func(t *testing.T) { test(t, dev, c) })
			}
		}
	}
}

func build(t testing.TB, dev *device.Device, c gemm.Config) *launch.Launch {
	t.Helper()
	l, err := gemm.New(dev, c)
	require.NoError(t, err, "%+v", c)
	return l
}

func execute(t *testing.T, dev *device.Device, l *launch.Launch) (*gpu.Bound, *gpu.Result) {
	t.Helper()
	g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err)
	result, err := bound.Run(context.Background())
	require.NoError(t, err, l.Name)
	return bound, result
}

func verify(t *testing.T, dev *device.Device, c gemm.Config) *gpu.Result {
	t.Helper()
	l := build(t, dev, c)
	bound, result := execute(t, dev, l)
	require.NoError(t, l.Verify(bound.Read), "%s on %s: %+v", l.Name, dev.Name, c)
	return result
}

func assertClean(t *testing.T, dev *device.Device, c gemm.Config) {
	t.Helper()
	report, err := check.Run(context.Background(), dev, build(t, dev, c), check.Options{Workgroups: 1})
	require.NoError(t, err)
	assert.Empty(t, report.Findings, "%s %+v", dev.Name, c)
}

func TestEveryTypeAndScheduleIsRightWithoutConflictsOrRaces(t *testing.T) {
	eachKernel(t, func(t *testing.T, dev *device.Device, c gemm.Config) {
		assert.Zero(t, verify(t, dev, c).LDS.ConflictCycles)
		assertClean(t, dev, c)
	})
}

// CDNASIM_LONG=1 tries many more shapes.
func TestRandomShapes(t *testing.T) {
	trials := 8
	if os.Getenv("CDNASIM_LONG") != "" {
		trials = 150
	}
	random := rand.New(rand.NewPCG(1, 2))
	tiles := []gemm.Tile{{}, {}, {M: 16, N: 32}, {M: 48, N: 80}, {M: 64, N: 64}, {M: 64, N: 128}, {M: 128, N: 256}, {M: 192, N: 256}, {M: 256, N: 256}}
	orders := []grid.Order{grid.Row(), grid.Col(), grid.Window(3), grid.Chiplet(2, 2), grid.Contiguous(2), grid.Hilbert()}
	devs := devices(t)
	for trial := 0; trial < trials; {
		dev := pick(random, devs)
		order := pick(random, orders)
		c := gemm.Config{
			M: 1 + random.IntN(300), N: 1 + random.IntN(400), K: 1 + random.IntN(64<<random.IntN(6)),
			Type: pick(random, typesOf(dev)), Schedule: pick(random, schedules), Tile: pick(random, tiles),
			Stores: pick(random, []gemm.Stores{gemm.Narrow, gemm.Wide}), Order: &order,
		}
		if _, err := gemm.New(dev, c); err != nil {
			require.NotZero(t, c.Tile, "the library found no tile: %v", err)
			require.ErrorContains(t, err, "The nearest that works is --tile")
			continue
		}
		assert.Zero(t, verify(t, dev, c).LDS.ConflictCycles, "%s %+v", dev.Name, c)
		assertClean(t, dev, c)
		trial++
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func TestDecodeBatchesGetTilesThatFit(t *testing.T) {
	for _, dev := range devices(t) {
		for _, batch := range []int{1, 40, 256} {
			verify(t, dev, gemm.Config{M: batch, N: 96, K: 1100})
			l := build(t, dev, gemm.Config{M: batch, N: 8192, K: 8192})
			assert.GreaterOrEqual(t, l.Grid[0], 3*dev.CUs()/4, l.Name)
		}
	}
}

func TestPlainTilesConflictAndAreSlower(t *testing.T) {
	for _, dev := range devices(t) {
		c := gemm.Config{M: 256, N: 256, K: 512, Tile: gemm.Tile{M: 256, N: 256}}
		swizzled := verify(t, dev, c)
		c.NoSwizzle = true
		plain := verify(t, dev, c)
		assert.Zero(t, swizzled.LDS.ConflictCycles)
		assert.Positive(t, plain.LDS.ConflictCycles)
		assert.Greater(t, plain.Cycles, swizzled.Cycles)
	}
}

func TestFullWaitsAreRightAndSlower(t *testing.T) {
	dev, c := load(t, "mi355x"), gemm.Config{M: 192, N: 256, K: 1024, Tile: gemm.Tile{M: 192, N: 256}}
	loose := verify(t, dev, c)
	c.FullWaits = true
	assert.Greater(t, verify(t, dev, c).Cycles, loose.Cycles)
}

func TestVerifyCatchesADroppedStepAndOneWrongElement(t *testing.T) {
	dev := load(t, "mi355x")
	for _, dtype := range typesOf(dev) {
		const k = 16384
		l := build(t, dev, gemm.Config{M: 16, N: 32, K: k, Type: dtype})
		bound, _ := execute(t, dev, l)
		require.NoError(t, l.Verify(bound.Read))
		assert.ErrorContains(t, l.Verify(func(arg int) ([]byte, error) {
			c, err := bound.Read(arg)
			c[2*37+1] ^= 0x40
			return c, err
		}), "1 of 512 elements are wrong: C[1][5]")

		// Zeroing the last 32 of K in every row of A drops less than one step.
		a := l.Args[0].Buffer
		data, pitch := make([]byte, a.Bytes()), int(a.Bytes()/16)
		a.ReadAt(data, 0)
		for end := pitch; end <= len(data); end += pitch {
			clear(data[end-pitch*32/k : end])
		}
		l.Args[0].Buffer = launch.FromBytes(a.Type, data)
		bound, _ = execute(t, dev, l)
		assert.Error(t, l.Verify(bound.Read), dtype)
	}
}

// Only the last tile is run, which lies past 4 GB in A and in C.
func TestMatricesOver4GB(t *testing.T) {
	for _, dev := range devices(t) {
		const m, n, k = 251 * 64 << 12, 64, 64
		tile := gemm.Tile{M: 64, N: 64}
		tiles := m / tile.M
		last := grid.Func("last first", func(i, _, _, _ int) (int, int) { return tiles - 1 - i, 0 })
		l := build(t, dev, gemm.Config{M: m, N: n, K: k, Tile: tile, Order: &last})
		require.Greater(t, l.Args[0].Buffer.Bytes(), int64(1<<32))
		l.Grid[0] = 1

		g, err := gpu.New(dev, gpu.Options{Values: true})
		require.NoError(t, err)
		addresses := make([]uint64, len(l.Args))
		for i, arg := range l.Args {
			size := arg.Buffer.Bytes()
			addresses[i], err = g.Alloc(size)
			require.NoError(t, err)
			// The kernel needs the end of A, all of B and the start of the order.
			data, offset := make([]byte, 64*k*2), int64(0)
			if i == 0 {
				offset = size - int64(len(data))
			}
			arg.Buffer.ReadAt(data, offset)
			require.NoError(t, g.Write(addresses[i]+uint64(offset), data))
		}
		args, err := l.Kernarg(addresses)
		require.NoError(t, err)
		module, err := g.Load(l.Code)
		require.NoError(t, err)
		_, err = g.Dispatch(context.Background(), module, l.Kernel, gpu.Dispatch{Grid: l.Grid, Block: l.Block, Args: args})
		require.NoError(t, err)
		got := make([]byte, 64*n*2)
		require.NoError(t, g.Read(addresses[2]+m*n*2-uint64(len(got)), got))

		// A's rows repeat after 251, so a small GEMM ends in the same rows.
		small := build(t, dev, gemm.Config{M: 251, N: n, K: k, Tile: tile})
		bound, _ := execute(t, dev, small)
		require.NoError(t, small.Verify(bound.Read))
		want, err := bound.Read(2)
		require.NoError(t, err)
		assert.Equal(t, want[len(want)-len(got):], got)
	}
}

func BenchmarkNew(b *testing.B) {
	dev := load(b, "mi355x")
	for b.Loop() {
		build(b, dev, gemm.Config{M: 8192, N: 8192, K: 8192})
	}
}
