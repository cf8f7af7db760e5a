package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

const disasmSource = `.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
.irp name, first, second
	.text
	.p2align 8
\name:
	v_mov_b32 v0, 1.5
	s_endpgm
	.size \name, . - \name
	.amdhsa_kernel \name
		.amdhsa_next_free_vgpr 4
		.amdhsa_next_free_sgpr 4
		.amdhsa_accum_offset 4
	.end_amdhsa_kernel
.endr
`

func TestDisasm(t *testing.T) {
	const second = "second:\n\tv_mov_b32_e32 v0, 0x3fc00000\n\ts_endpgm\n"
	path := testtool.File(t, "two.s", []byte(disasmSource))
	assert.Regexp(t, `(?s)^first:\n.*`+second+`$`, succeed(t, "disasm", path))
	assert.Equal(t, second, succeed(t, "disasm", path, "--kernel", "second"))
	assert.Regexp(t, `s_endpgm +// 0+[0-9A-F]+08: BF810000 .*two.s:7\n`, succeed(t, "disasm", path, "--kernel", "second", "--addresses"))

	dump := filepath.Join(t.TempDir(), "second.s")
	succeed(t, "disasm", path, "--kernel", "second", "--asm", "-o", dump)
	assert.Equal(t, second, succeed(t, "disasm", dump))
}

func TestDisasmRefuses(t *testing.T) {
	path := testtool.File(t, "two.s", []byte(disasmSource))
	for want, flags := range map[string][]string{
		"holds code for gfx950": {"--gpu", "mi300x"},
		"second":                {"--kernel", "secnod"},
		"would overwrite":       {"-o", path},
	} {
		got := invoke(t, append([]string{"disasm", path}, flags...)...)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, want)
	}
}
