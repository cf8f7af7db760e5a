package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
	"github.com/cdnasim/cdnasim/report"
)

const hipPrograms = "../../internal/exec/hipsim/testdata/"

func TestCapturedLaunchRepeatsUnderRun(t *testing.T) {
	program, dir := hiptest.Program(t, hipPrograms+"tangled.hip", "gfx942"), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	live := succeedJSON[summary.Report](t, "exec", "--json", "--gpu", "mi325x", "--capture", in("new"), "--html", in("page.html"), "--trace", in("trace.json"),
		"--", program, in("live.raw"))
	require.Len(t, live.Kernels, 1)

	again := succeedJSON[report.Batch](t, "run", in("new/launches.jsonl"), "--save", "1="+in("again.raw")).Runs[0]
	assert.Equal(t, "MI325X", again.GPU)
	assert.Equal(t, live.Kernels[0].Cycles, again.Cycles)
	assert.Equal(t, live.Kernels[0].Stalls, again.Stalls)
	assert.True(t, contents(t, in("live.raw")) == contents(t, in("again.raw")), "the values differ")
	succeed(t, "check", in("new/launches.jsonl"))
	assert.Contains(t, succeed(t, "exec", "--values-only", "--", program, in("untimed.raw")), "1 launch ran untimed")
	assert.True(t, contents(t, in("live.raw")) == contents(t, in("untimed.raw")), "the untimed values differ")

	var trace struct{ TraceEvents []struct{ Ph, Name string } }
	require.NoError(t, json.Unmarshal([]byte(contents(t, in("trace.json"))), &trace))
	var spans []string
	for _, event := range trace.TraceEvents {
		if event.Ph == "X" {
			spans = append(spans, event.Name)
		}
	}
	assert.Equal(t, []string{"copy to device", "combine", "copy to host"}, spans[5:])
	assert.Contains(t, contents(t, in("page.html")), "tangled.hip:16")
}

func TestExecFindsAndAcceptsFindings(t *testing.T) {
	program, baseline := hiptest.Program(t, hipPrograms+"mistakes.hip", "gfx942"), filepath.Join(t.TempDir(), "accepted.json")
	for mistake, want := range map[string][2]string{"global": {"global-race", "mistakes.hip:13"}, "stale": {"stale-read", "mistakes.hip:25"}} {
		got := invoke(t, "exec", "--check", "--json", "--", program, mistake)
		assert.Equal(t, statusKernelFault, got.status)
		var found struct {
			Findings []struct{ Kind, Source string }
		}
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &found))
		require.NotEmpty(t, found.Findings, mistake)
		for _, f := range found.Findings {
			assert.Equal(t, want, [2]string{f.Kind, filepath.Base(f.Source)})
		}
	}
	succeed(t, "exec", "--check", "--", program, "acquired")

	assert.Equal(t, statusKernelFault, invoke(t, "exec", "--ignore", "global-race", "--", program, "race").status)
	assert.Regexp(t, `(?s)ds_write_b32.* the bottleneck: `, succeed(t, "exec", "--write-baseline", baseline, "--profile", "--", program, "race"))
	assert.Contains(t, succeed(t, "exec", "--baseline", baseline, "--", program, "race"), "Left out by --ignore or --baseline")
}

func TestInterruptedExecReportsWhatHasRun(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), installed(t), "exec", "--", hiptest.Program(t, hipPrograms+"mistakes.hip", "gfx942"), "long")
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	output := bufio.NewReader(pipe)
	_, err = output.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	var rest strings.Builder
	_, err = io.Copy(&rest, output)
	require.NoError(t, err)
	require.Error(t, cmd.Wait())
	assert.Equal(t, statusInterrupted, cmd.ProcessState.ExitCode())
	assert.Contains(t, rest.String(), "1 launch took")
}
