package hipsim

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

type event struct {
	timed bool
	// command is what the event was last tied to: a marker, or the kernel of an Ext launch. Its end is the event's time.
	command *command
	// ofLaunch says that an Ext launch set the event, and not hipEventRecord.
	ofLaunch bool
	// capture is set if the event was last recorded in a capture, where it stands for the nodes of frontier.
	capture  *graphCapture
	frontier []*node
}

var eventCalls = []call{
	{"hipEventCreate", "hipEvent_t *", (*session).createEvent},
	{"hipEventCreateWithFlags", "hipEvent_t *, unsigned", (*session).createEvent},
	{"hipEventDestroy", "hipEvent_t", (*session).destroyEvent},
	{"hipEventRecord", "hipEvent_t, hipStream_t", onStream(1, (*session).record)},
	{"hipEventRecordWithFlags", "hipEvent_t, hipStream_t, unsigned", onStream(1, (*session).record)},
	{"hipStreamWaitEvent", "hipStream_t, hipEvent_t, unsigned", onStream(0, (*session).waitEvent)},
	{"hipEventSynchronize", "hipEvent_t", func(s *session, a args) error { return s.onEvent(a[0], s.await) }},
	{"hipEventQuery", "hipEvent_t", func(s *session, a args) error { return s.onEvent(a[0], s.poll) }},
	{"hipEventElapsedTime", "float *, hipEvent_t, hipEvent_t", (*session).elapsedTime},
}

func (s *session) destroyEvent(a args) error {
	if a[0] != 0 && s.events[a[0]] == nil {
		return failure(hip.ContextIsDestroyed, "%#x is no event, or has been destroyed", a[0])
	}
	return destroy(s.events, "event", a[0])
}

func (s *session) createEvent(a args) error {
	const blockingSync, interprocess, releases = 1, 4, 7 << 29
	flags := uint32(a[1])
	if flags&^(blockingSync|hip.EventDisableTiming|interprocess|releases) != 0 || bits.OnesCount32(flags&releases) > 1 ||
		flags&(interprocess|hip.EventDisableTiming) == interprocess {
		return failure(hip.InvalidValue, "the flags %#x are unknown, or do not go together", flags)
	}
	return create(s, s.events, a[0], &event{timed: a[1]&hip.EventDisableTiming == 0})
}

func (s *session) record(st *stream, a args) error {
	const external = 1
	e, err := lookup(s.events, "event", a[0])
	switch {
	case err != nil:
	case st.capture != nil && a[2] == external:
		if err = s.submit(st, task{}); err == nil {
			st.frontier[0].kind, st.frontier[0].event = recordNode, e
		}
	case st.capture != nil:
		e.capture, e.frontier = st.capture, slices.Clone(st.frontier)
	default:
		if err = s.submit(st, task{}); err == nil {
			e.tie(st.last)
		}
	}
	return err
}

func (e *event) tie(c *command) { e.command, e.capture, e.frontier, e.ofLaunch = c, nil, nil, false }

func (e *event) isCaptured() bool { return e.capture != nil && !e.capture.ended }

func (s *session) waitEvent(st *stream, a args) error {
	e, err := lookup(s.events, "event", a[1])
	switch {
	case err != nil:
		return err
	case e.isCaptured():
		return e.capture.join(st, e.frontier)
	case st.capture != nil && e.command != nil && !e.command.done:
		// The graph must not start before that work has ended, whenever it is launched.
		return s.await(e.command)
	case st.capture != nil:
		return nil
	}
	return s.submit(st, task{}, e.command)
}

func (s *session) onEvent(handle uint64, wait func(...*command) error) error {
	e, err := lookup(s.events, "event", handle)
	if err != nil {
		return err
	}
	if e.isCaptured() {
		return e.capture.invalidate(hip.CapturedEvent, "an event that was recorded in a capture cannot be waited for")
	}
	return wait(e.command)
}

func (s *session) elapsedTime(a args) error {
	start, startErr := lookup(s.events, "event", a[1])
	stop, stopErr := lookup(s.events, "event", a[2])
	if err := cmp.Or(startErr, stopErr); err != nil {
		return err
	}
	if !start.timed || !stop.timed || start.command == nil || stop.command == nil {
		return failure(hip.InvalidHandle, "both events must have been recorded, and created without hipEventDisableTiming")
	}
	if err := s.poll(start.command, stop.command); err != nil {
		return err
	}
	fromUS := start.command.endUS
	if s.server.config.KernelStamps && start.ofLaunch && stop.ofLaunch && start != stop {
		fromUS = stop.command.startUS
	}
	return s.put(a[0], 4, uint64(math.Float32bits(float32((stop.command.endUS-fromUS)/1e3))))
}
