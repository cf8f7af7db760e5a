package memop

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// randomLanes returns offsets below about a limit, in one of the patterns that vector code tells apart, and a mask.
func randomLanes(random *rand.Rand, bytes, limit int) (at wave.Vec, lanes uint64) {
	start, pattern, alignment := random.IntN(limit), random.IntN(7), []int{1, bytes, 4, 16}[random.IntN(4)]
	for lane := range at {
		at[lane] = uint32([]int{
			start + bytes*lane, start + 2*bytes*lane, start, start + lane%16*bytes + lane/16*limit/5,
			start - bytes*lane, start + random.IntN(120), random.IntN(limit),
		}[pattern] - start%alignment)
	}
	return at, []uint64{allLanes, allLanes, allLanes << random.IntN(64), random.Uint64(), random.Uint64() & random.Uint64() >> 20}[random.IntN(5)]
}

func TestRowsMoveWhatLanesDo(t *testing.T) {
	random, m := rand.New(rand.NewPCG(2, 2)), newMachine(t)
	for _, name := range []string{"u8", "i8", "u8_d16", "i8_d16_hi", "u16", "i16", "u16_d16_hi", "b32", "b64", "b96", "b128"} {
		e := (&compiler{}).element(name)
		for range 500 {
			size := []int{4096, 256, 64, 1022}[random.IntN(4)]
			at, lanes := randomLanes(random, e.bytes, size)
			var wide [wave.Lanes]uint64
			spreadGo(&wide, &at, 0, 0)
			want, got, gotWide := slices.Clone(m.VGPR[:4]), slices.Clone(m.VGPR[:4]), slices.Clone(m.VGPR[:4])
			gatherLanes(e, want, m.LDS[:size], &at, lanes)
			gather(e, got, m.LDS[:size], &at, lanes)
			gather(e, gotWide, m.LDS[:size], &wide, lanes)
			require.True(t, slices.Equal(want, got) && slices.Equal(want, gotWide), "%s of lanes %x at %v", name, lanes, at)

			wantLDS, gotLDS := slices.Clone(m.LDS), slices.Clone(m.LDS)
			scatterLanes(e, m.VGPR, wantLDS[:size], &at, lanes)
			scatter(e, m.VGPR, gotLDS[:size], &wide, lanes)
			require.True(t, slices.Equal(wantLDS, gotLDS), "%s of lanes %x at %v", name, lanes, at)
		}
	}
}

func TestVectorCodeAgreesWithGo(t *testing.T) {
	random, m, hasAVX512 := rand.New(rand.NewPCG(3, 3)), newMachine(t), hostcpu.AVX512
	defer func() { hostcpu.AVX512 = hasAVX512 }()
	for trial := range 1000 {
		hostcpu.AVX512 = hasAVX512 && trial%2 == 0
		at, lanes := randomLanes(random, 4, 1<<32-1)
		var want, got Access
		base, offset := random.Uint64(), random.Uint32()
		require.Equal(t, spreadGo(&want.Addr, &at, offset, base), spread(&got.Addr, &at, offset, base))
		require.True(t, want == got)
		require.Equal(t, breaksGo(&want.Addr, 4), got.Breaks(4))
		joinGo(&want.Addr, &at, &m.VGPR[1], base)
		join(&got.Addr, &at, &m.VGPR[1], base)
		require.True(t, want == got)
		wantLowest, wantHighest := spanGo(&want.Addr, lanes)
		lowest, highest := got.Span(lanes)
		require.True(t, wantLowest == lowest && wantHighest == highest)

		wantRegs, gotRegs := [2]wave.Vec(m.VGPR), [2]wave.Vec(m.VGPR)
		pullLanesGo(&wantRegs[0], &wantRegs[0], &want.Addr, lanes)
		pullLanes(&gotRegs[0], &gotRegs[0], &want.Addr, lanes)
		require.True(t, wantRegs == gotRegs)
		transposeShortsGo(&wantRegs, (*[2]wave.Vec)(m.VGPR[2:]))
		transposeShorts(&gotRegs, (*[2]wave.Vec)(m.VGPR[2:]))
		require.True(t, wantRegs == gotRegs)
	}
}

// paged is one buffer of device memory.
type paged struct {
	*hbm.Memory
	start uint64
}

const pagedBytes = 5 * hbm.PageBytes

// newPaged writes all pages but one.
func newPaged(t *testing.T) paged {
	memory := hbm.NewMemory(1 << 20)
	start, err := memory.Alloc(pagedBytes, func(dst []byte, offset int64) {
		for i := range dst {
			dst[i] = byte(uint32(offset+int64(i)) * 0x9e3779b9 >> 24)
		}
	})
	require.NoError(t, err)
	for _, page := range []uint64{0, 1, 2, 4} {
		memory.Page(start + page*hbm.PageBytes)
	}
	return paged{memory, start}
}

