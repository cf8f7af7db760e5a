package hazard_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/model/hazard"
	"github.com/cdnasim/cdnasim/isa"
)

var clauseSamples = strings.Split(`v0 = GLOBAL_LOAD_DWORD_SADDR s4:2, v24, 0, 0, EXEC
v24 = GLOBAL_LOAD_DWORD_SADDR s4:2, v24, 0, 0, EXEC
v26 = GLOBAL_LOAD_DWORD v24:2, 0, 0, EXEC
v1 = BUFFER_LOAD_DWORD_OFFEN v26, s12:4, s4, 0, 0, 0, EXEC
v2 = FLAT_LOAD_DWORD v28:2, 0, 0, EXEC, implicit $flat_scr
v3 = GLOBAL_ATOMIC_ADD_RTN v28:2, v8, 0, 1, EXEC
GLOBAL_STORE_DWORD v28:2, v0, 0, 0, EXEC
BUFFER_STORE_DWORD_OFFSET v8, s12:4, s4, 0, 0, 0, EXEC
GLOBAL_LOAD_LDS_DWORD v28:2, 0, 0, implicit $m0, EXEC
v24 = DS_READ_B32_gfx9 v24, 0, 0, EXEC
s8 = S_LOAD_DWORD_IMM s4:2, 0, 0
s4 = S_LOAD_DWORD_IMM s6:2, 0, 0
s10 = S_LOAD_DWORD_IMM s10:2, 0, 0
s9 = S_LOAD_DWORD_SGPR s6:2, s8, 0`, "\n")

// LLVM splits random runs of memory instructions, and the tracker must ask for the same splits.
// LLVM looks back over five instructions only, so no run is longer.
func TestClausesAgainstLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var mir strings.Builder
	mir.WriteString("---\nname: runs\nbody: |\n  bb.0:\n")
	for range 1000 {
		for range 5 {
			fmt.Fprintf(&mir, "    %s\n", machineIR(clauseSamples[random.IntN(len(clauseSamples))]))
		}
		mir.WriteString("    S_BARRIER\n")
	}
	file := testtool.File(t, "runs.mir", []byte(mir.String()))
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for features, xnack := range map[string]bool{"+xnack": true, "": true, "-xnack": false} {
			listing := testtool.Run(t, "llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu="+arch.String(), "-mattr="+features,
				"-start-before=post-RA-hazard-rec", "-o", "-", file)
			tracker, split, splits := hazard.New(arch, xnack), false, 0
			for _, inst := range instructions(t, arch, listing) {
				if inst.Op.Name == "s_nop" {
					split = true
					continue
				}
				h, lacks := tracker.Lacks(inst)
				// Where only stores come before a load, LLVM makes no split and the tracker advises one.
				afterStores := lacks && h.Advisory && h.Producer.Dst.Kind == isa.None
				require.Equal(t, split, lacks && !afterStores, "%s %q: %s: %+v", arch, features, inst, h)
				if split {
					tracker.Skip(1)
					splits++
				}
				tracker.Issue(inst, 0)
				split = false
			}
			assert.Equal(t, xnack, splits > 300, "%s %q: %d splits", arch, features, splits)
		}
	}
}

const gatherKernel = `
extern "C" __attribute__((global)) void gather(float **rows, float *__restrict out, const long *at, long n) {
  int i = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
#pragma unroll
  for (int j = 0; j < 24; j++) {
    sum += rows[at[i + j * n]][at[j * n]];
    if (j % 5 == 4) out[at[i * j]] = sum;
  }
}`

func TestOnlyCodeCompiledWithoutXNACKBreaksTheClauseRule(t *testing.T) {
	for features, obeys := range map[string]bool{":xnack+": true, "": true, ":xnack-": false} {
		listing := testtool.CompileHIP(t, isa.GFX942, gatherKernel, "--no-offload-arch=gfx942", "--offload-arch=gfx942"+features, "-S")
		tracker, found := hazard.New(isa.GFX942, true), 0
		for _, inst := range instructions(t, isa.GFX942, listing) {
			if h := tracker.Step(hazard.Describe(isa.GFX942, inst), 0); h != nil && !h.Advisory {
				found++
			}
		}
		assert.Equal(t, obeys, found == 0, "gfx942%s: %d findings", features, found)
	}
}

func TestAClauseStaysOpenWherePathsJoin(t *testing.T) {
	fallsThrough, branches := hazard.New(isa.GFX942, true), hazard.New(isa.GFX942, true)
	fallsThrough.Issue(parse(t, isa.GFX942, "global_load_dword v2, v1, s[4:5]"), 0)
	branches.Merge(fallsThrough)
	_, lacks := branches.Clone().Lacks(parse(t, isa.GFX942, "global_load_dword v1, v3, s[4:5]"))
	assert.True(t, lacks)
}
