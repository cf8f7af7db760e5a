package engine

import "github.com/cdnasim/cdnasim/internal/model/stats"

// progress estimates the share of the launch that is done. Before any wave has ended nothing tells
// how long they run, so it creeps towards the end of the first round.
func (l *Launch) progress() float64 {
	const halfwayCycles = 100_000
	total, now := l.Counters(), l.machine.now
	groups := float64(l.Kernel.Workgroups)
	ended := float64(total[stats.Workgroups])
	var skipped float64
	for _, q := range l.Queues {
		skipped += float64(q.Next - q.Started)
	}
	resident := min(groups-skipped-ended, float64(l.Kernel.Occupancy.GroupsPerCU*l.Kernel.Device.CUs()))
	if ended == 0 {
		return resident / groups * float64(now) / float64(now+halfwayCycles)
	}
	lifetime := float64(total[stats.WaveCycles]) / float64(total[stats.Waves])
	running := float64(total[stats.OccupiedCycles]) * float64(l.Kernel.Occupancy.GroupsPerCU) / lifetime
	return (min(max(running, ended), ended+resident) + skipped) / groups
}
