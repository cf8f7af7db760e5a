package hipsim

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	// streamPerThread is the last of the handles that always exist, after the null and legacy streams.
	streamPerThread   = 2
	streamNonBlocking = 1
	// defaultHardwareQueues is how many queues ROCm makes for each priority, unless GPU_MAX_HW_QUEUES says otherwise.
	defaultHardwareQueues = 4
)

type stream struct {
	name            string
	flags, priority int
	isNull          bool
	queue           *queue
	last            *command
	// capture is set while the stream's work goes into a graph. Its next node will follow those of frontier.
	capture  *graphCapture
	frontier []*node
}

// callback is a function of the program that runs in the order of a stream.
type callback struct{ op, function, data, stream uint64 }

var streamCalls = []call{
	{"hipStreamCreate", "hipStream_t *", (*session).createStream},
	{"hipStreamCreateWithFlags", "hipStream_t *, unsigned", (*session).createStream},
	{"hipStreamCreateWithPriority", "hipStream_t *, unsigned, int", (*session).createStream},
	{"hipStreamDestroy", "hipStream_t", (*session).destroyStream},
	{"hipStreamSynchronize", "hipStream_t", onStream(0, func(s *session, st *stream, _ args) error { return s.onWork(st, s.await) })},
	{"hipStreamQuery", "hipStream_t", onStream(0, func(s *session, st *stream, _ args) error { return s.onWork(st, s.poll) })},
	{"hipStreamGetFlags", "hipStream_t, unsigned *", onStream(0, func(s *session, st *stream, a args) error { return s.putInt(a[1], st.flags) })},
	{"hipStreamGetPriority", "hipStream_t, int *", onStream(0, func(s *session, st *stream, a args) error { return s.putInt(a[1], st.priority) })},
	{"hipStreamGetDevice", "hipStream_t, hipDevice_t *", onStream(0, func(s *session, _ *stream, a args) error { return s.putInt(a[1], 0) })},
	{"hipLaunchHostFunc", "hipStream_t, hipHostFn_t, void *", onStream(0, callingBack(opHostFunction))},
	{"hipStreamAddCallback", "hipStream_t, hipStreamCallback_t, void *, unsigned", onStream(0, callingBack(opCallback))},
	{"hipDeviceGetStreamPriorityRange", "int *, int *", func(s *session, a args) error {
		s.putOptional(a[0], 4, 1)
		s.putOptional(a[1], 4, math.MaxUint32) // -1
		return nil
	}},
}

// streamServer serves a call that concerns a stream.
type streamServer func(*session, *stream, args) error

// onStream serves a call that names its stream in one argument.
func onStream(arg int, serve streamServer) func(*session, args) error {
	return func(s *session, a args) error {
		st, err := s.stream(a[arg])
		if err != nil {
			return err
		}
		return serve(s, st, a)
	}
}

// stream finds a stream by its handle. As in ROCm, a default stream is made when it is first used.
func (s *session) stream(handle uint64) (*stream, error) {
	if handle > streamPerThread {
		return lookup(s.streams, "stream", handle)
	}
	thread, name := uint64(0), "null stream"
	if handle == streamPerThread || handle == 0 && s.perThread {
		thread = s.caller.thread
	}
	if s.defaultStreams[thread] == nil {
		if thread != 0 {
			name = fmt.Sprint("stream of thread ", thread)
		}
		s.defaultStreams[thread] = &stream{name: name, isNull: thread == 0, queue: s.acquireQueue(0)}
	}
	return s.defaultStreams[thread], nil
}

func hardwareQueues() int {
	if n, err := strconv.Atoi(os.Getenv("GPU_MAX_HW_QUEUES")); err == nil && n > 0 {
		return n
	}
	return defaultHardwareQueues
}

// queuesOf returns the hardware queues of a priority, making more until there are as many as wanted or allowed.
func (t *timeline) queuesOf(priority, wanted int) []*queue {
	queues := slices.DeleteFunc(slices.Clone(t.queues), func(q *queue) bool { return q.priority != priority })
	for len(queues) < min(wanted, hardwareQueues()) {
		q := &queue{priority: priority}
		queues, t.queues = append(queues, q), append(t.queues, q)
	}
	return queues
}

