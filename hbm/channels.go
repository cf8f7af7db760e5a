package hbm

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/meter"
)

// mixedSpan is how many of a channel's last accesses tell whether it both reads and writes.
const mixedSpan = 32

// Stack times the channels of one HBM stack, in picoseconds.
type Stack struct {
	channels meter.Bank
	// cost is the channel time of one line, by [write][mixed].
	cost [2][2]int32
	// history has a bit for each of a channel's last accesses, set for a write.
	history                           []uint32
	latency                           int64
	refreshInterval, refresh, stagger int64
	writeInterval, writeStagger       int64
}

// NewStack returns an idle stack.
func NewStack(d *device.Device) *Stack {
	h := d.HBM
	s := &Stack{
		channels: meter.New(h.ChannelsPerStack, 15), history: make([]uint32, h.ChannelsPerStack),
		latency: int64(h.LatencyNS * 1000), refreshInterval: int64(h.RefreshIntervalNS * 1000), refresh: int64(h.RefreshNS * 1000),
	}
	s.stagger = s.refreshInterval / int64(h.ChannelsPerStack)
	s.writeInterval = int64(h.WriteIntervalNS * 1000)
	s.writeStagger = s.writeInterval / int64(h.ChannelsPerStack)
	// The efficiencies include refresh, which is modelled apart.
	awake := 1 - h.RefreshNS/h.RefreshIntervalNS
	peak := float64(cache.LineBytes*1000*h.Stacks*h.ChannelsPerStack) / h.PeakGBps * awake
	for write, efficiency := range []float64{h.ReadEfficiency, h.WriteEfficiency} {
		s.cost[write] = [2]int32{int32(min(peak/efficiency, 1e9)), int32(min(peak/efficiency/h.MixedEfficiency, 1e9))}
	}
	return s
}

// Access reads or writes the line with a number local to the stack, and returns when it is done.
func (s *Stack) Access(local uint64, at int64, write bool) int64 {
	channel := s.Channel(local)
	direction, mixed := 0, 0
	if write {
		direction, at = 1, s.writeTurn(channel, at)
	}
	history := s.history[channel]<<1 | uint32(direction)
	if s.history[channel] = history; history != 0 && history != 1<<mixedSpan-1 {
		mixed = 1
	}
	// Channels refresh in turn. Booking runs on a clock that stands still during a channel's refresh.
	offset, awake := int64(channel)*s.stagger, s.refreshInterval-s.refresh
	period := (at + offset) / s.refreshInterval
	within := min(at+offset-period*s.refreshInterval, awake)
	start := s.channels.Reserve(channel, period*awake+within, s.cost[direction][mixed])
	if start >= (period+1)*awake {
		period = start / awake
	}
	return start + period*s.refresh - offset + s.latency
}

// writeTurn returns when a channel next turns to its writes. It does all that have gathered in one burst, which reads wait out.
func (s *Stack) writeTurn(channel int, at int64) int64 {
	if s.writeInterval == 0 {
		return at
	}
	return at + s.writeInterval - (at+int64(channel)*s.writeStagger)%s.writeInterval
}

// Forget promises that no access will be earlier than a time.
func (s *Stack) Forget(before int64) {
	s.channels.Forget(before - (before/s.refreshInterval+1)*s.refresh)
}

// Prefetch prepares the host for accesses from a time on.
func (s *Stack) Prefetch(from int64) {
	stopped := from / s.refreshInterval * s.refresh
	s.channels.Prefetch(from-stopped, from-stopped+s.refreshInterval+s.writeInterval)
}

// Restart returns the stack to time zero.
func (s *Stack) Restart() {
	s.channels.Reset()
	clear(s.history)
}
