package hipsim

import (
	"cmp"
	"math"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// streamPerThread is the last of the handles that always exist, after the null and legacy streams.
const streamPerThread = 2

type stream struct{ flags, priority int }

type event struct {
	timed, recorded bool
	atUS            float64
}

var streamCalls = []call{
	{"hipStreamCreate", "hipStream_t *", (*session).createStream},
	{"hipStreamCreateWithFlags", "hipStream_t *, unsigned", (*session).createStream},
	{"hipStreamCreateWithPriority", "hipStream_t *, unsigned, int", (*session).createStream},
	{"hipStreamDestroy", "hipStream_t", func(s *session, a args) error { return destroy(s.streams, "stream", a[0]) }},
	{"hipStreamSynchronize", "hipStream_t", onStream(0, func(s *session, _ args) error { return s.broken })},
	{"hipStreamQuery", "hipStream_t", onStream(0, func(s *session, _ args) error { return s.broken })},
	{"hipStreamWaitEvent", "hipStream_t, hipEvent_t, unsigned", onStream(0, func(s *session, a args) error { return s.awaitEvent(args{a[1]}) })},
	{"hipStreamGetFlags", "hipStream_t, unsigned *", onStream(0, func(s *session, a args) error { return s.putInt(a[1], s.streams[a[0]].flags) })},
	{"hipStreamGetPriority", "hipStream_t, int *", onStream(0, func(s *session, a args) error { return s.putInt(a[1], s.streams[a[0]].priority) })},
	{"hipStreamIsCapturing", "hipStream_t, hipStreamCaptureStatus *", onStream(0, func(s *session, a args) error { return s.putInt(a[1], 0) })},
	{"hipDeviceGetStreamPriorityRange", "int *, int *", func(s *session, a args) error {
		s.putOptional(a[0], 4, 1)
		s.putOptional(a[1], 4, math.MaxUint32) // -1
		return nil
	}},
	{"hipEventCreate", "hipEvent_t *", (*session).createEvent},
	{"hipEventCreateWithFlags", "hipEvent_t *, unsigned", (*session).createEvent},
	{"hipEventDestroy", "hipEvent_t", func(s *session, a args) error { return destroy(s.events, "event", a[0]) }},
	{"hipEventRecord", "hipEvent_t, hipStream_t", onStream(1, (*session).record)},
	{"hipEventRecordWithFlags", "hipEvent_t, hipStream_t, unsigned", onStream(1, (*session).record)},
	{"hipEventSynchronize", "hipEvent_t", (*session).awaitEvent},
	{"hipEventQuery", "hipEvent_t", (*session).awaitEvent},
	{"hipEventElapsedTime", "float *, hipEvent_t, hipEvent_t", (*session).elapsedTime},
}

// onStream checks the stream in one argument before it serves a call.
func onStream(arg int, serve func(*session, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		if _, err := lookup(s.streams, "stream", a[arg]); err != nil && a[arg] > streamPerThread {
			return err
		}
		return serve(s, a)
	}
}

func (s *session) createStream(a args) error {
	return create(s, s.streams, a[0], stream{int(a[1]), min(max(int(int32(a[2])), -1), 1)})
}

func (s *session) createEvent(a args) error {
	return create(s, s.events, a[0], &event{timed: a[1]&hip.EventDisableTiming == 0})
}

func (s *session) record(a args) error {
	e, err := lookup(s.events, "event", a[0])
	if err == nil {
		e.recorded, e.atUS = true, s.nowUS
	}
	return err
}

func (s *session) awaitEvent(a args) error {
	_, err := lookup(s.events, "event", a[0])
	return cmp.Or(err, s.broken)
}

func (s *session) elapsedTime(a args) error {
	start, startErr := lookup(s.events, "event", a[1])
	stop, stopErr := lookup(s.events, "event", a[2])
	if err := cmp.Or(startErr, stopErr); err != nil {
		return err
	}
	if !start.timed || !stop.timed || !start.recorded || !stop.recorded {
		return failure(hip.InvalidHandle, "both events must have been recorded, and created without hipEventDisableTiming")
	}
	return s.put(a[0], 4, uint64(math.Float32bits(float32((stop.atUS-start.atUS)/1e3))))
}