// acquireQueue gives a new stream a queue of its own, or else the one with the fewest users.
func (t *timeline) acquireQueue(priority int) *queue {
	queues := t.queuesOf(priority, 1)
	if !slices.ContainsFunc(queues, func(q *queue) bool { return q.users == 0 }) {
		queues = t.queuesOf(priority, len(queues)+1)
	}
	q := slices.MinFunc(queues, func(a, b *queue) int { return a.users - b.users })
	q.users++
	return q
}

func (s *session) createStream(a args) error {
	if a[1] > streamNonBlocking {
		return failure(hip.InvalidValue, "the flags must be hipStreamDefault or hipStreamNonBlocking")
	}
	priority := min(max(int(int32(a[2])), -1), 1)
	s.createdStreams++
	return create(s, s.streams, a[0], &stream{name: fmt.Sprint("stream ", s.createdStreams), flags: int(a[1]), priority: priority, queue: s.acquireQueue(priority)})
}

// destroyStream waits for the stream's work, as ROCm does.
func (s *session) destroyStream(a args) error {
	st := s.streams[a[0]]
	if st == nil && a[0] > streamPerThread {
		return failure(hip.ContextIsDestroyed, "%#x is no stream, or has been destroyed", a[0])
	}
	if err := destroy(s.streams, "stream", a[0]); err != nil {
		return err
	}
	st.queue.users--
	return s.await(st.last)
}

func (s *session) allStreams() []*stream {
	return slices.AppendSeq(slices.Collect(maps.Values(s.streams)), maps.Values(s.defaultStreams))
}

// orderedWith lists the other streams that a stream's work waits for: the null stream and the blocking ones wait for each other.
func (s *session) orderedWith(st *stream) []*stream {
	switch null := s.defaultStreams[0]; {
	case st.isNull:
		return slices.DeleteFunc(s.allStreams(), func(other *stream) bool { return other.isNull || other.flags == streamNonBlocking })
	case st.flags != streamNonBlocking && null != nil:
		return []*stream{null}
	}
	return nil
}

// predecessors returns the commands of other streams that a stream's next command must follow.
func (s *session) predecessors(st *stream) (commands []*command, err error) {
	for _, other := range s.orderedWith(st) {
		if other.capture != nil {
			return nil, other.capture.invalidate(hip.CaptureImplicit, "the null stream cannot be used while a blocking stream is capturing")
		}
		commands = append(commands, other.last)
	}
	return commands, nil
}

// onWork waits or polls for what a stream has queued. For the null stream that includes the blocking streams.
func (s *session) onWork(st *stream, wait func(...*command) error) error {
	if st.capture != nil {
		return st.capture.invalidate(hip.CaptureUnsupported, "a stream cannot be waited for while it is capturing")
	}
	if !st.isNull {
		return wait(st.last)
	}
	others, err := s.predecessors(st)
	if err != nil {
		return err
	}
	return wait(append(others, st.last)...)
}

// submit puts a task in a stream, behind some commands, or in the graph that the stream is capturing.
func (s *session) submit(st *stream, t task, after ...*command) error {
	if st.capture != nil {
		return s.captureTask(st, t)
	}
	if s.broken != nil {
		return s.broken
	}
	others, err := s.predecessors(st)
	if err != nil {
		return err
	}
	st.last = s.enqueue(st.queue, st, t, append(others, after...)...)
	if waiting := st.queue.commands; len(waiting) > maxQueued {
		return s.await(waiting[len(waiting)-maxQueued/2])
	}
	return nil
}

func callingBack(op uint64) streamServer {
	return func(s *session, st *stream, a args) error {
		if a[1] == 0 || a[3] != 0 {
			return failure(hip.InvalidValue, "the function is null, or the flags are not 0")
		}
		return s.submit(st, task{callback: &callback{op, a[1], a[2], a[0]}})
	}
}
