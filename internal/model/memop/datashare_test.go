package memop

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

func TestTwoAddressForms(t *testing.T) {
	m := newMachine(t)
	m.set(0, func(lane int) int { return 8 * lane })
	m.run("ds_write2st64_b64 v0, v[4:5], v[6:7] offset0:1 offset1:3")
	require.Equal(t, m.column(2, 6, 2), dwords(m.LDS[3*512+16:], 2))
	m.run("ds_read2_b64 v[8:11], v0 offset0:64 offset1:192")
	require.Equal(t, m.VGPR[4:8], m.VGPR[8:12])
	m.run("ds_wrxchg2_rtn_b32 v[12:13], v0, v2, v3 offset0:128 offset1:129")
	require.Equal(t, m.VGPR[4:6], m.VGPR[12:14])
	require.Equal(t, m.column(1, 2, 2), dwords(m.LDS[512+8:], 2))
}

func TestAddressesFromM0(t *testing.T) {
	m := newMachine(t)
	m.SGPR[isa.M0] = 64
	m.run("ds_write_addtid_b32 v4 offset:4")
	require.Equal(t, m.VGPR[4][:], dwords(m.LDS[68:], wave.Lanes))
	m.SetPair(isa.EXEC, 0b1011)
	m.run("ds_append v5 offset:4")
	m.run("ds_consume v6 offset:4")
	count := m.VGPR[4][0]
	require.Equal(t, []uint32{count, count + 3, count}, append(m.column(3, 5, 2), le.Uint32(m.LDS[68:])))
}

func TestShuffles(t *testing.T) {
	for text, from := range map[string]func(lane int) int{
		"ds_bpermute_b32 v4, v0, v4 offset:4":                     func(l int) int { return (l + 6) % 64 },
		"ds_permute_b32 v4, v0, v4":                               func(l int) int { return (l + 59) % 64 },
		"ds_swizzle_b32 v4, v4 offset:swizzle(SWAP,16)":           func(l int) int { return l ^ 16 },
		"ds_swizzle_b32 v4, v4 offset:swizzle(BROADCAST,8,3)":     func(l int) int { return l/8*8 + 3 },
		"ds_swizzle_b32 v4, v4 offset:swizzle(QUAD_PERM,3,2,1,0)": func(l int) int { return l ^ 3 },
		"ds_swizzle_b32 v4, v4 offset:0xc420":                     func(l int) int { return l&32 | (l+31)%32 },
		"ds_swizzle_b32 v4, v4 offset:0xe01c":                     func(l int) int { return l&^3 | l&1<<1 | l>>1&1 },
	} {
		m := newMachine(t)
		m.set(0, func(lane int) int { return 4 * (lane + 5) })
		m.SetPair(isa.EXEC, allLanes&^(1<<7))
		before := m.VGPR[4]
		m.run(text)
		for lane, got := range m.VGPR[4] {
			want := before[from(lane)]
			if lane == 7 {
				want = before[lane]
			} else if from(lane) == 7 {
				want = 0
			}
			require.Equal(t, want, got, "%s, lane %d", text, lane)
		}
	}
}

func TestTransposingReads(t *testing.T) {
	for _, c := range []struct {
		text           string
		bits, elements int
		from           func(l, n int) (lane, element int)
	}{
		{"ds_read_b64_tr_b16 v[4:5], v0", 16, 4, func(l, n int) (int, int) { return 4*n + l/4, l % 4 }},
		{"ds_read_b64_tr_b8 v[4:5], v0", 8, 8, func(l, n int) (int, int) { return 2*n + l/8, l % 8 }},
		{"ds_read_b64_tr_b4 v[4:5], v0", 4, 16, func(l, n int) (int, int) { return n, l }},
		{"ds_read_b96_tr_b6 v[4:6], v0", 6, 16, func(l, n int) (int, int) { return n, l }},
	} {
		m := newMachine(t)
		m.set(0, func(lane int) int { return 48 * lane })
		m.run(c.text)
		for lane := range wave.Lanes {
			for bit := range c.bits * c.elements {
				from, element := c.from(lane%16, bit/c.bits)
				at := 8*48*(lane/16*16+from) + element*c.bits + bit%c.bits
				require.Equal(t, uint32(m.LDS[at/8]>>(at%8)&1), m.VGPR[4+bit/32][lane]>>(bit%32)&1, c.text)
			}
		}
		m.SetPair(isa.EXEC, 1)
		require.ErrorContains(t, m.step(m.compile(c.text)), "all 64 lanes")
	}
}

