package hbm

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func patternFill(dst []byte, offset int64) {
	for i := range dst {
		dst[i] = byte((offset + int64(i)) % 251)
	}
}

func TestMemoryMatchesAByteSlice(t *testing.T) {
	const size = 3<<20 + 123
	random := rand.New(rand.NewPCG(1, 1))
	m := NewMemory(1 << 30)
	addr, err := m.Alloc(size, patternFill)
	require.NoError(t, err)
	assert.Zero(t, addr%(2<<20))
	want := make([]byte, size)
	patternFill(want, 0)
	for i := range 2000 {
		at := random.IntN(size)
		data := make([]byte, random.IntN(min(size-at, 9000)+1))
		if i%2 == 0 {
			patternFill(data, int64(i))
			copy(want[at:], data)
			require.NoError(t, m.Write(addr+uint64(at), data))
		} else {
			require.NoError(t, m.Read(addr+uint64(at), data))
			require.Equal(t, want[at:at+len(data)], data)
		}
	}
}

func TestMemoryIsSparse(t *testing.T) {
	m := NewMemory(192 << 30)
	filled := 0
	addr, err := m.Alloc(100<<30, func(dst []byte, _ int64) { filled += len(dst) })
	require.NoError(t, err)
	require.NoError(t, m.Read(addr+99<<30, make([]byte, 4)))
	assert.LessOrEqual(t, filled, pageBytes)
	_, err = m.Alloc(100<<30, nil)
	require.ErrorContains(t, err, "out of device memory")
	// Freed addresses come back once the rest are used up.
	for range 30 {
		require.NoError(t, m.Free(addr))
		addr, err = m.Alloc(100<<30, nil)
		require.NoError(t, err)
	}
}

func TestMemoryFaults(t *testing.T) {
	m := NewMemory(1 << 20)
	a, err := m.Alloc(400, nil)
	require.NoError(t, err)
	b, err := m.Alloc(400, nil)
	require.NoError(t, err)
	word := make([]byte, 4)
	region, _ := m.Find(a + 4000)
	assert.Equal(t, Region{a, a + 400, a + 4096}, region)
	require.NoError(t, m.Write(a+4092, word))
	require.ErrorContains(t, m.Write(a+4094, word), "3696 bytes past the end of the 400-byte buffer")
	require.ErrorContains(t, m.Read(b-4, word), "4 bytes before")
	for _, far := range []uint64{b + 1<<33, a - 1<<33, a + addressSpan + 1<<36, 1<<64 - 4} {
		require.ErrorContains(t, m.Read(far, word), "far outside every buffer")
	}
	require.ErrorContains(t, m.Read(16, word), "null pointer")
	require.NoError(t, m.Free(a))
	require.Error(t, m.Read(a, word))
	require.Error(t, m.Free(a))
	require.Error(t, m.Free(b+4))
}

func TestBuffersLieFarApartButSideBySideInTheCaches(t *testing.T) {
	m, word := NewMemory(1<<30), make([]byte, 4)
	var buffers []uint64
	for i := range uint64(3 * windows) {
		addr, err := m.Alloc(pageBytes, nil)
		require.NoError(t, err)
		require.NoError(t, m.Write(addr, word))
		assert.Equal(t, blockBytes+i*(pageBytes+guardBytes), Offset(addr))
		for _, earlier := range buffers[max(len(buffers)-windows+1, 0):] {
			require.Error(t, m.Read(earlier+Offset(addr)-Offset(earlier), word))
			require.Error(t, m.Write(addr-Offset(addr)+Offset(earlier), word))
		}
		buffers = append(buffers, addr)
	}
}

func TestReadingAFillKeepsLittle(t *testing.T) {
	m := NewMemory(1 << 30)
	addr, err := m.Alloc(256<<20, func(dst []byte, _ int64) { dst[0] = 1 })
	require.NoError(t, err)
	word := make([]byte, 4)
	for offset := uint64(0); offset < 256<<20; offset += pageBytes {
		require.NoError(t, m.Read(addr+offset, word))
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	assert.Less(t, stats.HeapAlloc, uint64(32<<20))
	runtime.KeepAlive(m)
}

func TestBuffersAtOneAddressKeepTheirOwnFills(t *testing.T) {
	for value := range byte(3) {
		m, got := NewMemory(1<<20), make([]byte, 1)
		addr, err := m.Alloc(1, func(dst []byte, _ int64) { dst[0] = value })
		require.NoError(t, err)
		require.NoError(t, m.Read(addr, got))
		assert.Equal(t, value, got[0])
	}
}

func BenchmarkMemoryRead(b *testing.B) {
	m := NewMemory(1 << 30)
	addr, err := m.Alloc(1<<20, patternFill)
	require.NoError(b, err)
	line := make([]byte, 128)
	for i := uint64(0); b.Loop(); i += 128 {
		_ = m.Read(addr+i%(1<<20), line)
	}
}
