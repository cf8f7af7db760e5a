// Package cluster spreads a sweep over machines: it names and finds the files of shards, and submits them to Slurm.
package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/sweep"
)

// MaxShards bounds the number of shards.
const MaxShards = 10_000

// ParseShard reads "I/N".
func ParseShard(text string) (sweep.Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	var s sweep.Shard
	s.Index, _ = strconv.Atoi(strings.TrimSpace(index))
	s.Count, _ = strconv.Atoi(strings.TrimSpace(count))
	if s.Index < 1 || s.Index > s.Count || s.Count > MaxShards {
		return sweep.Shard{}, fmt.Errorf("--shard %q: want I/N with I from 1 to N and N at most %d, such as 1/4", text, MaxShards)
	}
	return s, nil
}

const shardSuffix = ".shard-%d-of-%d.jsonl"

func stem(journal string) string { return strings.TrimSuffix(journal, filepath.Ext(journal)) }

// Path returns the shard's journal, which lies beside the sweep's.
func Path(s sweep.Shard, journal string) string {
	if s.Count == 0 {
		return journal
	}
	return stem(journal) + fmt.Sprintf(shardSuffix, s.Index, s.Count)
}

// FindShards lists the shards that have a journal beside the sweep's.
func FindShards(journal string) ([]sweep.Shard, error) {
	entries, err := os.ReadDir(filepath.Dir(journal))
	if err != nil {
		return nil, err
	}
	var shards []sweep.Shard
	for _, entry := range entries {
		var s sweep.Shard
		rest, _ := strings.CutPrefix(entry.Name(), filepath.Base(stem(journal)))
		if _, err := fmt.Sscanf(rest, shardSuffix, &s.Index, &s.Count); err == nil && s.Index > 0 && s.Index <= s.Count &&
			s.Count <= MaxShards && entry.Name() == filepath.Base(Path(s, journal)) {
			shards = append(shards, s)
		}
	}
	return shards, nil
}

// Unfinished lists which of so many shards have configurations that the journal has no row for.
func Unfinished(p *sweep.Plan, j *sweep.Journal, count int) (indices []int) {
	for index := 1; index <= count; index++ {
		if p.Pending(j, sweep.Shard{Index: index, Count: count}) > 0 {
			indices = append(indices, index)
		}
	}
	return indices
}
