package stats

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFullLogKeepsItsStartAndEachFirstExecution(t *testing.T) {
	const limit, step, perLoop = 100, firstRunCycles / 10, 500
	log := IssueLog{Log: Log[Issue]{Limit: limit}}
	for i := range int64(4 * perLoop) {
		log.Append(Issue{Index: int32(i/perLoop*3 + i%3), Start: i * step})
	}
	kept, seen := log.Finish(), map[int32]bool{}
	for _, entry := range kept.Entries {
		seen[entry.Index] = true
	}
	assert.True(t, kept.Truncated)
	assert.Len(t, kept.Entries, limit)
	assert.Len(t, seen, 4*3)
	assert.EqualValues(t, limit/2*step, kept.Entries[limit/2].Start)
}
