package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

const earlyUse = `	.text
k:	s_load_dwordx2 s[4:5], s[0:1], 0
	v_mov_b32 v1, s4
	s_endpgm
	.rodata
	.amdhsa_kernel k
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 8
	.amdhsa_next_free_vgpr 4
	.amdhsa_next_free_sgpr 6
	.amdhsa_accum_offset 4
	.end_amdhsa_kernel
`

func TestCheckReportsAndAccepts(t *testing.T) {
	command := []string{"check", testtool.File(t, "k.s", []byte(earlyUse)), "--grid", "2", "--block", "64", "--arg", "0=null"}
	with := func(more ...string) []string { return append(command[:len(command):len(command)], more...) }

	got := invoke(t, with("--json")...)
	require.Equal(t, 1, got.status, got.stderr)
	var result checkResult
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &result))
	require.Len(t, result.Findings, 1)
	assert.Equal(t, check.MissingWait, result.Findings[0].Kind)
	assert.Equal(t, "k.s:3", filepath.Base(result.Findings[0].Source))
	assert.Equal(t, [][2]int64{{0, 1}}, result.Launches[0].Ranges)

	assert.Contains(t, succeed(t, with("--ignore", "lds-race,Missing-Wait", "--json")...), `"findings": []`)
	assert.Equal(t, 1, invoke(t, with("--ignore", "lds-race")...).status)

	baseline := filepath.Join(t.TempDir(), "accepted.json")
	succeed(t, with("--write-baseline", baseline)...)
	assert.Contains(t, succeed(t, with("--baseline", baseline)...), "--baseline: 1 finding")
	require.NoError(t, os.WriteFile(baseline, []byte("\ufeff"+got.stdout), 0o600))
	succeed(t, with("--baseline", baseline)...)

	for message, flags := range map[string][]string{
		"missing-wait": {"--ignore", "missing-waits"}, "from 1, or all": {"--cover", "0"}, "not a usable baseline": {"--baseline", command[1]},
	} {
		got = invoke(t, with(flags...)...)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, message)
	}
}
