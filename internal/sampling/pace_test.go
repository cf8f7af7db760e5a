package sampling

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/cu"
)

func TestAGapEndsBeforeAWorkgroupPassesThoseInStep(t *testing.T) {
	// die returns workgroups that have made some trips. All make one in 1,000 cycles but the last, which has its own pace.
	die := func(pace float64, trips ...int64) [][]*loop {
		var loops []*loop
		for _, made := range trips {
			l := &loop{Wave: cu.Wave{Trips: made}, pace: 0.001}
			l.leader, loops = l, append(loops, l)
		}
		loops[len(loops)-1].pace = pace
		return [][]*loop{loops}
	}
	assert.InDelta(t, 20_000, keptInStep(die(0.00125, 50, 50, 50, 50, 47)), 1, "it makes up three trips, and may lead by two")
	assert.InDelta(t, 8000, keptInStep(die(0.00075, 50, 50, 50, 50, 50)), 1, "it may fall two trips behind")
	for name, loops := range map[string][][]*loop{
		"one pace":          die(0.001, 50, 50, 50, 50, 47),
		"already far ahead": die(0.00125, 50, 50, 50, 50, 70),
		"none in step":      die(0.00125, 10, 30, 50, 70, 47),
	} {
		assert.True(t, math.IsInf(keptInStep(loops), 1), name)
	}
}
