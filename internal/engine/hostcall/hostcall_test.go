package hostcall

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/hbm"
)

func message(text string, words ...uint64) arguments {
	data := arguments{}.appendText(text)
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

func printed(t *testing.T, formats []string, records []byte) (text string) {
	mem := hbm.NewMemory(1 << 30)
	b, err := NewPrintBuffer(mem, formats)
	require.NoError(t, err)
	require.NoError(t, mem.Write(b.Address, le.AppendUint32(nil, uint32(len(records)))))
	require.NoError(t, mem.Write(b.Address+printHeaderBytes, records))
	for _, m := range b.Output(mem) {
		text += m.Text
	}
	return text
}

func TestAPrintBufferSaysWhatItHasLost(t *testing.T) {
	formats, record := []string{"1:1:4:%d;"}, []byte{1, 0, 0, 0, 7, 0, 0, 0}
	assert.Equal(t, "7;", printed(t, formats, record))
	assert.Regexp(t, "^7;cdnasim: the rest .* cannot be read", printed(t, formats, append(record, 2, 0, 0, 0)))

	half := make([]byte, printRoom/2-4)
	half[0] = 1
	assert.Regexp(t, "^xxcdnasim: .* is full", printed(t, []string{fmt.Sprintf("1:1:%d:x", len(half)-4)}, append(half, half...)))
}

func FuzzPrintBuffer(f *testing.F) {
	f.Add("1:2:4:8:%v3hhd %s", []byte("\x01\x00\x00\x00abcdefghijk\x00"))
	f.Add("1:2:0:3:%v16hlf %v2hf %d", []byte("\x01\x00\x00\x00abc"))
	f.Add("0:0:7,%d %s", []byte("\x52\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00abcdefgh"))
	f.Fuzz(func(t *testing.T, entry string, records []byte) {
		assert.Equal(t, printed(t, []string{entry}, records), printed(t, []string{entry, entry}, records))
	})
}
