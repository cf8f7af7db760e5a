package launch

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func scaleLaunch(t *testing.T, args string) *Launch {
	t.Helper()
	kernel := &hsaco.Kernel{Name: "scale", KernargBytes: 40, MaxThreads: 256, Args: []hsaco.Arg{
		{Name: "x", TypeName: "const double*", Kind: "global_buffer", Size: 8},
		{Name: "n", Kind: "by_value", Offset: 8, Size: 4},
		{Name: "view", Kind: "by_value", Offset: 16, Size: 16},
		{Kind: "hidden_block_count_x", Offset: 32, Size: 4},
	}}
	parsed, err := ParseArgs(strings.Fields(args), "", isa.GFX942)
	require.NoError(t, err)
	return &Launch{Code: &hsaco.Object{}, Kernel: kernel, Grid: [3]int{2, 1, 1}, Block: [3]int{64, 1, 1}, Args: parsed}
}

func TestKernarg(t *testing.T) {
	const want = "1100000000000000" + "0500000000000000" + "0700000000000000" + "4400000000000000"
	for _, args := range []string{
		"buf:f32:1 i32:5 16=u8:7 24=buf:u8:1",
		"0=buf:f32:1 i32:5 bytes:07000000000000000000000000000000 24=buf:u8:1",
	} {
		packed, err := scaleLaunch(t, args).Kernarg([]uint64{0x11, 0, 0, 0x44})
		require.NoError(t, err)
		assert.Equal(t, want, hex.EncodeToString(packed))
	}
}

func TestUnlistedArgumentsArePackedAsInC(t *testing.T) {
	l := scaleLaunch(t, "u8:1 i32:2 u16:3 buf:u8:1")
	l.Kernel.Args = nil
	packed, err := l.Kernarg([]uint64{0, 0, 0, 4})
	require.NoError(t, err)
	assert.Equal(t, "010000000200000003000000000000000400000000000000", hex.EncodeToString(packed))
}

func TestWrongArgumentsShowTheSignature(t *testing.T) {
	for args, want := range map[string]string{
		"null":                 "scale takes 3 arguments, but got 1",
		"i32:1 i32:5 16=u8:0":  "must be a pointer",
		"null i64:5 16=u8:0":   "takes a value of 4",
		"null i32:5 buf:u8:1":  "as in 16=buf:u8:1",
		"32=i32:1":             "overlaps hidden_block_count_x",
		"40=i32:1":             "past the kernel's 40 bytes",
		"0=buf:u8:1 4=i32:1":   "overlaps argument 0",
		"16=buf:u8:1 buf:u8:1": "after the kernel's last argument",
	} {
		err := scaleLaunch(t, args).Validate()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "const double* x")
		require.ErrorContains(t, err, "cdnasim run FILE --grid 2 --block 64 --arg buf:f64:128 --arg i32:128 --arg 16=bytes:00")
	}
	require.NoError(t, scaleLaunch(t, "buf:f64:128 i32:128 16=bytes:00").Validate())
}

func TestValidateShape(t *testing.T) {
	for want, change := range map[string]func(*Launch){
		"at least 1":       func(l *Launch) { l.Grid[2] = 0 },
		"the 1024 threads": func(l *Launch) { l.Block = [3]int{1 << 32, 1 << 32, 1} },
		"at most 256":      func(l *Launch) { l.Block[1] = 8 },
		"2^32-1":           func(l *Launch) { l.Grid[0] = 1 << 26 },
		"--block 32,2":     func(l *Launch) { l.Kernel.RequiredBlock = [3]int{32, 2, 1} },
	} {
		l := scaleLaunch(t, "0=null")
		change(l)
		require.ErrorContains(t, l.Validate(), want)
	}
}
