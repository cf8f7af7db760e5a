package storebuf_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
)

const size = 4096

func add(old, a, _ uint64) uint64 { return old + a }

func newMemory(t *testing.T) (*hbm.Memory, uint64) {
	t.Helper()
	memory := hbm.NewMemory(size)
	base, err := memory.Alloc(size, nil)
	require.NoError(t, err)
	return memory, base
}

func TestDiesSeeTheirOwnWritesAndCommitInTurn(t *testing.T) {
	memory, base := newMemory(t)
	r, le := rand.New(rand.NewPCG(1, 0)), binary.LittleEndian
	dies, shared, read := []*storebuf.Buffer{storebuf.New(memory), storebuf.New(memory)}, make([]byte, size), make([]byte, size)
	for range 100 {
		before := bytes.Clone(shared)
		var olds, wantOlds [2][10]uint32
		for die, buffer := range dies {
			own := bytes.Clone(before)
			for i := range r.IntN(10) {
				at := r.IntN(600)
				if r.IntN(2) == 0 {
					data := bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(300))
					require.NoError(t, buffer.WriteThrough(base+uint64(at), data))
					copy(own[at:], data)
					copy(shared[at:], data)
					continue
				}
				require.NoError(t, buffer.Update(memop.Update{Addr: base + uint64(at), Bytes: 4, Apply: add, A: 999, Low: &olds[die][i]}))
				wantOlds[die][i] = le.Uint32(shared[at:])
				le.PutUint32(own[at:], le.Uint32(own[at:])+999)
				le.PutUint32(shared[at:], wantOlds[die][i]+999)
			}
			require.NoError(t, buffer.Read(base+3, read[3:]))
			require.Equal(t, own[3:], read[3:])
		}
		for _, buffer := range dies {
			_, err := buffer.Commit(nil)
			require.NoError(t, err)
		}
		require.NoError(t, memory.Read(base, read))
		require.Equal(t, shared, read)
		require.Equal(t, wantOlds, olds)
	}
}

// Each byte of the model is either dirty in a die or comes from memory.
func TestDirtyBytesStayPrivateUntilTheirLineLeaves(t *testing.T) {
	const span = 640
	memory, base := newMemory(t)
	r := rand.New(rand.NewPCG(2, 0))
	dies, dirty := []*storebuf.Buffer{storebuf.New(memory), storebuf.New(memory)}, []map[int]byte{{}, {}}
	shared, read := make([]byte, span), make([]byte, span)
	leave := func(die, line int) {
		for at, value := range dirty[die] {
			if at/128 == line {
				shared[at] = value
				delete(dirty[die], at)
			}
		}
	}
	for range 1000 {
		die, at := r.IntN(2), r.IntN(span-200)
		data := bytes.Repeat([]byte{byte(r.Uint32())}, 1+r.IntN(1+r.IntN(200)))
		for i, value := range data {
			dirty[die][at+i] = value
		}
		if r.IntN(4) > 0 {
			require.NoError(t, dies[die].Write(base+uint64(at), data))
		} else {
			require.NoError(t, dies[die].WriteThrough(base+uint64(at), data))
			for line := at / 128; line <= (at+len(data)-1)/128; line++ {
				leave(die, line)
			}
		}
		line := r.IntN(2 * span / 128)
		leave(die, line)
		_, err := dies[die].Commit([]uint64{hbm.Line(base) + uint64(line)})
		require.NoError(t, err)
		for i, buffer := range dies {
			want := bytes.Clone(shared)
			for at, value := range dirty[i] {
				want[at] = value
			}
			require.NoError(t, buffer.Read(base+uint64(at), read[at:]))
			require.Equal(t, want[at:], read[at:])
			_, hidden := dirty[i][at]
			require.Equal(t, hidden, buffer.Hides(base+uint64(at), 1))
		}
	}
}

func TestAnAtomicThatChangesNothingIsNoProgress(t *testing.T) {
	memory, base := newMemory(t)
	buffer := storebuf.New(memory)
	for amount, want := range map[uint64]bool{0: false, 1: true, 1 << 32: false} {
		require.NoError(t, buffer.Update(memop.Update{Addr: base, Bytes: 4, Apply: add, A: amount}))
		changed, err := buffer.Commit(nil)
		require.NoError(t, err)
		assert.Equal(t, want, changed, "adding %d", amount)
	}
	assert.ErrorContains(t, buffer.Write(base+size-2, make([]byte, 4)), "past the end")
}
