package memop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Each width, through each kind of address, against a loop over lanes. LDS addresses run past its end.
func TestLoadsAndStoresMoveEachLanesDwords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 400 {
		m, n := newMachine(t), 1+trial%4
		suffix, regs := []string{"", "x2", "x3", "x4"}[n-1], fmt.Sprintf("v[4:%d]", 3+n)
		start, pattern := random.IntN(3900), random.IntN(3)
		m.set(0, func(lane int) int { return []int{start + 4*n*lane, random.IntN(4100), start + lane/8*32}[pattern] })
		m.set(1, func(int) int { return deviceBase >> 32 })
		exec := []uint64{allLanes, random.Uint64()}[random.IntN(2)]
		m.SetPair(isa.EXEC, exec)
		forms := [][2]string{
			{"global_load_dword# R, v0, s[0:1] offset:8", "global_store_dword# v0, R, s[0:1] offset:8"},
			{"global_load_dword# R, v[0:1], off offset:8", "global_store_dword# v[0:1], R, off offset:8"},
			{"flat_load_dword# R, v[0:1] offset:8", "flat_store_dword# v[0:1], R offset:8"},
			{"buffer_load_dword# R, v0, s[0:3], 6 offen offset:2", "buffer_store_dword# R, v0, s[0:3], 6 offen offset:2"},
			{"ds_read_b@ R, v0 offset:8", "ds_write_b@ v0, R offset:8"},
		}[trial%5]
		memory, store := m.device, random.IntN(2)
		if strings.HasPrefix(forms[0], "ds") {
			memory = m.LDS
		}
		wantRegs, wantMemory := slices.Clone(m.VGPR), slices.Clone(memory)
		for i := range wave.Lanes * n {
			lane, r := i/n, i%n
			at := int(m.VGPR[0][lane]) + 8 + 4*r
			switch inside := at+4 <= len(memory); {
			case exec>>lane&1 == 0:
			case store == 1 && inside:
				le.PutUint32(wantMemory[at:], m.VGPR[4+r][lane])
			case inside:
				wantRegs[4+r][lane] = le.Uint32(memory[at:])
			case store == 0:
				wantRegs[4+r][lane] = 0
			}
		}
		text := strings.NewReplacer("#", suffix, "R", regs, "@", fmt.Sprint(32*n)).Replace(forms[store])
		m.run(text)
		require.True(t, slices.Equal(wantRegs, m.VGPR) && slices.Equal(wantMemory, memory), "%s, trial %d", text, trial)
	}
}

func TestContiguousLanesTakeOneCallAndNoAllocation(t *testing.T) {
	for _, text := range []string{
		"global_load_dwordx4 v[4:7], v0, s[0:1]", "buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen",
		"buffer_load_dwordx4 v0, s[0:3], 0 offen lds", "s_load_dwordx16 s[16:31], s[0:1], 0",
	} {
		m := newMachine(t)
		m.set(0, func(lane int) int { return 16 * lane })
		op := m.compile(text)
		require.NoError(t, m.step(op))
		require.Equal(t, 1, m.calls, text)
		require.Zero(t, testing.AllocsPerRun(5, func() { _ = m.step(op) }), text)
	}
}

func TestSubDwordForms(t *testing.T) {
	for text, want := range map[string]uint32{
		"global_load_ubyte v4, v0, s[0:1]": 0x81, "global_load_sbyte v4, v0, s[0:1]": 0xffffff81,
		"global_load_sshort v4, v0, s[0:1]": 0xffff9281, "global_load_sbyte_d16 v4, v0, s[0:1]": 0xff81,
		"buffer_load_short_d16_hi v4, off, s[0:3], 0": 0x92810000, "ds_read_i8_d16_hi v4, v0": 0xff810000,
		"ds_read_u16 v4, v0": 0x9281, "scratch_load_ushort v4, v0, off": 0x9281,
	} {
		m := newMachine(t)
		m.set(0, func(int) int { return 0 })
		for _, memory := range [][]byte{m.device, m.LDS, m.Scratch} {
			le.PutUint32(memory, 0x77779281)
		}
		m.run(text)
		require.Equal(t, want, m.VGPR[4][0], text)
	}
	m := newMachine(t)
	clear(m.LDS)
	m.set(0, func(int) int { return 0 })
	m.set(4, func(int) int { return 0x44332211 })
	m.run("ds_write_b8_d16_hi v0, v4")
	m.run("ds_write_b16 v0, v4 offset:1")
	require.Equal(t, []byte{0x33, 0x11, 0x22, 0}, m.LDS[:4])
}

