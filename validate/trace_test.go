package validate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/validate/internal/threadtrace"
)

const countdown = `
.text
.globl countdown
.p2align 8
.type countdown,@function
countdown:
  s_mov_b32 s4, 100
.Lagain:
  s_sub_u32 s4, s4, 1
  v_mov_b32 v1, 0
  s_nop 7
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 .Lagain
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel countdown
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
`

// writeTrace makes up a trace of two waves, in which only the v_mov and the first instruction are slower than the model has them.
func writeTrace(t *testing.T, folder, vector string) {
	rows := `["; countdown",0,0,"",3,4096,0,0,0,0]`
	for i, in := range []struct {
		text                string
		hits, latency, idle int
	}{
		{"s_mov_b32 s4, 0x64", 2, 4, 500}, {"s_sub_u32 s4, s4, 1", 200, 4, 16}, {vector, 200, 14, 0}, {"s_nop 7", 200, 32, 0},
		{"s_cmp_lg_u32 s4, 0", 200, 4, 0}, {"s_cbranch_scc1 65531", 200, 4, 0}, {"s_endpgm", 2, 4, 0},
	} {
		rows += fmt.Sprintf(`,[%q,0,%d,"",3,%d,%d,%d,0,%d]`, in.text, i+1, 4096+4*i+4*min(i, 1), in.hits, in.hits*in.latency, in.hits*in.idle)
	}
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "code.json"), []byte(`{"code":[`+rows+`]}`), 0o600))
}

func TestAThreadTraceIsComparedInstructionByInstruction(t *testing.T) {
	run := t.TempDir()
	writeTrace(t, filepath.Join(run, "ui_output_agent_1_dispatch_1"), "v_mov_b32_e32 v1, 0")
	writeTrace(t, filepath.Join(run, "ui_output_agent_1_dispatch_2"), "v_mov_b32_e32 v1, 0")
	spec := launch.Entry{Target: testtool.File(t, "k.s", []byte(countdown)), Grid: [3]int{1, 1, 1}, Block: [3]int{64, 1, 1}}
	options := Options{GPU: small(), Target: &spec, Simulation: gpu.Options{Trace: &gpu.TraceOptions{}}}
	c, err := CompareTrace(t.Context(), []string{run}, "", options)
	require.NoError(t, err)
	assert.Contains(t, c.Source, "4 waves in 2 thread traces")
	assert.Empty(t, c.Skipped)
	require.Len(t, c.Instructions, 7)
	worst := c.Instructions[0]
	assert.Contains(t, worst.Text, "v_mov_b32")
	assert.InDeltaSlice(t, []float64{14, 4, 100, -1000}, []float64{worst.Measured, worst.Simulated, worst.Executions, worst.Excess}, 0.01)
	assert.Contains(t, c.Instructions[1].Text, "s_mov_b32")
	for _, in := range c.Instructions[2:] {
		if in.Executions > 1 {
			assert.InDelta(t, in.Measured, in.Simulated, 4.5, "a taken branch delays its target: %s", in.Text)
		}
	}
	var text strings.Builder
	require.NoError(t, c.WriteText(&text, false))
	assert.Regexp(t, `100 +14\.0 +4\.0 +-1000 +v_mov_b32`, text.String())
	var page strings.Builder
	require.NoError(t, c.WriteHTML(&page))
	assert.Equal(t, 2, strings.Count(page.String(), `>14.0</td><td class="number">4.0<`), "among the worst, and in the listing")

	spec.Target = testtool.File(t, "short.s", []byte(strings.Replace(countdown, "s4, 100", "s4, 70", 1)))
	c, err = CompareTrace(t.Context(), []string{run}, "", options)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(c.Skipped, ""), "another number of instructions")

	_, err = CompareTrace(t.Context(), []string{run}, "other", options)
	assert.ErrorContains(t, err, "The trace holds: countdown")
	writeTrace(t, filepath.Join(run, "ui_output_agent_1_dispatch_2"), "v_not_b32_e32 v1, 0")
	_, err = CompareTrace(t.Context(), []string{run}, "", options)
	assert.ErrorContains(t, err, "v_not_b32_e32 at byte 12 of the kernel, where the target has v_mov_b32")
}

// rocprofv3 writes no row with the name of a kernel whose symbol has no size.
func TestATraceWithoutANameIsKnownByItsOpcodes(t *testing.T) {
	run := t.TempDir()
	for _, vector := range []string{"v_mov_b32_e32", "v_not_b32_e32"} {
		writeTrace(t, filepath.Join(run, vector), vector+" v1, 0")
		path := filepath.Join(run, vector, "code.json")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), `["; countdown",0,0,"",3,4096,0,0,0,0],`, "", 1)), 0o600))
	}
	preloading := strings.NewReplacer("countdown:\n", "countdown:\n"+strings.Repeat("s_nop 0\n", 64), "  .amdhsa_accum_offset",
		".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 4\n.amdhsa_user_sgpr_kernarg_preload_length 1\n.amdhsa_accum_offset").Replace(countdown)
	for code, args := range map[string][]string{countdown: nil, preloading: {"i32:1"}} {
		spec := launch.Entry{Target: testtool.File(t, "k.s", []byte(code)), Grid: [3]int{1, 1, 1}, Block: [3]int{64, 1, 1}, Args: args}
		c, err := CompareTrace(t.Context(), []string{run}, "", Options{GPU: small(), Target: &spec})
		require.NoError(t, err)
		assert.Contains(t, c.Source, "2 waves in 1 thread trace")
		assert.Empty(t, c.Skipped)
		assert.Len(t, c.Instructions, 7)

		_, err = CompareTrace(t.Context(), []string{filepath.Join(run, "v_not_b32_e32")}, "", Options{GPU: small(), Target: &spec})
		assert.ErrorContains(t, err, "a kernel with no name and other code")
	}
}

// In traces from an MI325X a taken branch costs 4 cycles, its target 20, and an instruction that starts the next block of code 16.
func TestTheDelaysOfATakenBranchLieWhereATraceHasThem(t *testing.T) {
	code := strings.Replace(countdown, ".Lagain:", strings.Repeat("s_nop 0\n", 5)+".Lagain:", 1)
	set, err := target.ResolveOn(small(), launch.Entry{Target: testtool.File(t, "k.s", []byte(code)), Grid: [3]int{1, 1, 1}, Block: [3]int{64, 1, 1}})
	require.NoError(t, err)
	run, err := report.Simulate(t.Context(), small(), set.Launches[0], report.Settings{Options: gpu.Options{Profile: true}})
	require.NoError(t, err)
	traced := &tracedKernel{waves: 1, instructions: map[uint64]threadtrace.Instruction{}}
	for _, p := range run.Profile {
		traced.instructions[p.PC] = threadtrace.Instruction{Hits: p.Executions}
	}
	c, cycles := newComparison(small(), "", false), map[string]float64{}
	c.addInstructions(small(), run, traced)
	for _, in := range c.Instructions {
		cycles[strings.Fields(in.Text)[0]] = in.Simulated
	}
	// The branch also loses a slot to its compare.
	assert.InDeltaSlice(t, []float64{8, 20, 16}, []float64{cycles["s_cbranch_scc1"], cycles["s_sub_u32"], cycles["v_mov_b32_e32"]}, 0.5)
}
