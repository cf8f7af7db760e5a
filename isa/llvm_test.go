package isa_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/internal/llvm"
)

func forEachArch(t *testing.T, test func(t *testing.T, arch isa.Arch, mc llvm.MC)) {
	t.Helper()
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		t.Run(arch.String(), func(t *testing.T) {
			test(t, arch, llvm.MC{Path: testtool.Need(t, "llvm-mc-22"), CPU: arch.String()})
		})
	}
}

func assemble(arch isa.Arch, line string) ([]byte, error) {
	inst, err := isa.Parse(arch, line)
	if err != nil {
		return nil, err
	}
	return isa.Encode(nil, &inst)
}

// compare checks that lines assemble to LLVM's bytes, and that those decode to LLVM's text. It returns how many were valid.
func compare(t *testing.T, arch isa.Arch, mc llvm.MC, lines []string) int {
	t.Helper()
	assembled, err := mc.Assemble(lines)
	require.NoError(t, err)
	var codes [][]byte
	for i, want := range assembled {
		code, err := assemble(arch, lines[i])
		switch {
		case departures.MatchString(lines[i]) && (!bytes.Equal(code, want.Code) || strings.Contains(lines[i], "pk_fmac") && strings.ContainsAny(lines[i], "|(")):
		case want.Code == nil && err == nil:
			t.Errorf("accepted: %s: LLVM says: %s", lines[i], want.Error)
		case want.Code != nil && err != nil:
			t.Errorf("refused: %s: %v", lines[i], err)
		case want.Code == nil || err != nil:
		case !bytes.Equal(code, want.Code):
			t.Errorf("bytes: %s: got % x, want % x", lines[i], code, want.Code)
		default:
			codes = append(codes, code)
		}
	}
	printed, err := mc.Disassemble(codes)
	require.NoError(t, err)
	for i, want := range printed {
		inst, err := isa.Decode(arch, codes[i])
		if err != nil || inst.String() != want.Text || inst.Size != len(codes[i]) {
			t.Errorf("text: %s: got %v (%v)", want.Text, inst, err)
		} else if again, err := isa.Encode(nil, &inst); !bytes.Equal(again, codes[i]) {
			t.Errorf("again: %s: got % x (%v), want % x", want.Text, again, err, codes[i])
		}
	}
	return len(codes)
}

// departures are the lines on which this package differs from LLVM 22 on purpose.
var departures = regexp.MustCompile(strings.Join([]string{
	// LLVM refuses these although the encoding has room for them. Its earlier versions wrote the first.
	`^v_mfma_scale.*, (s\S+|[^va ]\S*|vcc_..)(, \S+)?( [a-z_]+:\S+)*$`,
	`^v_cvt_(pk_)?f32_[fb][p8f]8?_sdwa.*sext`,
	`^global_atomic_(add_f32|pk_add_f16) a.* sc0`,
	`^s_cbranch_g_fork`,
	`^v_cvt_f32_bf16.* \S*1e10`,
	`^v_mfma_f64.*0x3ff00000\b`,
	`_f64.*(neg\(|\|)(0x|0\||0\)|0\.159|65|-17)`,
	`_[iub]16_sdwa.*0\.15915494`,
	`^v_ldexp_f16_sdwa.*sext\([-0-9]`,
	`^v_cndmask_b32 .*neg\(\|?[-0-9]`,
	// LLVM accepts these, but drops or changes a part.
	`^(flat|global)_atomic_..._f64 a.* sc0.* sc1`,
	`^v_pk_fmac_f16_sdwa`,
	`^v_dot[48]_.*op_sel_hi:\[0,0,0`,
	`^v_cvt_scalef32_sr_\w+f16 \S+ \S*0x\w{8}`,
	`_[iub]16_sdwa.*0xfff[f0]\b`,
	`^v_(pk_\w+32|cvt_scalef32_sr_pk_fp4_f32).*0x3ff0000000000000`,
	`^v_cvt_scalef32_sr_pk_fp4_f32 \S+ (neg\()?\|?[-0-9l]`,
}, "|"))

func TestEveryFormOfEveryOpcodeMatchesLLVM(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch isa.Arch, mc llvm.MC) {
		lines := isa.SampleLines(arch, 1, true)
		assert.Equal(t, len(lines), compare(t, arch, mc, lines))
	})
}

func TestRandomOperandsMatchLLVM(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch isa.Arch, mc llvm.MC) {
		lines := isa.SampleLines(arch, 8, false)
		valid := compare(t, arch, mc, lines)
		t.Logf("%d lines, %d valid", len(lines), valid)
		assert.Greater(t, valid, len(lines)/2)
	})
}

// Other assemblers set bits that LLVM leaves clear, so damaged instructions must still decode as LLVM decodes them.
func TestFlippedBitsDecodeAsInLLVM(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch isa.Arch, mc llvm.MC) {
		r := rand.New(rand.NewPCG(7, 7))
		var codes [][]byte
		for _, line := range isa.SampleLines(arch, 3, false) {
			if code, err := assemble(arch, line); err == nil {
				code[r.IntN(len(code))] ^= 1 << r.IntN(8)
				if inst, err := isa.Decode(arch, code); err == nil {
					if _, err := isa.Encode(nil, &inst); err == nil {
						codes = append(codes, slices.Clone(code[:inst.Size]))
					}
				}
			}
		}
		printed, err := mc.Disassemble(codes)
		require.NoError(t, err)
		compared := 0
		for i, want := range printed {
			// LLVM refuses some set bits in fields that an opcode does not use. Decode passes over them.
			inst, _ := isa.Decode(arch, codes[i])
			if !strings.HasPrefix(want.Text, inst.Op.Name) && (want.Text == "" || inst.Size == 16) || departures.MatchString(inst.String()) {
				continue
			}
			if compared++; inst.String() != want.Text {
				t.Errorf("flip: %v: want %s (% x)", inst, want.Text, codes[i])
			}
		}
		assert.Greater(t, compared, len(codes)*3/4)
	})
}
