package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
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

func TestACrewCallsEachIndexOnceAndReturnsAfterAll(t *testing.T) {
	var crew Crew
	for round := range 2000 {
		run := crew.Run
		if round%7 == 0 {
			run = Pinned
		}
		calls := make([]int, round%65)
		run(len(calls), round%5, func(i int) {
			runtime.Gosched()
			calls[i]++
		})
		if !slices.Equal(slices.Repeat([]int{1}, len(calls)), calls) {
			t.Fatalf("round %d made the calls %v", round, calls)
		}
	}
}
