package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/tool/tune"
	"github.com/cdnasim/cdnasim/sweep"
)

func TestTuneFindsTheBestOfASweepWithFewerRuns(t *testing.T) {
	const shape = "gemm --m 16 --n 64 --k 2048 --tile 16x32x128 --order row --stores wide"
	all := succeedJSON[sweep.Table](t, strings.Fields("sweep "+shape+" --schedule simple,specialized --split-k 1,2,3,4,6,8,16 --reduce last-wave,launch --sort time")...)
	got := succeedJSON[tune.Ranking](t, strings.Fields("tune "+shape)...)
	assert.Less(t, got.Finalists[0].TimeUS, 1.03*all.Rows[0].TimeUS)
	assert.Less(t, len(got.Finalists), len(all.Rows)*2/3)
}

func TestTuneResumesAndShards(t *testing.T) {
	t.Chdir(t.TempDir())
	line := func(more string) []string {
		return strings.Fields("tune decode --batch 1 --heads 1 --seq 1024 " + more)
	}
	whole := succeedJSON[tune.Ranking](t, line("--threads 1")...)
	require.Greater(t, len(whole.Finalists), 2)

	hurried := succeedJSON[tune.Ranking](t, line("--budget 1ns -o rows.jsonl")...)
	assert.True(t, hurried.OutOfTime)
	assert.Len(t, hurried.Finalists, 1)
	assert.Equal(t, whole, succeedJSON[tune.Ranking](t, line("-o rows.jsonl")...))
	assert.Empty(t, invoke(t, line("-o rows.jsonl")...).stderr, "nothing runs again")

	succeed(t, line("-o parts.jsonl --shard 1/2")...)
	partial := invoke(t, line("-o parts.jsonl --merge")...)
	assert.Equal(t, statusBadInput, partial.status)
	assert.Contains(t, partial.stderr, "lacks shards 2 of 2")
	succeed(t, line("-o parts.jsonl --shard 2/2")...)
	assert.Equal(t, whole.Options, succeedJSON[tune.Ranking](t, line("-o parts.jsonl --merge")...).Options)
	assert.Contains(t, invoke(t, line("-o parts.jsonl --merge --page 32")...).stderr, "no rows")
}
