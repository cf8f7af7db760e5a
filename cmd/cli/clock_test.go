package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/report"
)

// A load that misses L2 takes some cycles on the die and some nanoseconds beyond it, so its latency in cycles
// is a straight line over the clock. The lowest clock must lie on the line through two ordinary ones.
func TestTheLowestClockFollowsFromOrdinaryOnes(t *testing.T) {
	at := func(mhz string) report.Run {
		return succeedJSON[report.Run](t, strings.Fields("run chase --bytes 8M --clock-mhz "+mhz)...)
	}
	lowest, low, high := at("10"), at("1000"), at("2000")
	assert.InEpsilon(t, low.LatencyCycles-0.99*(high.LatencyCycles-low.LatencyCycles), lowest.LatencyCycles, 0.04)
	assert.InEpsilon(t, float64(lowest.Cycles)/10, lowest.TimeUS-lowest.OverheadUS, 1e-4)
}
