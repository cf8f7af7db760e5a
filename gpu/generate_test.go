package gpu_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// seeds returns how many random cases to try: more when CDNASIM_LONG is set.
func seeds(usual uint64) uint64 {
	if os.Getenv("CDNASIM_LONG") != "" {
		return 20 * usual
	}
	return usual
}

// generator writes random kernel bodies.
type generator struct {
	*rand.Rand
	arch isa.Arch
	// samples holds an encoding of each opcode.
	samples [][]byte
	labels  int
}

func newGenerator(t *testing.T, arch isa.Arch) *generator {
	t.Helper()
	g := &generator{arch: arch}
	for _, file := range []string{"gfx942", arch.String()} {
		text, err := os.ReadFile("../isa/testdata/" + file + ".txt")
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			code, err := hex.DecodeString(strings.Fields(line)[0])
			require.NoError(t, err)
			g.samples = append(g.samples, code)
		}
	}
	return g
}

func (g *generator) seed(seed uint64) { g.Rand = rand.New(rand.NewPCG(seed, uint64(g.arch))) }

// instruction returns any instruction that can run and that keep accepts. Its registers are
// drawn from few, so that instructions depend on each other: v4 and s8 upwards.
func (g *generator) instruction(keep func(*program.Inst) bool) string {
	for {
		code := append(append([]byte{}, g.samples[g.IntN(len(g.samples))]...), 1, 0, 0, 0)
		for range g.IntN(4) {
			code[g.IntN(len(code))] ^= 1 << g.IntN(8)
		}
		inst, err := isa.Decode(g.arch, code)
		if err != nil {
			continue
		}
		for _, o := range []*isa.Operand{
			&inst.Dst, &inst.Carry, &inst.Src[0], &inst.Src[1], &inst.Src[2], &inst.Scale[0], &inst.Scale[1],
			&inst.Addr, &inst.Data, &inst.Data1, &inst.Base, &inst.SOffset,
		} {
			if o.Kind == isa.VGPR || o.Kind == isa.AGPR {
				o.Reg = 4 + uint16(g.IntN(6))&^(min(uint16(o.Count), 2)-1)
			} else if o.Kind == isa.SGPR && o.Reg < isa.VCC {
				o.Reg = 8 + uint16(g.IntN(8))&^(min(uint16(o.Count), 4)-1)
			}
		}
		compiled := program.Compile(inst, wave.Layout{Arch: g.arch, AccumOffset: 64, Registers: 128}, 0)
		if code, err = isa.Encode(nil, &inst); err != nil || compiled.Err != nil || !keep(&compiled) {
			continue
		}
		return fmt.Sprintf(".byte %s // %s\n", strings.Trim(strings.ReplaceAll(fmt.Sprintf("%d", code), " ", ","), "[]"), inst.String())
	}
}

// steps are pieces of code that never fault. V, S and N stand for a vector register, a scalar one and a small number.
var steps = []string{
	"v_mad_u32_u24 V, V, N, v2", "v_xor_b32 V, S, V", "v_readlane_b32 S, V, N", "v_readfirstlane_b32 S, V", "v_mul_lo_u32 V, V, V",
	"v_and_b32 v40, 0x3ffc, V; global_load_dword V, v40, s[4:5]" + waitVM,
	"v_and_b32 v40, 0x3ffc, V; global_load_dword v41, v40, s[4:5] offset:N",
	"global_load_dwordx4 v[44:47], v40, s[4:5] offset:N",
	"v_and_b32 v40, 0x3ffc, V; global_store_dword v40, V, s[6:7]",
	"v_and_b32 v40, 0x3ffc, V; global_atomic_add v40, V, s[6:7]",
	"s_and_b32 s20, S, 0x3ffc; s_load_dword S, s[4:5], s20" + waitLGKM,
	"s_and_b32 s20, S, 0x3ffc; buffer_load_dword V, v40, s[24:27], s20 offen" + waitVM,
	"v_and_b32 v42, 0x3fc, V; ds_write_b32 v42, V", "v_and_b32 v42, 0x3fc, V; ds_read_b32 V, v42" + waitLGKM, "ds_read_b32 v41, v42",
	"s_mov_b32 m0, 0; global_load_lds_dword v40, s[4:5]" + waitVM,
	"v_and_b32 v43, 12, V; scratch_store_dword v43, V, off", "v_and_b32 v43, 12, V; scratch_load_dword V, v43, off" + waitVM,
	"s_barrier", "s_setprio 1", "s_setprio 0",
}

