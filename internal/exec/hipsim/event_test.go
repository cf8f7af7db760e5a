package hipsim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
)

func TestEventsOfAnExtLaunchReadAsInEitherROCm(t *testing.T) {
	const gapUS = 3
	program := hiptest.Program(t, "testdata/events.hip", "gfx942")
	times := func(kernelStamps bool) (idle, queued, both float64) {
		output := runWith(t, Config{KernelStamps: kernelStamps, MarkerGapUS: gapUS}, "mi300x", program).output
		_, err := fmt.Sscan(output, &idle, &queued, &both)
		require.NoError(t, err, output)
		return idle, queued, both
	}
	idle, queued, both := times(true)
	assert.InDelta(t, 7*device.Builtin()[0].Launch.XCDSkewUS, idle-queued, 0.01, "the second launch finds the dies awake")
	assert.InDelta(t, queued, both, 0.001, "ROCm 6.2 looks only at the stop event's kernel")

	laterIdle, laterQueued, laterBoth := times(false)
	assert.InDeltaSlice(t, []float64{idle + gapUS, queued + gapUS, idle + queued + 2*gapUS}, []float64{laterIdle, laterQueued, laterBoth}, 0.001)
}
