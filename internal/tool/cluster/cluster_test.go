package cluster

import (
	"os"
	"path/filepath"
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
