package tile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// outline shortens a listing to mnemonics, and waits to their counters. The wait for the arguments is left out.
func outline(lines []string) string {
	var words []string
	for _, line := range lines {
		mnemonic, rest, _ := strings.Cut(line, " ")
		switch {
		case mnemonic == "s_waitcnt" && len(words) > 0:
			words = append(words, rest)
		case mnemonic != "s_waitcnt":
			words = append(words, strings.Split(mnemonic, "_")[1])
		}
	}
	return strings.Join(words, " ")
}

// scene offers a global matrix, two shared tiles that take one load a wave, and a register tile that takes one read.
type scene struct {
	*tile.Kernel
	in     tile.Global
	s0, s1 tile.Shared
	x, sum tile.Reg
}

func outlineOf(t *testing.T, body func(scene)) string {
	t.Helper()
	return outline(listing(t, "mi355x", 2, func(k *tile.Kernel) {
		k.WaitShared(0)
		body(scene{
			k, k.Input("in", tile.BF16, 32, 4096), k.Shared("s0", tile.BF16, 32, 32), k.Shared("s1", tile.BF16, 32, 32),
			k.Reg("x", tile.BF16, 16, 32, operands), k.Reg("sum", tile.F32, 16, 16, tile.Accumulator(16)),
		})
	}, "s_waitcnt", "s_barrier", "buffer_", "ds_", "v_mfma"))
}

func TestABarrierWaitsOnlyForTheTileThatIsReadNext(t *testing.T) {
	assert.Equal(t, "load load vmcnt(1) barrier read vmcnt(0) barrier lgkmcnt(0) read", outlineOf(t, func(k scene) {
		k.Load(k.s0, k.in)
		k.Load(k.s1, k.in)
		k.Barrier()
		k.Load(k.x, k.s0)
		k.Barrier()
		k.Load(k.x, k.s1)
	}))
}

func TestReadsFinishBeforeTheBarrierThatFreesTheirTile(t *testing.T) {
	assert.Equal(t, "read barrier load lgkmcnt(0) barrier load mfma", outlineOf(t, func(k scene) {
		k.Load(k.x, k.s0)
		k.Barrier()
		k.Load(k.s1, k.in)
		k.Barrier()
		k.Load(k.s0, k.in)
		k.MatMul(k.sum, k.x, k.x.T())
	}))
}

func TestStaggeredWavesWaitOneBarrierEarlier(t *testing.T) {
	assert.Equal(t, "barrier load barrier vmcnt(0) barrier barrier read barrier", outlineOf(t, func(k scene) {
		k.Stagger(k.Wave().Equal(1))
		k.Load(k.s0, k.in)
		k.Barrier()
		k.Barrier()
		k.Barrier()
		k.Load(k.x, k.s0)
		k.Unstagger()
	}))
}

func TestABarrierInOneRoleWaitsForAllItsLDSTraffic(t *testing.T) {
	assert.Equal(t, "load load vmcnt(0) barrier barrier read", outlineOf(t, func(k scene) {
		k.Roles(1, func(tile.Value) {
			k.Load(k.s0, k.in)
			k.Barrier()
		}, func(tile.Value) {
			k.Barrier()
			k.Load(k.x, k.s0)
		})
	}))
}

func TestWaitsAreCountedAroundALoop(t *testing.T) {
	assert.Equal(t, "load load vmcnt(1) mfma load vmcnt(1) mfma load", outlineOf(t, func(k scene) {
		y := k.Reg("y", tile.BF16, 16, 32, operands)
		k.Load(k.x, k.in)
		k.Load(y, k.in)
		k.Loop(8, func(i tile.Value) {
			for _, r := range []tile.Reg{k.x, y} {
				k.MatMul(k.sum, r, r.T())
				k.Load(r, k.in.At(0, i.Mul(32)))
			}
		})
		k.Manual(func() { k.Emit("v_mov_b32", k.Temp(isa.VGPR, 1), y.Registers(0, 0, 1)) })
	}))
}

func TestManualWaitsReplaceTheLibrarys(t *testing.T) {
	assert.Equal(t, "load vmcnt(0) mfma load mfma", outlineOf(t, func(k scene) {
		k.Load(k.x, k.in)
		k.WaitGlobal(0)
		k.MatMul(k.sum, k.x, k.x.T())
		k.Load(k.x, k.in)
		k.Manual(func() { k.MatMul(k.sum, k.x, k.x.T()) })
	}))
}

func TestInterleaveSpreadsStreamsAndKeepsDependencies(t *testing.T) {
	multiply := func(k scene) func() {
		return func() {
			for range 4 {
				k.MatMul(k.sum, k.x, k.x.T())
			}
		}
	}
	warm := func(k scene) {
		k.Load(k.x, k.s0)
		k.WaitShared(0)
	}
	assert.Equal(t, "read lgkmcnt(0) mfma read mfma mfma read mfma", outlineOf(t, func(k scene) {
		warm(k)
		k.Interleave(multiply(k), func() { k.Load(k.Reg("y", tile.BF16, 32, 32, operands).Pin(isa.AGPR, 0), k.s1) })
	}))
	assert.Equal(t, "read lgkmcnt(0) mfma mfma mfma mfma read", outlineOf(t, func(k scene) {
		warm(k)
		k.Interleave(multiply(k), func() { k.Load(k.x, k.s1) })
	}))
}

// On gfx942 a 16-cycle MFMA needs 7 wait states before its result is read. The loop's own three
// instructions count, and on the first trip nothing is pending.
func TestWaitStatesCoverTheBackEdge(t *testing.T) {
	lines := listing(t, "mi300x", 1, func(k *tile.Kernel) {
		x := k.Reg("x", tile.BF16, 16, 16, tile.Layout{Lanes: 16, Run: 4})
		sum := k.Reg("sum", tile.F32, 16, 16, tile.Accumulator(16))
		k.Zero(x, sum)
		k.Loop(4, func(tile.Value) {
			k.Emit("v_mov_b32", isa.V(200, 1), sum.Registers(0, 0, 1))
			k.MMA(sum, x, x.T())
		})
	}, "s_nop 3", "v_mov_b32_e32 v200", "v_mov_b32_e64 v200")
	assert.Len(t, lines, 2)
	assert.Equal(t, "s_nop 3", lines[0])
}
