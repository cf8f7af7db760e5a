package tile_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

const narrowedCount = 1024

// hardFloats returns the edges of every narrow format, infinities and NaNs in both signs, and then random values.
func hardFloats() []float32 {
	values := []float32{1e6, 0, 1e-45, 1e-3, 1.0625, 1.1875, 240, 247, 248, 448, 464, 465, 65504, 65520, math.MaxFloat32}
	for _, bits := range []uint32{0x7f800000, 0x7f800001, 0x7fc00000, 0x7fff8000, 0x7fffffff} {
		values = append(values, math.Float32frombits(bits))
	}
	for _, x := range values {
		values = append(values, math.Float32frombits(math.Float32bits(x)|1<<31))
	}
	for random := rand.New(rand.NewPCG(1, 2)); len(values) < narrowedCount; {
		values = append(values, math.Float32frombits(random.Uint32()), float32(random.NormFloat64()*200))
	}
	return values
}

// narrowing returns a kernel that narrows hardFloats: in a Store, or in a Convert from the given register file.
func narrowing(t *testing.T, gpuName string, to tile.Type, from isa.Kind) *launch.Launch {
	t.Helper()
	l, err := tryBuild(t, gpuName, 1, 1, func(k *tile.Kernel) {
		layout := tile.Layout{Lanes: 1, Run: 4}
		x := k.Reg("x", tile.F32, 1, narrowedCount, layout)
		if from == isa.AGPR {
			x = x.In(from)
		}
		k.Load(x, k.Input("x", tile.F32, 1, narrowedCount))
		if from != isa.None {
			y := k.Reg("y", to, 1, narrowedCount, layout)
			k.Convert(y, x)
			x = y
		}
		k.Store(k.Output("y", to, 1, narrowedCount), x)
	})
	require.NoError(t, err)
	data, err := binary.Append(nil, binary.LittleEndian, hardFloats())
	require.NoError(t, err)
	l.Args[0].Buffer = launch.FromBytes(launch.F32, data)
	return l
}

func outputOf(t *testing.T, gpuName string, l *launch.Launch) []byte {
	t.Helper()
	dev, err := device.Load(gpuName)
	require.NoError(t, err)
	g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err)
	_, err = bound.Run(t.Context())
	require.NoError(t, err)
	data, err := bound.Read(1)
	require.NoError(t, err)
	return data
}

var narrowingSources = []isa.Kind{isa.None, isa.VGPR, isa.AGPR}

func TestFP8Saturates(t *testing.T) {
	for gpuName, c := range map[string]struct {
		largest float64
		code    byte
		isNaN   func(byte) bool
	}{
		"mi300x": {240, 0x7f, func(code byte) bool { return code == 0x80 }},
		"mi355x": {448, 0x7e, func(code byte) bool { return code&0x7f == 0x7f }},
	} {
		for _, from := range narrowingSources {
			got := outputOf(t, gpuName, narrowing(t, gpuName, tile.FP8, from))
			for i, x := range hardFloats() {
				magnitude := math.Abs(float64(x))
				finite := magnitude <= math.MaxFloat32
				require.Equal(t, !finite, c.isNaN(got[i]), "%s: %g gives %#x", gpuName, x, got[i])
				if finite && magnitude >= c.largest {
					require.Equal(t, c.code|byte(math.Float32bits(x)>>31<<7), got[i], "%s: %g", gpuName, x)
				}
			}
		}
	}
}

// HIP's FP8 types clamp finite values and leave the rest to the instruction.
const fp8InHIP = `
extern "C" __attribute__((global)) void narrow(const float *x, unsigned char *y) {
#ifdef __gfx942__
  const float largest = 240;
#else
  const float largest = 448;
#endif
  for (int i = __builtin_amdgcn_workitem_id_x(); i < 1024; i += 64) {
    float clamped = __builtin_isfinite(x[i]) ? __builtin_amdgcn_fmed3f(x[i], largest, -largest) : x[i];
    y[i] = __builtin_amdgcn_cvt_pk_fp8_f32(clamped, clamped, 0, false);
  }
}`

func TestFP8HasTheBitsOfCompiledCode(t *testing.T) {
	for _, gpuName := range bothGPUs {
		l := narrowing(t, gpuName, tile.FP8, isa.VGPR)
		object, err := hsaco.Parse(testtool.CompileHIP(t, l.Code.Arch, fp8InHIP))
		require.NoError(t, err)
		compiled := &launch.Launch{Code: object, Kernel: object.Kernels[0], Args: l.Args, Grid: l.Grid, Block: l.Block}
		require.Equal(t, outputOf(t, gpuName, compiled), outputOf(t, gpuName, l), gpuName)
	}
}

func TestHalvesRoundToNearestAndKeepNaNs(t *testing.T) {
	for to, c := range map[tile.Type]struct {
		round func(float32) uint16
		widen func(uint16) float32
	}{tile.BF16: {minifloat.ToBF16, minifloat.FromBF16}, tile.F16: {minifloat.ToF16, minifloat.FromF16}} {
		for _, gpuName := range bothGPUs {
			for _, from := range narrowingSources {
				data := outputOf(t, gpuName, narrowing(t, gpuName, to, from))
				for i, x := range hardFloats() {
					got := binary.LittleEndian.Uint16(data[2*i:])
					bothNaN := math.IsNaN(float64(x)) && math.IsNaN(float64(c.widen(got)))
					require.True(t, bothNaN || got == c.round(x), "%s: %#x gives the %s %#x", gpuName, math.Float32bits(x), to, got)
				}
			}
		}
	}
}