func TestRangeCheckIsPerDwordAndCountsTheScalarOffset(t *testing.T) {
	m := newMachine(t)
	m.SGPR[2] = 32 + 16 + 10
	m.set(0, func(lane int) int { return 16 * lane })
	m.run("buffer_load_dwordx4 v[4:7], v0, s[0:3], 32 offen")
	require.Equal(t, dwords(m.device[32:], 4), m.column(0, 4, 4))
	require.Equal(t, append(dwords(m.device[48:], 2), 0, 0), m.column(1, 4, 4))
	require.Equal(t, make([]uint32, 4), m.column(2, 4, 4))
	require.Equal(t, [2]uint64{3, allLanes &^ 1}, [2]uint64{m.access.Global, m.access.Dropped})

	after := slices.Clone(m.device[56:])
	m.run("buffer_store_dwordx4 v[8:11], v0, s[0:3], 32 offen")
	require.Equal(t, m.column(1, 8, 2), dwords(m.device[48:], 2))
	require.Equal(t, after, m.device[56:])

	m.SGPR[3] = 0
	m.run("buffer_load_dword v4, v0, s[0:3], 0 offen")
	require.Equal(t, zeros, m.VGPR[4], "a descriptor with no format is unbound")
}

func TestStructuredAndSwizzledBuffers(t *testing.T) {
	m := newMachine(t)
	m.set(0, func(lane int) int { return lane })
	m.set(1, func(int) int { return 4 })
	m.SGPR[1] |= 24 << 16
	m.SGPR[2] = 10
	m.run("buffer_load_dword v4, v[0:1], s[0:3], 0 idxen offen")
	require.Equal(t, []uint32{le.Uint32(m.device[9*24+4:]), 0}, m.VGPR[4][9:11])

	m.SGPR[1] |= 1 << 31
	m.SGPR[3] = 1 << 23
	m.run("buffer_load_dwordx2 v[4:5], v1, s[0:3], 0 offen")
	// Lane 9 is the second record of the second group of eight.
	require.Equal(t, []uint32{le.Uint32(m.device[8*24+32+4:]), le.Uint32(m.device[8*24+64+4:])}, m.column(9, 4, 2))
}

func TestDirectLoadsLandLaneAfterLane(t *testing.T) {
	m := newMachine(t)
	m.SGPR[isa.M0], m.SGPR[2] = 256, 63*32
	m.set(0, func(lane int) int { return 32 * lane })
	m.run("buffer_load_dwordx4 v0, s[0:3], 0 offen offset:16 lds")
	require.Equal(t, m.device[5*32+16:][:16], m.LDS[256+16+5*16:][:16])
	require.Equal(t, make([]byte, 16), m.LDS[256+16+63*16:][:16])

	gap := le.Uint32(m.LDS[256+28:])
	m.run("global_load_lds_dwordx3 v0, s[0:1]")
	require.Equal(t, append(dwords(m.device[32:], 3), gap), dwords(m.LDS[256+16:], 4))

	m.run("global_load_lds_ushort v0, s[0:1]")
	require.Equal(t, uint32(le.Uint16(m.device[64:])), le.Uint32(m.LDS[256+8:]))
}

