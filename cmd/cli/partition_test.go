package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPartitionReachesEverySimulation(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "MI300X (CPX, NPS4)"
	succeed(t, "gen", "stream", "--bytes", "64k", "--partition", "cpx,nps4", "-o", "k.jsonl")
	assert.Contains(t, succeed(t, "run", "k.jsonl"), name, "a launch file keeps the modes that its code was made for")
	assert.Contains(t, succeed(t, "run", "k.jsonl", "--partition", "dpx"), "(DPX, NPS1)")
	assert.Contains(t, succeed(t, "run", "k.jsonl", "--gpu", "mi300a"), "simulated MI300A\n")
	for _, words := range [][]string{{"locality", "gemm", "--size", "256"}, {"tune", "gemm", "--size", "128", "--trials", "1", "--finalists", "1"}, {"gpus", "mi300x"}} {
		assert.Contains(t, succeed(t, append(words, "--partition", "cpx,nps4")...), name, words[0])
	}
	rows := succeed(t, "sweep", "stream", "--bytes", "64k", "--partition", "spx,cpx,cpx,nps4", "--json")
	for _, want := range []string{`"MI300X"`, "(CPX, NPS1)", name} {
		assert.Contains(t, rows, want)
	}
	for _, command := range []string{"run", "check", "sweep"} {
		got := invoke(t, command, "stream", "--bytes", "64k", "--partition", "spx,nps4")
		assert.Contains(t, got.stdout+got.stderr, "valid pairs", command)
	}
}

// AMD gives about 1 TB/s.
func TestOneDieDrawsWhatItsStacksGiveUnderNPS4(t *testing.T) {
	var run struct {
		GBps float64 `json:"bandwidth_gbps"`
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "run", "stream", "--op", "copy", "--bytes", "256MiB", "--partition", "cpx,nps4", "--json")), &run))
	assert.InEpsilon(t, 1000, run.GBps, 0.2)
}
