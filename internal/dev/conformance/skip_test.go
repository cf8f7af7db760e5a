package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Hand-written kernels switch off stores with s_setvskip, which no compiler emits.
func TestVSKIPPassesOverVectorInstructions(t *testing.T) {
	const source = `extern "C" __attribute__((global)) void skipping(unsigned* out) {
		unsigned index = 1;
		asm volatile("s_setvskip 1, 0\n v_mov_b32 %0, 0x7fffff\n global_store_dword %1, %0, off\n s_setvskip 0, 0"
			: "+v"(index) : "v"(out) : "memory");
		out[index] = 5;
	}`
	forEachTarget(t, source, nil, func(t *testing.T, m module) {
		got := m.run(t, "skipping", along(1), along(64), 0, zeros[uint32](2))
		require.Equal(t, []uint32{0, 5}, decode[uint32](t, got))
	})
}
