package kernels_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels"
)

// randomOptions returns one random setting of each library kernel, with the options that randomVariants leaves alone.
func randomOptions(gpuName string, seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 11))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[r.IntN(len(choices))]
	}
	types := "bf16 fp16 fp8 " + map[string]string{"mi355x": "mxfp8 mxfp4"}[gpuName]
	var lines []string
	for _, line := range randomVariants(r.Uint64()) {
		switch strings.Fields(line)[0] {
		case "attention":
			line += " swizzle=" + pick("auto none") + " order=" + pick("head-first row hilbert")
		case "rotary":
			line += " access=" + pick("coalesced strided")
		}
		lines = append(lines, line)
	}
	schedule := pick("simple pingpong interleave specialized")
	if schedule == "pingpong" {
		schedule += " waits=" + pick("loose full")
	}
	return append(lines,
		fmt.Sprintf("gemm m=%d n=%d k=%d dtype=%s schedule=%s tile=%s stores=%s swizzle=%s order=%s", 1+r.IntN(600), 1+r.IntN(600), 1+r.IntN(1000),
			pick(types), schedule, pick("auto 128x128"), pick("narrow wide"), pick("auto none"), pick("auto col window:3 hilbert")),
		fmt.Sprintf("gemm m=%d n=%d k=%d dtype=%s schedule=%s split-k=%d reduce=%s epilogue=%s", 1+r.IntN(200), 2+2*r.IntN(200), 1+r.IntN(3000),
			pick(types+" int8"), schedule, 2+r.IntN(5), pick("last-wave launch"), pick("none swiglu")),
		fmt.Sprintf("layernorm batch=1 seq=%d hidden=%d access=strided", 1+r.IntN(8), 2048<<r.IntN(2)),
		fmt.Sprintf("mfma dtype=%s ilp=%d mfmas=%d workgroups=1", pick(types+" int8 fp32 fp64"), 1+r.IntN(4), 8+r.IntN(300)),
		fmt.Sprintf("chase bytes=%d loads=%d", 1+r.IntN(100_000), 1+r.IntN(200)))
}

// Generated code may be loaded with XNACK on, so it is checked as code for xnack+ is. CDNASIM_SEEDS=50 tries more options.
func TestEveryKernelIsCleanUnderCheckWithXNACK(t *testing.T) {
	seeds, _ := strconv.ParseUint(os.Getenv("CDNASIM_SEEDS"), 10, 32)
	for i, gpuName := range oneOfEachArch {
		lines := []string{"rotary batch=4", "layernorm batch=1 seq=64 hidden=8192"}
		for seed := range max(seeds, 2) {
			lines = append(lines, randomOptions(gpuName, 2*seed+uint64(i))...)
		}
		for _, k := range kernels.All() {
			assert.Contains(t, "\n"+strings.Join(lines, "\n"), "\n"+k.Name+" ", "add the kernel to randomOptions")
		}
		for _, line := range lines {
			t.Run(gpuName+" "+line, func(t *testing.T) {
				t.Parallel()
				dev, l, err := fromLine(t, gpuName, line)
				require.NoError(t, err)
				for _, step := range l.Steps() {
					step.Code.XNACK = true
				}
				report, err := check.Run(t.Context(), dev, l, check.Options{Workgroups: 2})
				require.NoError(t, err)
				assert.Empty(t, report.Findings)
			})
		}
	}
}

// The builder and the checker share one hazard table, so this reads the code without it.
func TestMemoryInputsSurviveTheNextInstruction(t *testing.T) {
	overlap := func(a, b isa.Operand) bool {
		return a.Kind == isa.VGPR && b.Kind == isa.VGPR && a.Reg < b.Reg+uint16(b.Count) && b.Reg < a.Reg+uint16(a.Count)
	}
	for _, gpuName := range oneOfEachArch {
		for _, line := range []string{"rotary batch=4", "layernorm hidden=8192", "attention", "decode", "gemm", "stream op=triad"} {
			_, l, err := fromLine(t, gpuName, line)
			require.NoError(t, err)
			var previous isa.Inst
			for code := l.Kernel.Code; len(code) > 0; code = code[previous.Size:] {
				inst, err := isa.Decode(l.Code.Arch, code)
				require.NoError(t, err)
				if previous.Op != nil && previous.Op.Encoding == isa.MUBUF {
					wideStore := previous.Data.Count > 2 && overlap(inst.Dst, previous.Data) && inst.Op.Encoding != isa.DS
					replayed := inst.Op.Encoding == isa.MUBUF && overlap(inst.Dst, previous.Addr)
					assert.False(t, wideStore || replayed, "%s %s: %s, then %s", gpuName, line, &previous, &inst)
				}
				previous = inst
			}
		}
	}
}
