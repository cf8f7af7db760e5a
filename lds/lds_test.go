package lds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd/wave"
)

func setUp(t *testing.T, text string) (*device.Device, *lds.Instruction) {
	t.Helper()
	d, err := device.Load("mi300x")
	require.NoError(t, err)
	d.LDS.LatencyCycles, d.LDS.Queue, d.LDS.ReadBytesPerCycle, d.LDS.WriteBytesPerCycle = 50, 4, 64, 32
	inst := testkernel.Program(t, d, text).Insts[0]
	in := lds.NewInstruction(d, &inst.Inst, inst.Mem.Shape)
	return d, &in
}

func TestWhenTheSecondOfTwoInstructionsCompletes(t *testing.T) {
	for _, c := range []struct {
		rule, text     string
		secondSIMD     int
		bankCycles     int64
		accepted, done int64
	}{
		{"SIMDs of a pair share a port: twice 1,024 bytes at 64 a cycle", "ds_read_b128 v[0:3], v4", 1, 8, 8, 32},
		{"the other pair has its own port, but waits for the banks", "ds_read_b128 v[0:3], v4", 2, 8, 0, 8 + 16},
		{"conflicts hold the banks for every SIMD", "ds_read_b32 v0, v4", 2, 64, 0, 128},
		{"a write sends addresses and data: twice 512 bytes at 32 a cycle", "ds_write_b32 v4, v0", 0, 2, 16, 32},
	} {
		d, inst := setUp(t, c.text)
		unit := lds.New(d, 0)
		unit.Issue(0, 100, inst, c.bankCycles)
		accepted, done := unit.Issue(c.secondSIMD, 100, inst, c.bankCycles)
		assert.Equal(t, []int64{100 + c.accepted, 100 + c.done + 50}, []int64{accepted, done}, c.rule)
	}
}

func TestAFullQueueHoldsTheWaveUntilItsOldestInstructionIsServed(t *testing.T) {
	d, inst := setUp(t, "ds_read_b128 v[0:3], v4")
	unit := lds.New(d, 0)
	var times []int64
	for range 9 {
		accepted, _ := unit.Issue(0, 0, inst, 8)
		times = append(times, accepted)
	}
	assert.Equal(t, []int64{0, 8, 16, 24, 32, 40, 48, 64, 80}, times, "at first only the addresses take turns")
}

func TestBankCostFollowsTheStrideOfTheLanes(t *testing.T) {
	_, inst := setUp(t, "ds_read_b32 v0, v4")
	// gfx942 has 32 banks of a dword, and serves half a wave at a time.
	for stride, want := range map[uint64]lds.BankCost{
		0: {Cycles: 2, End: 4}, 4: {Cycles: 2, End: 256}, 8: {Cycles: 4, Conflicts: 2, End: 508}, 128: {Cycles: 64, Conflicts: 62, End: 8068},
	} {
		access := memop.Access{LDS: 1<<wave.Lanes - 1}
		for lane := range access.Addr {
			access.Addr[lane] = uint64(lane) * stride
		}
		assert.Equal(t, want, inst.BankCost(&access, new(wave.Vec)), "stride %d", stride)
	}
}
