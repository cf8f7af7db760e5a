package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/sweep"
)

func TestSpans(t *testing.T) {
	assert.Equal(t, "1-3,7,9-10", Spans([]int{1, 2, 3, 7, 9, 10}))
}

func TestOnlyASweepsOwnShardsAreFound(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.shard-2-of-3.jsonl", "a.shard-2-of-3.log", "a.shard-4-of-3.jsonl", "ab.shard-1-of-3.jsonl", "a.jsonl"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	shards, err := FindShards(filepath.Join(dir, "a.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, []sweep.Shard{{Index: 2, Count: 3}}, shards)
}

// The stand-in for sbatch refuses an index of MaxArraySize or more, as Slurm does, and runs the tasks.
func TestEveryShardRunsOnceWithinTheArrayLimit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	const sbatch = `#!/bin/sh
cat > script
for index in $(echo "${3#--array=}" | tr , '\n' | while IFS=- read -r a b; do seq "$a" "${b:-$a}"; done); do
	[ "$index" -le %d ] || { echo "Invalid job array specification" >&2; exit 1; }
	SLURM_ARRAY_TASK_ID=$index sh script >> ran
done
echo 42
`
	for config, highest := range map[string]int{
		"MaxArraySize            = 10": 9, "MaxArraySize = 9": 8, "MaxArraySize = 3": 2, "": 1000,
		"MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=2": 2, "MaxArraySize = 0": 0,
	} {
		dir := t.TempDir()
		t.Chdir(dir)
		t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
		require.NoError(t, os.WriteFile("sbatch", fmt.Appendf(nil, sbatch, highest), 0o700))
		require.NoError(t, os.WriteFile("scontrol", []byte("#!/bin/sh\necho '"+config+"'\n"), 0o700))
		id, err := JobArray{Command: []string{"echo"}, Shards: []int{1, 2, 5, 8, 9}, Count: 9, Journal: "a.jsonl"}.Submit(t.Context())
		if highest == 0 {
			assert.ErrorContains(t, err, "MaxArraySize is 0")
			continue
		}
		require.NoError(t, err, config)
		assert.Equal(t, "42", id)
		ran, err := os.ReadFile("ran")
		require.NoError(t, err)
		shards := strings.Fields(strings.NewReplacer("--shard", "", "--threads 1", "").Replace(string(ran)))
		assert.ElementsMatch(t, []string{"1/9", "2/9", "5/9", "8/9", "9/9"}, shards, config)
	}
}
