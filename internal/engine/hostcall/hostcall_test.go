package hostcall

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/hbm"
)

func message(text string, words ...uint64) arguments {
	data := append([]byte(text), make([]byte, 8-len(text)%8)...)
	for _, word := range words {
		data = le.AppendUint64(data, word)
	}
	return data
}

// The conversions are compared with the C library's in internal/exec/hipsim. These are the calls that C leaves undefined.
func TestFormatSurvivesMistakes(t *testing.T) {
	assert.Equal(t, "7 %d %s", format(message("%d %d %s", 7)))
	assert.Equal(t, "%y 1.5 %", format(message("%y %g %", math.Float64bits(1.5))))
	assert.Equal(t, "abcdefgh", format(append(message("%s"), "abcdefgh"...)))
	assert.Len(t, format(message("%*d", math.MaxInt32, 1)), maxWidth)
	assert.Len(t, format(message("%99999999999999999999d", 1)), maxWidth)
}

func TestAScribbledBufferIsAnErrorAndNoHang(t *testing.T) {
	mem := hbm.NewMemory(1 << 30)
	h, err := New(mem, nil, 3)
	require.NoError(t, err)
	put := func(offset, value uint64) {
		require.NoError(t, mem.Write(h.Buffer+offset, le.AppendUint64(nil, value)))
	}
	noise := make([]byte, payloadBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, mem.Write(h.Buffer+h.payloadOffset(0), noise))
	// Packet 0 is its own successor.
	put(headersOffset+nextField, h.packets)
	put(headersOffset+lanesField, math.MaxUint64)
	put(headersOffset+serviceField, printService)
	put(readyField, h.packets)
	require.NoError(t, h.Serve(mem))

	put(headersOffset+serviceField, memoryService)
	put(readyField, h.packets)
	assert.ErrorContains(t, h.Serve(mem), "service 3")
}

func TestABorrowedHeapLeavesMemoryAsItWas(t *testing.T) {
	mem := hbm.NewMemory(1 << 30)
	heap, err := NewHeap(mem)
	require.NoError(t, err)
	kept := heap.request(0, 4096)
	used, trial := mem.Used(), heap.Borrow()
	assert.NotZero(t, trial.request(0, 1<<20))
	assert.Zero(t, trial.request(0, math.MaxUint64))
	trial.request(kept, 0)
	trial.Return()
	assert.Equal(t, used, mem.Used())
}
