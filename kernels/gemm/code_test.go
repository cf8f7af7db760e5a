package gemm_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/launch"
)

func TestLLVMAgrees(t *testing.T) {
	eachKernel(t, func(t *testing.T, dev *device.Device, c gemm.Config) {
		l := build(t, dev, c)
		var text strings.Builder
		require.NoError(t, asm.Print(&text, l.Code))
		theirs, err := hsaco.Parse(testtool.Assemble(t, dev.Arch, text.String()))
		require.NoError(t, err)
		assert.Equal(t, l.Kernel.Code, theirs.Kernels[0].Code)
		assert.Equal(t, l.Kernel.Descriptor, theirs.Kernels[0].Descriptor)

		file := testtool.File(t, "gemm.hsaco", l.Code.ELF)
		listing := string(testtool.Run(t, "llvm-objdump-22", "-d", file))
		assert.Contains(t, listing, "s_endpgm")
		assert.NotRegexp(t, `(?i)\.long|unknown|invalid`, listing)
		assert.Contains(t, string(testtool.Run(t, "llvm-readelf-22", "--notes", file)), l.Kernel.Name+".kd")
	})
}

// mainLoop returns the instructions of the kernel's only loop.
func mainLoop(t *testing.T, l *launch.Launch) []isa.Inst {
	t.Helper()
	var insts []isa.Inst
	index := map[int]int{}
	for at := 0; at < len(l.Kernel.Code); {
		inst, err := isa.Decode(l.Code.Arch, l.Kernel.Code[at:])
		require.NoError(t, err)
		index[at], insts, at = len(insts), append(insts, inst), at+inst.Size
		if offset, ok := inst.BranchOffset(); ok && offset < 0 {
			return insts[index[at+offset]:]
		}
	}
	require.Fail(t, "no loop")
	return nil
}

// clusters counts the vector, LDS and memory instructions between barriers, as "12 ds_read_b128, 2 buffer_load_dwordx4".
func clusters(loop []isa.Inst) []string {
	var all, parts []string
	name, count := "", 0
	for _, inst := range loop {
		next := regexp.MustCompile(`^v_mfma_f32_`).ReplaceAllString(inst.Op.Name, "")
		if strings.HasPrefix(next, "s_") && next != "s_barrier" {
			continue
		}
		if next != name && count > 0 {
			parts, count = append(parts, fmt.Sprint(count, " ", name)), 0
		}
		name = next
		if next == "s_barrier" {
			all, parts = append(all, strings.Join(parts, ", ")), nil
		} else {
			count++
		}
	}
	return all
}

// The counts are those of HipKittens' 256x256x64 kernels, whose profiles the simulator is compared with.
func TestPingPongHasThePublishedClusters(t *testing.T) {
	c := gemm.Config{M: 4096, N: 4096, K: 4096}
	multiply := "32 16x16x16_bf16"
	assert.Equal(t, []string{
		"4 buffer_load_dwordx4, 12 ds_read_b64", multiply, "20 ds_read_b64", multiply,
		"4 buffer_load_dwordx4, 16 ds_read_b64", multiply, "16 ds_write_b64", multiply,
	}, clusters(mainLoop(t, build(t, load(t, "mi325x"), c))))

	multiply = "16 16x16x32_bf16"
	step := []string{
		"12 ds_read_b128, 2 buffer_load_dwordx4", multiply, "4 ds_read_b128, 2 buffer_load_dwordx4", multiply,
		"8 ds_read_b128, 2 buffer_load_dwordx4", multiply, "2 buffer_load_dwordx4", multiply,
	}
	assert.Equal(t, append(step, step...), clusters(mainLoop(t, build(t, load(t, "mi355x"), c))))
}

func TestRaggedEdgesAddNoArithmeticToTheLoop(t *testing.T) {
	for _, dev := range devices(t) {
		for _, schedule := range schedules {
			for _, inst := range mainLoop(t, build(t, dev, gemm.Config{M: 8191, N: 8001, K: 7777, Schedule: schedule})) {
				if strings.HasPrefix(inst.Op.Name, "v_") {
					require.Contains(t, inst.Op.Name, "v_mfma", "%s %s", dev.Name, schedule)
				}
			}
		}
	}
}

func TestImpossibleOptionsNameAWayOut(t *testing.T) {
	for want, c := range map[string]gemm.Config{
		`--dtype fp8, or --gpu mi355x`: {Type: gemm.MXFP4},
		`"pingpong"`:                   {Schedule: "pinpong"},
		`(?s)multiple of 64x128.*--tile (64x128|128x128)x`:             {Schedule: gemm.PingPong, Tile: gemm.Tile{M: 64, N: 64}},
		`(?s)131072 bytes of LDS.*65536 +A .*--tile 256x256x64`:        {Tile: gemm.Tile{M: 256, N: 256, K: 128}},
		`(?s)each of 12 waves may have 168.*128 +accumulators.*--tile`: {Consumers: 8, Tile: gemm.Tile{M: 256, N: 256, K: 32}},
		`(?s)power of two.*--tile 128x128x`:                            {Tile: gemm.Tile{M: 128, N: 128, K: 48}},
		`(?s)7 consumers cannot.*--consumers 8`:                        {Consumers: 7, Tile: gemm.Tile{M: 128, N: 256}},
		`at most 16 waves`:                                             {Producers: 8, Consumers: 12},
		`use --schedule specialized`:                                   {Schedule: gemm.Simple, Producers: 2},
		`needs --schedule pingpong`:                                    {Schedule: gemm.Simple, FullWaits: true},
		`the matrices take 2199 GB`:                                    {M: 1 << 30},
		`M may be 1 to`:                                                {M: -1},
	} {
		if c.M == 0 {
			c.M = 512
		}
		c.N, c.K = 512, 512
		_, err := gemm.New(load(t, "mi300x"), c)
		assert.Regexp(t, want, err)
	}
}

func TestParseTile(t *testing.T) {
	for text, want := range map[string]gemm.Tile{"256x128x64": {256, 128, 64}, "64X32": {64, 32, 0}, "16 × 32, 128": {16, 32, 128}} {
		got, err := gemm.ParseTile(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "256", "0x64", "64x-64", "1x2x3x4", "64xK"} {
		_, err := gemm.ParseTile(text)
		assert.ErrorContains(t, err, "such as 256x256x64", text)
	}
}