func TestFlatLanesReachThreeMemories(t *testing.T) {
	m := newMachine(t)
	m.SetPair(isa.EXEC, 7)
	m.set(0, func(int) int { return 8 })
	m.set(1, func(lane int) int { return []int{deviceBase >> 32, wave.SharedAperture, wave.PrivateAperture}[lane%3] })
	m.run("flat_store_dword v[0:1], v4 offset:4")
	require.Equal(t, m.VGPR[4][:3], []uint32{le.Uint32(m.device[12:]), le.Uint32(m.LDS[12:]), le.Uint32(m.Scratch[2*64+12:])})
	m.run("flat_load_dword v5, v[0:1] offset:4")
	require.Equal(t, m.VGPR[4][:3], m.VGPR[5][:3])
	require.ErrorContains(t, m.step(m.compile("scratch_load_dword v4, v0, off offset:54")), "a lane has 64 bytes of scratch")
}

func TestFormats(t *testing.T) {
	const one, half = 0x3f800000, 0x3f000000
	for _, c := range []struct {
		format string
		stored uint32
		regs   []uint32
	}{
		{"8_8_8_8,BUF_NUM_FORMAT_UNORM", 0xff00ff00, []uint32{0, one, 0, one}},
		{"16_16,BUF_NUM_FORMAT_SNORM", 0x7fff8001, []uint32{1<<31 | one, one, 0, 0}},
		{"16_16,BUF_NUM_FORMAT_FLOAT", 0x38003c00, []uint32{one, half, 0, 0}},
		{"2_10_10_10,BUF_NUM_FORMAT_SINT", 1<<30 | 3<<20 | 0x3fe, []uint32{0xfffffffe, 0, 3, 1}},
		{"10_11_11,BUF_NUM_FORMAT_FLOAT", 14<<27 | 15<<6, []uint32{one, 0, half, 0}},
	} {
		m := newMachine(t)
		m.SetPair(isa.EXEC, 1)
		le.PutUint32(m.device, c.stored)
		m.run("tbuffer_load_format_xyzw v[4:7], off, s[0:3], 0 format:[BUF_DATA_FORMAT_" + c.format + "]")
		require.Equal(t, c.regs, m.column(0, 4, 4), c.format)
		m.run("tbuffer_store_format_xyzw v[4:7], off, s[0:3], 8 format:[BUF_DATA_FORMAT_" + c.format + "]")
		require.Equal(t, c.stored, le.Uint32(m.device[8:]), c.format)
	}
	m := newMachine(t)
	m.SGPR[3] = 3<<15 | uint32(uscaled)<<12 | selectOne<<6 | 4<<3 | 5
	m.device[0], m.device[1] = 2, 4
	m.run("buffer_load_format_d16_xyz v[4:5], off, s[0:3], 0")
	require.Equal(t, []uint32{0x4000_4400, 0x3c00}, m.column(0, 4, 2))
}

func TestScalarMemory(t *testing.T) {
	m := newMachine(t)
	m.SGPR[2], m.SGPR[4], m.Cycle = 24, 11, 7<<32|5
	m.run("s_load_dwordx4 s[8:11], s[0:1], s4 offset:8")
	require.Equal(t, dwords(m.device[16:], 4), m.SGPR[8:12])
	m.run("s_buffer_load_dwordx4 s[12:15], s[0:3], 16")
	require.Equal(t, append(dwords(m.device[16:], 2), 0, 0), m.SGPR[12:16])
	m.run("s_memtime s[8:9]")
	m.run("s_store_dwordx2 s[8:9], s[0:1], 0")
	m.run("s_atomic_add s4, s[0:1], 0 glc")
	require.Equal(t, []uint32{16, 7, 5}, append(dwords(m.device, 2), m.SGPR[4]))
}

func BenchmarkInstructions(b *testing.B) {
	for _, text := range []string{
		"ds_read_b128 v[4:7], v0", "ds_read_b64 v[4:5], v0", "ds_read_b64_tr_b16 v[4:5], v0", "ds_read_b64_tr_b8 v[4:5], v0",
		"ds_write_b128 v0, v[4:7]", "ds_write_b64 v0, v[4:5]", "global_load_dword v4, v0, s[0:1]",
		"buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 offen", "buffer_load_dwordx4 v0, s[0:3], 0 offen lds",
	} {
		m := newMachine(b)
		m.set(0, func(lane int) int { return lane/8*256 + lane%8*16 })
		op := m.compile(text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				_ = m.step(op)
			}
		})
	}
}
