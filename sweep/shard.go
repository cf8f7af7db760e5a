package sweep

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// MaxShards bounds the number of shards.
const MaxShards = 10_000

// Shard is part Index, counted from 1, of Count parts of a plan. The zero value is the whole plan.
type Shard struct{ Index, Count int }

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	var s Shard
	s.Index, _ = strconv.Atoi(strings.TrimSpace(index))
	s.Count, _ = strconv.Atoi(strings.TrimSpace(count))
	if s.Index < 1 || s.Index > s.Count || s.Count > MaxShards {
		return Shard{}, fmt.Errorf("--shard %q: want I/N with I from 1 to N and N at most %d, such as 1/4", text, MaxShards)
	}
	return s, nil
}

// has deals each round of Count points from another start. Dealt plainly, a
// last axis of Count sizes would give every large problem to one shard.
func (s Shard) has(point int) bool {
	if s.Count == 0 {
		return true
	}
	const golden = 0x9e3779b97f4a7c15
	start, _ := bits.Mul64(uint64(point/s.Count)*golden, uint64(s.Count))
	return (point+int(start))%s.Count == s.Index-1
}

const shardSuffix = ".shard-%d-of-%d.jsonl"

func stem(journal string) string { return strings.TrimSuffix(journal, filepath.Ext(journal)) }

// Path returns the shard's journal, which lies beside the sweep's.
func (s Shard) Path(journal string) string {
	if s.Count == 0 {
		return journal
	}
	return stem(journal) + fmt.Sprintf(shardSuffix, s.Index, s.Count)
}

// FindShards lists the shards that have a journal beside the sweep's.
func FindShards(journal string) ([]Shard, error) {
	entries, err := os.ReadDir(filepath.Dir(journal))
	if err != nil {
		return nil, err
	}
	var shards []Shard
	for _, entry := range entries {
		var s Shard
		rest, _ := strings.CutPrefix(entry.Name(), filepath.Base(stem(journal)))
		if _, err := fmt.Sscanf(rest, shardSuffix, &s.Index, &s.Count); err == nil && s.Index > 0 && s.Index <= s.Count &&
			s.Count <= MaxShards && entry.Name() == filepath.Base(s.Path(journal)) {
			shards = append(shards, s)
		}
	}
	return shards, nil
}

// Unfinished lists which of so many shards have configurations that the journal has no row for.
func (p *Plan) Unfinished(j *Journal, count int) (indices []int) {
	for index := 1; index <= count; index++ {
		if p.Pending(j, Shard{index, count}) > 0 {
			indices = append(indices, index)
		}
	}
	return indices
}

// Spans writes rising numbers as Slurm does: "1-3,7".
func Spans(indices []int) string {
	var spans []string
	for first, last := 0, 0; first < len(indices); first = last + 1 {
		for last = first; last+1 < len(indices) && indices[last+1] == indices[last]+1; {
			last++
		}
		span := strconv.Itoa(indices[first])
		if last > first {
			span += "-" + strconv.Itoa(indices[last])
		}
		spans = append(spans, span)
	}
	return strings.Join(spans, ",")
}