var placeholder = regexp.MustCompile(`\b[VSN]\b`)

func (g *generator) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(kind string) string {
		return map[string]string{"V": fmt.Sprint("v", 4+g.IntN(6)), "S": fmt.Sprint("s", 8+g.IntN(8)), "N": fmt.Sprint(g.IntN(64))}[kind]
	}) + "\n"
}

// computes accepts the instructions that stay within the wave and its LDS, cannot fault, and leave the slice small.
func computes(inst *program.Inst) bool {
	name := inst.Op.Name
	chooses := strings.Contains(name, "gpr_idx") || strings.Contains(name, "movrel") || strings.Contains(name, "setreg") || strings.Contains(name, "_tr_")
	return !chooses && (inst.Class <= program.MFMA || inst.Class == program.LDS)
}

// block returns code that ends, with divergent regions, branches and loops up to a depth.
func (g *generator) block(length, depth int) string {
	var code strings.Builder
	for range length {
		g.labels++
		label, saved := fmt.Sprint("label", g.labels), fmt.Sprintf("s[%d:%d]", 32+2*depth, 33+2*depth)
		switch choice := g.IntN(20); {
		case depth > 0 && choice == 0:
			code.WriteString(g.fill("v_cmp_gt_u32 vcc, V, V; s_and_saveexec_b64 "+saved+", vcc; s_cbranch_execz "+label) +
				g.block(5, depth-1) + label + ": s_or_b64 exec, exec, " + saved + "\n")
		case depth > 0 && choice == 1:
			code.WriteString(g.fill("s_bitcmp1_b32 S, N; s_cbranch_scc1 "+label) + g.block(5, depth-1) + label + ":\n")
		case depth > 0 && choice == 2:
			fmt.Fprintf(&code, "s_mov_b32 s%d, 2; %s: %[3]ss_sub_u32 s%[1]d, s%[1]d, 1; s_cbranch_scc0 %[2]s\n", 40+depth, label, g.block(5, depth-1))
		case choice < 11:
			code.WriteString(g.instruction(computes))
		default:
			code.WriteString(g.fill(steps[g.IntN(len(steps))]))
		}
	}
	return code.String()
}

// wellBehaved returns a kernel that reads the first buffer, writes the second, and ends.
func (g *generator) wellBehaved() snippet {
	start := "s_mov_b64 s[24:25], s[4:5]; s_mov_b32 s26, 0x4000; s_mov_b32 s27, 0x20000\n"
	for i := range 5 {
		start += fmt.Sprintf("s_mul_i32 s%d, s2, %d; v_mul_u32_u24 v%d, %d, v0\n", 8+i, g.Int32(), 4+i, g.IntN(5000))
	}
	return snippet{body: start + g.block(30, 2), groups: 1 + g.IntN(12), threads: []int{64, 100, 320}[g.IntN(3)], lds: 1024, scratch: 16}
}

// wild returns a kernel of any instructions, whose registers hold pointers, apertures and garbage.
func (g *generator) wild() snippet {
	var code strings.Builder
	pointers := []string{"s[4:5]", "s[4:5]", "s[4:5]", "s[6:7]", "src_shared_base", "src_private_base", "-1", "0"}
	for range 8 {
		for _, pair := range []int{8, 10, 12, 14} {
			fmt.Fprintf(&code, "s_mov_b64 s[%d:%d], %s\n", pair, pair+1, pointers[g.IntN(len(pointers))])
		}
		fmt.Fprintf(&code, "v_mov_b64 v[4:5], s[8:9]; v_mul_u32_u24 v6, %d, v0; s_mov_b32 s11, %d\n", g.IntN(300), g.Int32())
		class := program.Class(g.IntN(int(program.Branch) + 1))
		code.WriteString(g.instruction(func(*program.Inst) bool { return true }))
		code.WriteString(g.instruction(func(inst *program.Inst) bool { return inst.Class == class }))
		if g.IntN(8) == 0 {
			code.WriteString(g.fill("s_set_gpr_idx_on S, gpr_idx(SRC0,SRC1,SRC2,DST)"))
		}
	}
	return snippet{body: code.String(), groups: 2, threads: 100, lds: g.IntN(2) * 1024, scratch: g.IntN(2) * 8192}
}
