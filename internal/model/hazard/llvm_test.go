package hazard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/model/hazard"
	"github.com/cdnasim/cdnasim/isa"
)

// samples are instructions in LLVM's machine IR. They share few registers, so most pairs depend on each other.
// v8:4 stands for four registers from v8.
var samples = `
v0 = V_ADD_F32_e32 v0, v1, MODE
v8 = V_MOV_B32_e32 v20, EXEC
v16 = V_MOV_B32_e32 v3, EXEC
v0 = V_EXP_F32_e32 v0, MODE
v0 = V_FMAC_F32_e32 v8, v9, v0, MODE
v0 = V_MOV_B32_dpp v0, v0, 1, 15, 15, 0, EXEC
v0 = V_MOV_B32_sdwa 0, v0, 0, 5, 0, 6, EXEC
v0 = V_DOT4_I32_I8 8, v8, 8, v9, 8, v0, 0, 0, 0, EXEC
v0 = V_DOT8_I32_I4 8, v0, 8, v9, 8, v1, 0, 0, 0, EXEC
s4 = V_READFIRSTLANE_B32 v0, EXEC
s6 = V_READLANE_B32 v0, s4
v1 = V_ADD_U32_e32 s4, v2, EXEC
V_CMP_EQ_U32_e32 v0, v1, implicit-def $vcc, EXEC
V_CMPX_EQ_U32_e32 v0, v1, implicit-def $vcc, implicit-def $exec, EXEC
v0 = V_CNDMASK_B32_e32 v1, v2, implicit $vcc, EXEC
v0 = V_DIV_FMAS_F32_e64 0, v1, 0, v2, 0, v3, 0, 0, implicit $vcc, MODE
$m0 = S_MOV_B32 s4
s8 = S_MOVRELS_B32 s9, implicit $m0
S_SETREG_B32 s4, 1, implicit-def $mode, implicit $mode
s9 = S_GETREG_B32 1, implicit $mode
v0 = GLOBAL_LOAD_DWORD_SADDR s4:2, v24, 0, 0, EXEC
GLOBAL_STORE_DWORDX4 v24:2, v0:4, 0, 0, EXEC
BUFFER_STORE_DWORDX4_OFFSET v0:4, s12:4, s4, 0, 0, 0, EXEC
GLOBAL_LOAD_LDS_DWORD v24:2, 0, 0, implicit $m0, EXEC
DS_WRITE_B32_gfx9 v24, v0, 0, 0, EXEC
v0:4 = V_MFMA_F32_16X16X16F16_vgprcd_e64 v20:2, v22:2, v0:4, 0, 0, 0, MODE
v2:4 = V_MFMA_F32_16X16X16F16_vgprcd_e64 v20:2, v22:2, v2:4, 0, 0, 0, MODE
v28:4 = V_MFMA_F32_16X16X16F16_vgprcd_e64 v0:2, v22:2, v16:4, 0, 0, 0, MODE
v0:4 = V_MFMA_F32_4X4X4F16_vgprcd_e64 v20:2, v22:2, v0:4, 0, 0, 0, MODE
v0:16 = V_MFMA_F32_32X32X8F16_vgprcd_e64 v20:2, v22:2, v0:16, 0, 0, 0, MODE
v0:16 = V_MFMA_F32_32X32X2F32_vgprcd_e64 v20, v22, v0:16, 0, 0, 0, MODE
v0:4 = V_MFMA_F32_16X16X4F32_vgprcd_e64 v20, v22, v0:4, 0, 0, 0, MODE
v0:4 = V_MFMA_F32_4X4X1F32_vgprcd_e64 v20, v22, v0:4, 0, 0, 0, MODE
v0:8 = V_MFMA_F64_16X16X4F64_vgprcd_e64 v20:2, v22:2, v0:8, 0, 0, 0, MODE
v0:2 = V_MFMA_F64_4X4X4F64_vgprcd_e64 v20:2, v22:2, v0:2, 0, 0, 0, MODE
v0:4 = V_SMFMAC_F32_16X16X32_F16_e64 v20:2, v24:4, v8, 0, 0, v0:4, MODE`

