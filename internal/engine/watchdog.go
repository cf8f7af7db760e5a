package engine

import (
	"cmp"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Waves are watched for watchCycles, after firstWatch cycles in which none has ended, and then at growing intervals.
const (
	firstWatch  = 1 << 20
	watchCycles = 1 << 15
)

// watchdog tells a deadlock from a long kernel. It is one when, for a whole period, memory stays
// as it is, no wave ends, and every wave goes round a loop that leaves its registers as they were.
type watchdog struct {
	period   int
	watching bool
	due      int64
	// waves had ended when the watchdog last looked, and disturbed says that memory has changed since.
	waves     int64
	disturbed bool
}

func newWatchdog() watchdog { return watchdog{due: firstWatch} }

// watch stops a launch that is deadlocked or past its cycle limit.
func (r *run) watch(memoryChanged bool) error {
	r.disturbed = r.disturbed || memoryChanged
	if r.now > r.MaxCycles {
		wave, _ := r.stuck()
		if wave != nil {
			return &Stopped{Fault: wave, Limit: true}
		}
	}
	if r.now < r.due {
		return nil
	}
	waves := r.total()[stats.Waves]
	quiet, period := waves == r.waves, 0
	if r.watching && quiet && !r.disturbed {
		if wave, spinning := r.stuck(); spinning && wave != nil {
			return &Stopped{Fault: wave}
		}
	}
	r.waves, r.disturbed, r.watching, r.due = waves, false, quiet && !r.watching, r.now+max(r.now/2, firstWatch)
	if r.watching {
		r.period++
		period, r.due = r.period, r.now+watchCycles
	}
	for _, die := range r.dies {
		die.Watch = period
	}
	return nil
}

func (r *run) stuck() (example *cu.Fault, spinning bool) {
	spinning = true
	for _, die := range r.dies {
		wave, spins := die.Stuck()
		example, spinning = cmp.Or(example, wave), spinning && spins
	}
	return example, spinning
}