func TestAtomicCorners(t *testing.T) {
	const minusOne, one, nan, negativeZero = 0xffffffff, 0x3f800000, 0x7fc00001, 1 << 31
	for _, c := range []struct {
		text            string
		old, a, b, want uint64
	}{
		{"ds_min_rtn_i32 v8, v0, v4", 1, minusOne, 0, minusOne},
		{"ds_min_rtn_u32 v8, v0, v4", 1, minusOne, 0, 1},
		{"ds_rsub_rtn_u32 v8, v0, v4", 1, 5, 0, 4},
		{"ds_inc_rtn_u32 v8, v0, v4", 5, 5, 0, 0},
		{"ds_dec_rtn_u32 v8, v0, v4", 0, 5, 0, 5},
		{"ds_wrap_rtn_b32 v8, v0, v4, v5", 3, 5, 10, 13},
		{"ds_mskor_rtn_b32 v8, v0, v4, v5", 0xff, 0x0f, 0x100, 0x1f0},
		{"ds_cmpst_rtn_b32 v8, v0, v4, v5", 3, 3, 9, 9},
		{"ds_cmpst_rtn_f32 v8, v0, v4, v5", 0, negativeZero, one, one},
		{"ds_max_rtn_f32 v8, v0, v4", nan, one, 0, one},
		{"ds_min_rtn_f32 v8, v0, v4", 0, negativeZero, 0, negativeZero},
		{"ds_add_rtn_f32 v8, v0, v4", 1, 2, 0, 3},
		{"global_atomic_add_f32 v8, v0, v4, s[0:1] sc0", 1, 2, 0, 0},
		{"global_atomic_cmpswap v8, v0, v[4:5], s[0:1] sc0", 3, 9, 3, 9},
		{"global_atomic_pk_add_bf16 v8, v0, v4, s[0:1] sc0", 0x3f804000, 0x3f804000, 0, 0x40004080},
		{"ds_condxchg32_rtn_b64 v[8:9], v0, v[4:5]", 7<<32 | 7, 1, 1<<31 | 2, 2<<32 | 7},
		{"global_atomic_max_f64 v[8:9], v0, v[4:5], s[0:1] sc0", math.Float64bits(-2), 0, 0xbff00000, math.Float64bits(-1)},
	} {
		m := newMachine(t)
		m.SetPair(isa.EXEC, 1)
		m.VGPR[0][0], m.VGPR[4][0], m.VGPR[5][0] = 0, uint32(c.a), uint32(c.b)
		memory := m.device
		if c.text[0] == 'd' {
			memory = m.LDS
		}
		le.PutUint64(memory, c.old)
		m.run(c.text)
		require.Equal(t, []uint64{c.want, c.old & minusOne}, []uint64{le.Uint64(memory), uint64(m.VGPR[8][0])}, c.text)
	}
}

// Every opcode compiles, and survives registers full of noise.
func TestEveryOpcodeRuns(t *testing.T) {
	var refused []string
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for i, opcode := range isa.Ops(arch) {
			if opcode.Encoding != isa.SMEM && opcode.Encoding < isa.DS {
				continue
			}
			op, err := Compile(anyOperands(opcode), testLayout)
			if err != nil {
				require.ErrorContains(t, err, opcode.Name+" cannot be executed: global wave sync")
				refused = append(refused, opcode.Name)
				continue
			}
			m := newMachine(t)
			_ = m.step(op)
			m.set(0, func(lane int) int { return 8 * lane })
			m.SGPR[3], m.SGPR[isa.M0] = m.VGPR[9][i%wave.Lanes], m.VGPR[10][i%wave.Lanes]
			_ = m.step(op)
			m.LDS, m.Scratch = nil, nil
			_ = m.step(op)
		}
	}
	slices.Sort(refused)
	require.Len(t, slices.Compact(refused), 6)
}

func anyOperands(opcode *isa.Op) *isa.Inst {
	if opcode.Encoding == isa.SMEM {
		return &isa.Inst{Op: opcode, Dst: isa.S(16, 1), Data: isa.S(16, 1), Base: isa.S(0, 4), Flags: isa.GLC}
	}
	return &isa.Inst{
		Op: opcode, Dst: isa.A(0, 1), Addr: isa.V(0, 1), Data: isa.V(4, 1), Data1: isa.V(8, 1),
		Base: isa.S(0, 4), Flags: isa.OffEn, Format: 14,
	}
}

func TestOperandsOutsideTheKernelAreRefused(t *testing.T) {
	inst, err := isa.Parse(isa.GFX950, "ds_read_b128 a[14:17], v0")
	require.NoError(t, err)
	_, err = Compile(&inst, testLayout)
	require.ErrorContains(t, err, "ds_read_b128 cannot be executed: an operand lies outside the kernel's 32 vector registers")
}
