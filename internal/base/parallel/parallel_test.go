package parallel

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFewJobsShareAllThreads(t *testing.T) {
	got := make([]int, 2)
	assert.NoError(t, Each(t.Context(), 2, 8, func(_ context.Context, i, threads int) error { got[i] = threads; return nil }))
	assert.Equal(t, []int{4, 4}, got)
}

func TestTheFirstErrorStopsTheRest(t *testing.T) {
	failure, runs := errors.New("failed"), 0
	assert.Equal(t, failure, Each(t.Context(), 9, 1, func(context.Context, int, int) error { runs++; return failure }))
	assert.Equal(t, 1, runs)
}
