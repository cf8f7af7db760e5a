package report

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
)

func TestAVerdictThatAddsUpBarsNamesThem(t *testing.T) {
	note := func(issue int64, stalls map[gpu.Stall]int64) string {
		run := &Run{dev: mi300x(t), launch: &launch.Launch{}, Result: gpu.Result{
			TimeUS: 100, Workgroups: 1000, WaveCycles: 100, IssueCycles: issue, Stalls: stalls, Utilization: gpu.Utilization{CU: 1},
		}}
		run.Bottleneck, run.Verdict = run.diagnose()
		return run.waveTimeNote()
	}
	assert.Equal(t, `The bottleneck's 55% adds up "wait for memory" and "final stores".`, note(17, map[gpu.Stall]int64{gpu.StallVMEMWait: 53, gpu.StallDrain: 2}))
	assert.Equal(t, `The bottleneck's 52% adds up "issuing", "vector ALU busy" and "branch and fetch".`,
		note(27, map[gpu.Stall]int64{gpu.StallVALU: 22, gpu.StallFetch: 3, gpu.StallVMEMIssue: 12}))
	assert.Empty(t, note(17, map[gpu.Stall]int64{gpu.StallVMEMWait: 53, gpu.StallBarrier: 30}))
}

func TestTheMemoryNoteExplainsWholeLinesAndWrites(t *testing.T) {
	note := func(body string) string { return profiled(t, snippet(t, 2, 256, body)).memoryNote() }
	const load = "global_load_dword v2, v1, s[4:5]; s_waitcnt vmcnt(0); "
	assert.Empty(t, note(load))
	assert.Contains(t, note("v_lshlrev_b32 v1, 7, v0; "+load), "each miss fetches a whole 128-byte line")

	// Both dies read the same 32 lines, so half of the Infinity Cache's reads hit. Then each writes 256 new ones.
	assert.Regexp(t, `reads alone hit .*(4\d|50)% in the Infinity Cache`,
		note("v_lshlrev_b32 v1, 4, v0; global_load_dwordx4 v[4:7], v1, s[4:5]; s_waitcnt vmcnt(0); s_add_u32 s2, s2, 1; s_lshl_b32 s2, s2, 16; "+
			"v_lshl_add_u32 v1, v0, 7, s2; global_store_dword v1, v0, s[4:5]"))
}

func TestAdviceOnCoalescingAllowsForLanesThatAreNeighbours(t *testing.T) {
	fix := func(address string) string {
		advice := adviceOf(profiled(t, snippet(t, 1, 64, address+"; global_load_dword v2, v1, s[4:5]; s_waitcnt vmcnt(0)")), "uncoalesced")
		require.NotNil(t, advice, address)
		return advice.Fix
	}
	assert.Contains(t, fix("v_lshlrev_b32 v1, 7, v0"), "Let neighbouring lanes touch neighbouring addresses")
	// Rows of 16 lanes start 32 bytes before the end of a line.
	halo := fix("v_lshrrev_b32 v2, 4, v0; v_and_b32 v1, 63, v1; v_lshl_add_u32 v1, v2, 12, v1; v_add_u32 v1, 96, v1")
	assert.Contains(t, halo, "start in mid-line")
	assert.NotContains(t, halo, "Let neighbouring lanes")
}

func TestTheTimelineHasAsManyRowsAsWavesRunAtOnce(t *testing.T) {
	l := snippet(t, 96, 256, loop("top", 4, "global_load_dword v2, v1, s[4:5]; s_waitcnt vmcnt(0)")+"global_store_dword v1, v2, s[4:5]")
	run, err := Simulate(t.Context(), smallGPU(t), l, Settings{Options: gpu.Options{Exact: true, Trace: &gpu.TraceOptions{MaxEvents: 50_000}}})
	require.NoError(t, err)
	slots, rows, spans := map[int]bool{}, 0, 0
	for _, issue := range run.Trace.Issues {
		slots[issue.Slot] = true
	}
	require.Greater(t, len(slots), run.Occupancy.WavesPerSIMD)
	for _, track := range run.tracks() {
		if strings.HasPrefix(track.name, "SIMD 0 wave") {
			rows++
		}
		for i, s := range track.spans {
			require.True(t, i == 0 || track.spans[i-1].end <= s.start, track.name)
		}
		if !track.pipe {
			spans += len(track.spans)
		}
	}
	assert.Equal(t, run.Occupancy.WavesPerSIMD, rows)
	assert.Len(t, run.Trace.Issues, spans)
}

func TestTheManualGivesBothNamesOfEveryStall(t *testing.T) {
	page, err := os.ReadFile("../docs/profiling.md")
	require.NoError(t, err)
	for _, stall := range stallLabels {
		assert.Contains(t, string(page), "| "+stall.Label+" | `"+stall.Key+"` |")
	}
}