var ownSamples = map[isa.Arch]string{
	isa.GFX942: `
v0:4 = V_MFMA_F32_16X16X8XF32_vgprcd_e64 v20:2, v22:2, v0:4, 0, 0, 0, MODE`,
	isa.GFX950: `
v0, v1 = V_PERMLANE32_SWAP_B32_e32 v0, v1, EXEC
v0:4 = V_MFMA_F32_16X16X32_BF16_vgprcd_e64 v20:4, v24:4, v0:4, 0, 0, 0, MODE
v0:4 = V_MFMA_F32_16X16X128_F8F6F4_f8_f8_vgprcd_e64 v20:8, v20:8, v0:4, 0, 0, MODE`,
}

func machineIR(sample string) string {
	words := strings.Fields(strings.ReplaceAll(sample, ",", " ,"))
	for i, word := range words {
		var first, count int
		if n, _ := fmt.Sscanf(word[1:], "%d:%d", &first, &count); n == 0 || word[0] != 'v' && word[0] != 's' {
			continue
		}
		var names []string
		for r := range max(count, 1) {
			names = append(names, fmt.Sprintf("%cgpr%d", word[0], first+r))
		}
		words[i] = "$" + strings.Join(names, "_")
	}
	return strings.NewReplacer("MODE", "implicit $mode, implicit $exec", "EXEC", "implicit $exec").Replace(strings.Join(words, " "))
}

// instructions parses the instructions of a compiler's listing.
func instructions(t *testing.T, arch isa.Arch, listing []byte) []*isa.Inst {
	t.Helper()
	var all []*isa.Inst
	for line := range strings.Lines(string(listing)) {
		text, _, _ := strings.Cut(line, ";")
		if text = strings.TrimSpace(text); strings.HasPrefix(line, "\t") && text != "" && text[0] != '.' {
			inst, err := isa.Parse(arch, text)
			require.NoError(t, err, text)
			all = append(all, &inst)
		}
	}
	return all
}

// LLVM's hazard pass pads every pair of samples, and the tracker must ask for the same.
func TestPairsAgainstLLVM(t *testing.T) {
	const separator = "S_NOP 15\n    S_NOP 15\n    S_BARRIER"
	for arch, own := range ownSamples {
		lines := strings.Split(samples+own, "\n")[1:]
		var mir strings.Builder
		mir.WriteString("---\nname: pairs\nbody: |\n  bb.0:\n")
		for _, first := range lines {
			for _, second := range lines {
				fmt.Fprintf(&mir, "    %s\n    %s\n    %s\n", machineIR(first), machineIR(second), separator)
			}
		}
		listing := testtool.Run(t, "llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu="+arch.String(), "-mattr=-xnack",
			"-start-before=post-RA-hazard-rec", "-o", "-", testtool.File(t, "pairs.mir", []byte(mir.String())))
		var pair []*isa.Inst
		padding, padded := 0, 0
		for _, inst := range instructions(t, arch, listing) {
			switch {
			case inst.Op.Name == "s_barrier":
				comparePair(t, arch, pair, padding)
				padded += min(padding, 1)
				pair, padding = nil, 0
			case inst.Op.Name != "s_nop":
				pair = append(pair, inst)
			case len(pair) == 1:
				padding += int(inst.Imm) + 1
			}
		}
		assert.Greater(t, padded, 400)
	}
}

func writesFirstFourVGPRs(inst *isa.Inst) bool {
	return inst.Op.Encoding != isa.GLOBAL && inst.Dst.Kind == isa.VGPR && inst.Dst.Reg < 4
}

func comparePair(t *testing.T, arch isa.Arch, pair []*isa.Inst, padding int) {
	t.Helper()
	require.Len(t, pair, 2)
	tracker := hazard.New(arch, false)
	tracker.Issue(pair[0], 0)
	h, _ := tracker.Lacks(pair[1])
	// LLVM 22 lacks the one wait state that the hardware needs after a wide buffer store with an SGPR offset.
	if pair[0].Op.Name == "buffer_store_dwordx4" && writesFirstFourVGPRs(pair[1]) {
		assert.Zero(t, padding, "LLVM now pads %s | %s", pair[0], pair[1])
		padding = 1
	}
	// LLVM also pads DPP after a load, whose result cannot be used without an s_waitcnt anyway.
	afterLoad := pair[0].Op.Encoding == isa.GLOBAL && pair[0].Dst.Kind != isa.None
	if h.WaitStates > padding || h.WaitStates < padding && !afterLoad {
		t.Errorf("%s: %s | %s: LLVM pads %d, the tracker %d (%s)", arch, pair[0], pair[1], padding, h.WaitStates, h.Rule)
	}
}
