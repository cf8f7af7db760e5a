package tile_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

var (
	bothGPUs = []string{"mi300x", "mi355x"}
	operands = tile.Operands(tile.BF16, 16)
)

func tryBuild(t *testing.T, gpuName string, grid, waves int, body func(*tile.Kernel)) (*launch.Launch, error) {
	t.Helper()
	dev, err := device.Load(gpuName)
	require.NoError(t, err)
	return tile.Build(dev, tile.Spec{Name: "test", Grid: grid, Waves: waves}, body)
}

// listing returns the instructions of a one-workgroup kernel that start with any of the prefixes.
func listing(t *testing.T, gpuName string, waves int, body func(*tile.Kernel), prefixes ...string) []string {
	t.Helper()
	l, err := tryBuild(t, gpuName, 1, waves, body)
	require.NoError(t, err)
	var lines []string
	for code := l.Kernel.Code; len(code) > 0; {
		inst, err := isa.Decode(l.Code.Arch, code)
		require.NoError(t, err)
		code = code[inst.Size:]
		for _, prefix := range prefixes {
			if strings.HasPrefix(inst.String(), prefix) {
				lines = append(lines, inst.String())
			}
		}
	}
	return lines
}

// buffersAfter runs a kernel and returns every argument's buffer.
func buffersAfter(t *testing.T, gpuName string, grid, waves int, body func(*tile.Kernel)) [][]byte {
	t.Helper()
	l, err := tryBuild(t, gpuName, grid, waves, body)
	require.NoError(t, err)
	dev, err := device.Load(gpuName)
	require.NoError(t, err)
	g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err)
	_, err = bound.Run(context.Background())
	require.NoError(t, err)
	buffers := make([][]byte, len(l.Args))
	for i := range buffers {
		buffers[i], err = bound.Read(i)
		require.NoError(t, err)
	}
	return buffers
}

func int32At(data []byte, i int) int { return int(int32(binary.LittleEndian.Uint32(data[4*i:]))) }

// storeLanes writes each lane's value to a row of 64 integers.
func storeLanes(k *tile.Kernel, row tile.Global, value tile.Int) {
	r := k.Reg("values", tile.I32, 1, 64, tile.Layout{Lanes: 1, Run: 1})
	k.Emit("v_mov_b32", r.Registers(0, 0, 1), value)
	k.Store(row, r)
}

func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func TestInstructionsKnowTheirSourceLine(t *testing.T) {
	var want string
	l, err := tryBuild(t, "mi300x", 1, 1, func(k *tile.Kernel) {
		raise := func() {
			k.Helper()
			k.Priority(2)
		}
		want = nextLine()
		raise()
	})
	require.NoError(t, err)
	position, ok := l.Position(l.Kernel.Entry)
	require.True(t, ok)
	assert.Equal(t, want, fmt.Sprintf("%s:%d", position.File, position.Line))
}

func TestTooManyRegistersAreListed(t *testing.T) {
	var made, peak string
	_, err := tryBuild(t, "mi300x", 1, 8, func(k *tile.Kernel) {
		out := k.Output("out", tile.F32, 128, 128)
		made = nextLine()
		big := k.Reg("big", tile.F32, 128, 112, tile.Accumulator(16))
		small := k.Reg("small", tile.F32, 64, 64, tile.Accumulator(16))
		k.Zero(big, small)
		peak = nextLine()
		k.Store(out, big)
		k.Store(out, small)
	})
	assert.Regexp(t, peak+`: \d+ VGPRs are in use here and each of 8 waves may have 256`, err)
	assert.Regexp(t, `224 +big +`+made+`\n +64 +small`, err)
}

func TestMistakesAreErrorsAtTheirLine(t *testing.T) {
	acc := tile.Accumulator(16)
	for want, body := range map[string]func(k *tile.Kernel){
		"need 131072 bytes of LDS":  func(k *tile.Kernel) { k.Shared("s", tile.F32, 256, 128) },
		"needs a multiple of 16x32": func(k *tile.Kernel) { k.Reg("r", tile.BF16, 16, 16, operands) },
		"sum is read before anything is written": func(k *tile.Kernel) {
			x := k.Reg("x", tile.BF16, 16, 32, operands)
			k.Zero(x)
			k.MMA(k.Reg("sum", tile.F32, 16, 16, acc), x, x.T())
		},
		"cannot multiply 16x32 bf16 by 16x32 bf16": func(k *tile.Kernel) {
			x := k.Reg("x", tile.BF16, 16, 32, operands)
			k.MMA(k.Reg("sum", tile.F32, 16, 16, acc), x, x)
		},
		"gfx942 has no v_mfma instruction for fp4": func(k *tile.Kernel) {
			x := k.Reg("x", tile.FP4, 16, 128, tile.Operands(tile.FP4, 16))
			k.MMA(k.Reg("sum", tile.F32, 16, 16, acc), x, x.T())
		},
		"reaches rows 0 to 31": func(k *tile.Kernel) {
			k.Load(k.Reg("x", tile.BF16, 16, 32, operands), k.Shared("s", tile.BF16, 16, 32).At(k.Wave().Mul(16), 0))
		},
		"take a Window closer": func(k *tile.Kernel) {
			k.Load(k.Reg("x", tile.BF16, 16, 32, operands), k.Input("in", tile.BF16, 1<<20, 1<<12).At(1<<19, 0))
		},
		"b cannot be pinned at register 2": func(k *tile.Kernel) {
			a, b := k.Reg("a", tile.F32, 16, 16, acc).Pin(isa.AGPR, 0), k.Reg("b", tile.F32, 16, 16, acc).Pin(isa.AGPR, 2)
			k.Zero(a, b)
			k.Convert(a, a)
		},
		"has no instruction v_nothing": func(k *tile.Kernel) { k.Emit("v_nothing", isa.Operand{}) },
		"not string":                   func(k *tile.Kernel) { k.Lane().Add("1") },
		"cannot divide by 0":           func(k *tile.Kernel) { k.Lane().Div(0) },
		"used before it is set":        func(*tile.Kernel) { tile.Value{}.Add(1) },
		"used before it is made":       func(k *tile.Kernel) { k.Zero(tile.Reg{}) },
		"no matching Unstagger":        func(k *tile.Kernel) { k.Stagger(k.Wave().Less(1)) },
		"same in all lanes":            func(k *tile.Kernel) { k.Loop(k.Lane(), func(tile.Value) {}) },
		"use Loop instead of unrolling": func(k *tile.Kernel) {
			for {
				k.Temp(isa.VGPR, 32)
			}
		},
	} {
		_, err := tryBuild(t, "mi300x", 1, 2, body)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "kernel_test.go:")
	}
}

func TestPinnedAGPRsFeedTheMFMA(t *testing.T) {
	lines := listing(t, "mi355x", 1, func(k *tile.Kernel) {
		x := k.Reg("x", tile.BF16, 16, 32, operands).Pin(isa.AGPR, 40)
		sum := k.Reg("sum", tile.F32, 16, 16, tile.Accumulator(16)).Pin(isa.VGPR, 100)
		k.Load(x, k.Input("in", tile.BF16, 16, 32))
		k.MatMul(sum, x, x.T())
	}, "v_mfma", "v_accvgpr")
	assert.Equal(t, []string{"v_mfma_f32_16x16x32_bf16 v[100:103], a[40:43], a[40:43], 0"}, lines)
}
