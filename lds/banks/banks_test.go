package banks_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds/banks"
)

func pattern(t testing.TB, arch isa.Arch, name string, offset func(lane int) int) banks.Access {
	t.Helper()
	in, err := banks.For(arch, name)
	require.NoError(t, err)
	a := banks.Access{Instruction: in}
	for lane := range a.Offsets {
		a.Offsets[lane] = uint32(offset(lane))
	}
	return a
}

func TestPublishedCosts(t *testing.T) {
	for _, c := range []struct {
		arch           isa.Arch
		name           string
		stride, cycles int
	}{
		{isa.GFX942, "ds_read_b32", 4, 2}, {isa.GFX942, "ds_read_b64", 8, 4}, {isa.GFX942, "ds_read_b128", 16, 8},
		{isa.GFX942, "ds_read_b32", 128, 64}, {isa.GFX942, "ds_read_b32", 0, 2}, {isa.GFX942, "ds_read_u8", 1, 2},
		{isa.GFX942, "ds_add_u32", 0, 64}, {isa.GFX942, "ds_write_b128", 16, 8},
		{isa.GFX950, "ds_read_b32", 4, 2}, {isa.GFX950, "ds_read_b32", 8, 4}, {isa.GFX950, "ds_read_b64_tr_b16", 8, 2},
		{isa.GFX950, "ds_read_b128", 16, 4}, {isa.GFX950, "ds_read_b128", 32, 8}, {isa.GFX950, "ds_read_b128", 64, 16},
		{isa.GFX950, "ds_read_b128", 128, 32}, {isa.GFX950, "ds_read_b128", 24, 64},
		{isa.GFX950, "ds_write_b32", 4, 4}, {isa.GFX950, "ds_write_b64", 8, 6}, {isa.GFX950, "ds_write_b128", 16, 13},
		{isa.GFX950, "ds_bpermute_b32", 256, 6},
	} {
		a := pattern(t, c.arch, c.name, func(lane int) int { return lane * c.stride })
		assert.Equal(t, c.cycles, a.Instruction.Cost(&a.Offsets, banks.AllLanes).Cycles, "%+v", c)
	}
}

func TestPublishedPhases(t *testing.T) {
	for arch, want := range map[isa.Arch][]string{
		isa.GFX942: {"0-3,20-23", "4-7,16-19", "8-11,28-31", "12-15,24-27", "32-35,52-55", "36-39,48-51", "40-43,60-63", "44-47,56-59"},
		isa.GFX950: {"0-3,12-15,20-27", "4-11,16-19,28-31", "32-35,44-47,52-59", "36-43,48-51,60-63"},
	} {
		in, err := banks.For(arch, "ds_read_b128")
		require.NoError(t, err)
		var got []string
		for _, phase := range in.Phases {
			got = append(got, banks.FormatLanes(phase))
		}
		assert.Equal(t, want, got)
	}
}

// Cost counts slots, so this counts words in banks instead.
func TestCostAndExplainAgreeWithCountingWords(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		width := random.IntN(3)
		name := []string{"ds_read_b32", "ds_read_b64", "ds_read_b128"}[width]
		a := pattern(t, isa.GFX942, name, func(int) int { return random.IntN(40) * 4 << width })
		lanes, total := random.Uint64(), 0
		explained := a.Instruction.Explain(&a.Offsets, lanes)
		for i, phase := range a.Instruction.Phases {
			seen, words, busiest := map[uint32]bool{}, [32]int{}, 0
			for _, lane := range banks.Lanes(phase & lanes) {
				for word := a.Offsets[lane] / 4; word < a.Offsets[lane]/4+1<<width; word++ {
					if !seen[word] {
						seen[word] = true
						words[word%32]++
						busiest = max(busiest, words[word%32])
					}
				}
			}
			require.Equal(t, busiest, explained.Phases[i].Turns)
			total += max(busiest, 1)
		}
		require.Equal(t, total, explained.Cycles)
	}
}

func TestSolverServesSeveralPatterns(t *testing.T) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for _, rowBytes := range []int{64, 128, 256} {
			p := banks.Problem{Bytes: 32 * rowBytes, RowBytes: rowBytes, Accesses: []banks.Access{
				pattern(t, arch, "ds_read_b128", func(l int) int { return l%16*rowBytes + l/16*16 }),
				pattern(t, arch, "ds_read_b128", func(l int) int { return l%32*rowBytes + l/32*16 }),
				pattern(t, arch, "ds_write_b128", func(l int) int { return l * 16 }),
			}}
			require.Positive(t, p.Conflicts(banks.Layout{}))
			s := p.Solve()
			assert.Zero(t, p.Conflicts(s.Layout), "%s %d: %s", arch, rowBytes, s.Layout)
			for offset := range uint32(p.Bytes) {
				stored := s.Layout.Apply(offset)
				require.Less(t, stored, uint32(p.Bytes))
				require.Equal(t, offset, s.Layout.Invert(stored))
			}
		}
	}
}

func TestPaddingOfAColumnRead(t *testing.T) {
	p := banks.Problem{Bytes: 64 * 128, RowBytes: 128, Accesses: []banks.Access{
		pattern(t, isa.GFX942, "ds_read_b32", func(l int) int { return l * 128 }),
	}}
	s := p.Padding()
	assert.Equal(t, banks.Solution{Layout: banks.Layout{Pad: 4, PadEvery: 128}}, s)
	assert.Equal(t, uint32(1000), s.Layout.Invert(s.Layout.Apply(1000)))
}

func TestLayoutText(t *testing.T) {
	l, err := banks.ParseLayout(" XOR:7:4:3 + pad:16", 128)
	require.NoError(t, err)
	assert.Equal(t, "xor:7:4:3+pad:16:128", l.String())
	assert.Equal(t, "o ^ ((o >> 3) & 0x70)", banks.Layout{XORs: l.XORs}.Expression("o"))
	for _, bad := range []string{"xor:4:7:3", "xor:7:4", "pad:4:0", "pad:-1", "twist"} {
		_, err := banks.ParseLayout(bad, 128)
		assert.ErrorContains(t, err, "xor:FROM:TO:BITS")
	}
}

func BenchmarkCost(b *testing.B) {
	a := pattern(b, isa.GFX950, "ds_read_b128", func(l int) int { return l * 16 })
	for b.Loop() {
		a.Instruction.Cost(&a.Offsets, banks.AllLanes)
	}
}

func TestEveryDSOpcodeIsModelled(t *testing.T) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for _, op := range isa.Ops(arch) {
			if op.Encoding == isa.DS {
				in, err := banks.For(arch, op.Name)
				require.NoError(t, err)
				assert.Positive(t, in.Cycles, op.Name)
			}
		}
	}
}
