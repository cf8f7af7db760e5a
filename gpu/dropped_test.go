package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
)

func TestMostlyDroppedLanesAreReportedWithTheArgumentToChange(t *testing.T) {
	// The table in s[6:7] is read through a descriptor of s10 bytes.
	const (
		gather = "s_mov_b64 s[8:9], s[6:7]; s_mov_b32 s11, 0x20000; buffer_load_dword v4, v3, s[8:11], 0 offen"
		loaded = "global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(0); v_lshlrev_b32 v3, 2, v3; s_mov_b32 s10, 4000; "
	)
	for _, c := range []struct{ body, indices, want string }{
		{loaded + gather, "buf:i32:64:random", "values of argument 0: keep those in range, as with buf:i32:64:below:1000"},
		{loaded + gather, "buf:i32:64:below:100000", "address the buffer of argument 1"},
		{loaded + gather, "buf:i32:64:below:1000", ""},
		{"v_mov_b32 v3, v1; s_mov_b32 s10, 0; " + gather, "buf:i32:64", "check the scalar arguments"},
		{"v_mov_b32 v3, v1; s_mov_b32 s10, 200; " + gather, "buf:i32:64", ""},
	} {
		l := longLaunch(t, 4, c.body)
		var err error
		l.Args, err = launch.ParseArgs([]string{c.indices, "buf:f32:1000"}, "", isa.GFX950)
		require.NoError(t, err)
		warnings := runMiniature(t, l, gpu.Options{}).Warnings
		if c.want == "" {
			assert.Empty(t, warnings, c.indices)
		} else if assert.Len(t, warnings, 1, c.indices) {
			assert.Contains(t, warnings[0], c.want)
		}
	}
}

func TestALibrarySequenceMayMaskMostOfItsLanes(t *testing.T) {
	l := libraryLaunch(t, "moe", map[string]string{"tokens": "19", "experts": "5", "top-k": "3", "hidden": "264", "intermediate": "136"})
	assert.Empty(t, runMiniature(t, l, gpu.Options{}).Warnings)
}