func (p paged) Update(Update) error             { return nil }
func (p paged) Backing(_, _ uint64) *hbm.Memory { return p.Memory }

func (p paged) contents(t *testing.T) []byte {
	data := make([]byte, pagedBytes)
	require.NoError(t, p.Read(p.start, data))
	return data
}

func TestSecondFormsDoWhatOpsDo(t *testing.T) {
	if !hostcpu.AVX512 {
		t.Skip("only hosts with AVX-512 have them")
	}
	random, want, got := rand.New(rand.NewPCG(4, 4)), newMachine(t), newMachine(t)
	for _, text := range []string{
		"global_load_dword v0, v[0:1], off offset:-8", "global_load_sbyte_d16_hi v4, v0, s[0:1] offset:3", "global_load_dwordx2 v[0:1], v0, s[0:1]",
		"flat_load_dwordx3 v[0:2], v[0:1] offset:4", "buffer_load_dwordx4 v[0:3], v0, s[0:3], 16 offen offset:32", "buffer_load_ushort v4, off, s[0:3], 6",
		"global_store_dword v[0:1], v4, off offset:8", "global_store_byte_d16_hi v0, v4, s[0:1]", "flat_store_dwordx2 v[0:1], v[4:5]",
		"buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen", "s_load_dwordx4 s[0:3], s[0:1], s5 offset:8",
		"ds_read_b32 v0, v0 offset:12", "ds_read_i16 v4, v0 offset:2", "ds_read_b96 v[0:2], v0", "ds_read2_b32 v[0:1], v0 offset0:1 offset1:9",
		"ds_read2st64_b64 v[0:3], v0 offset1:1", "ds_write_b8 v0, v4 offset:1", "ds_write_b128 v0, v[4:7] offset:16",
		"ds_write2_b32 v0, v4, v5 offset0:1 offset1:2", "ds_write2_b64 v0, v[4:5], v[6:7] offset0:3 offset1:3",
	} {
		inst, err := isa.Parse(testLayout.Arch, text)
		require.NoError(t, err)
		op, taken := want.compile(text), 0
		local, direct := CompileLocal(&inst, op, testLayout), CompileDirect(&inst, op, testLayout)
		for range 200 {
			wantMemory, gotMemory := newPaged(t), newPaged(t)
			at, lanes := randomLanes(random, op.Bytes, map[bool]int{true: len(want.LDS), false: pagedBytes}[local != nil])
			for _, m := range []*machine{want, got} {
				m.VGPR[0], m.SGPR[2], m.SGPR[3], m.SGPR[5] = at, pagedBytes-1000, rawFormat, at[0]
				m.SetPair(0, wantMemory.start)
				if m.SetPair(isa.EXEC, lanes); inst.Addr.Count == 2 {
					m.set(0, func(lane int) int { return int(wantMemory.start) + int(at[lane]) })
					m.set(1, func(int) int { return int(wantMemory.start >> 32) })
				}
			}
			var x Extent
			op.Locate(&want.State, &want.access)
			if local != nil {
				local(&got.State)
			} else if !direct.Locate(&got.State, &x) || x.Start < gotMemory.start || x.End > gotMemory.start+pagedBytes {
				continue
			} else if done, err := direct.Execute(&got.State, &x, gotMemory); !done {
				continue
			} else if require.NoError(t, err); op.Space != Scalar {
				require.Equal(t, bits.OnesCount64(want.access.RunStarts(lanes, op.Bytes)&lanes), bits.OnesCount64(x.RunStarts))
			}
			require.NoError(t, op.Execute(&want.State, &want.access, wantMemory))
			require.True(t, slices.Equal(want.VGPR, got.VGPR) && want.SGPR == got.SGPR && slices.Equal(want.LDS, got.LDS), "%s of lanes %x at %v", text, lanes, at)
			require.True(t, slices.Equal(wantMemory.contents(t), gotMemory.contents(t)), "%s of lanes %x at %v", text, lanes, at)
			taken++
		}
		require.Greater(t, taken, 50, text)
	}
}

func BenchmarkRows(b *testing.B) {
	for _, stride := range []int{0, 4, 68} {
		m := newMachine(b)
		m.set(0, func(lane int) int { return lane * stride % 4096 })
		b.Run(fmt.Sprint("dwords ", stride, " bytes apart"), func(b *testing.B) {
			for b.Loop() {
				gather(element{bytes: 4}, m.VGPR[4:], m.LDS, &m.VGPR[0], allLanes)
			}
		})
	}
}
