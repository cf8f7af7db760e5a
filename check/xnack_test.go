package check

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func TestClausesAreCheckedInCodeBuiltForXNACK(t *testing.T) {
	for _, clause := range []string{
		"global_load_dword v2, v1, s[4:5]\n+s_nop 0\nglobal_load_dword v1, v1, s[6:7]",
		"v_mov_b32 v2, v1\nglobal_load_dword v2, v2, s[4:5]\n+s_nop 0\nglobal_load_dword v3, v1, s[6:7]\nglobal_load_dword v4, v1, s[6:7]",
		"s_load_dword s8, s[4:5], 0\n+s_nop 0\ns_load_dword s4, s[6:7], 0",
	} {
		findings := func(features, body string) []Finding {
			target := `.amdgcn_target "amdgcn-amd-amdhsa--gfx942` + features + "\"\n"
			return checked(t, framed(t, isa.GFX942, target+body, 1, 64), Options{}).Findings
		}
		split, joined := without(clause, "-"), without(clause, "+")
		assert.Empty(t, findings("", joined))
		assert.Empty(t, findings(":xnack-", joined))
		assert.Empty(t, findings(":xnack+", split))
		found := findings(":sramecc+:xnack+", joined)
		require.Len(t, found, 1, clause)
		assert.Equal(t, WaitStates, found[0].Kind)
		assert.Contains(t, found[0].Message, "XNACK")
	}
}

func TestCompiledCodeSaysWhetherItIsForXNACK(t *testing.T) {
	const source = `extern "C" __attribute__((global)) void k() {}`
	for features, want := range map[string]bool{"": false, ":xnack-": false, ":xnack+": true} {
		object, err := hsaco.Parse(testtool.CompileHIP(t, isa.GFX942, source, "--no-offload-arch=gfx942", "--offload-arch=gfx942"+features))
		require.NoError(t, err)
		assert.Equal(t, want, object.XNACK, features)

		var listing strings.Builder
		require.NoError(t, asm.Print(&listing, object))
		object, _, err = asm.Assemble("k.s", []byte(listing.String()), 0)
		require.NoError(t, err)
		assert.Equal(t, want, object.XNACK, "the listing of gfx942%s", features)
	}
}
