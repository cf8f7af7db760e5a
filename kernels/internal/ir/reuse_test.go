package ir

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpareRegistersTakeThePlaceOfPadding(t *testing.T) {
	// Each program has so many values live at its peak, and would need no padding with one register more.
	for text, live := range map[string]int{
		"v_mov_b64 v[100:101], 0; v_mov_b64 v[102:103], 0; buffer_store_dwordx4 v[100:103], off, s[4:7], s8; v_mov_b32 v104, 0": 4,
		"v_mov_b32 v100, 0; v_mov_b32 v101, 4; global_load_dword v102, v100, s[4:5]; global_load_dword v103, v101, s[4:5]; " +
			"ds_write2_b32 v102, v102, v103": 3,
	} {
		// A SIMD holds eight waves of 64 registers, and only seven of more.
		for inUse, padded := range map[int]bool{63: false, 64: true} {
			code := text
			for r := live; r < inUse; r++ {
				code = fmt.Sprintf("v_mov_b32 v%d, 0; %s; ds_write_b32 v%[1]d, v%[1]d", r, code)
			}
			p := virtualProgram(t, code)
			_, _, err := Compile(p)
			require.NoError(t, err)
			assert.Equal(t, padded, slices.ContainsFunc(p.Code, func(in *Inst) bool { return in.is("s_nop") }), "%d in use: %s", inUse, text)
			assert.Equal(t, 64, p.vectorRegisters())
		}
	}
}
