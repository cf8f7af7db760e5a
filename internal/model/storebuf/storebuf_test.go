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
					require.NoError(t, buffer.Write(base+uint64(at), data))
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
			_, err := buffer.Commit()
			require.NoError(t, err)
		}
		require.NoError(t, memory.Read(base, read))
		require.Equal(t, shared, read)
		require.Equal(t, wantOlds, olds)
	}
}

func TestAnAtomicThatChangesNothingIsNoProgress(t *testing.T) {
	memory, base := newMemory(t)
	buffer := storebuf.New(memory)
	for amount, want := range map[uint64]bool{0: false, 1: true, 1 << 32: false} {
		require.NoError(t, buffer.Update(memop.Update{Addr: base, Bytes: 4, Apply: add, A: amount}))
		changed, err := buffer.Commit()
		require.NoError(t, err)
		assert.Equal(t, want, changed, "adding %d", amount)
	}
	assert.ErrorContains(t, buffer.Write(base+size-2, make([]byte, 4)), "past the end")
}
