package hipsim

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// The values of hipStreamCaptureStatus.
const (
	notCapturing = iota
	capturing
	captureInvalid
)

// graphCapture turns the work of some streams into a graph.
type graphCapture struct {
	id    uint64
	graph *graph
	// streams starts with the one that began the capture.
	streams        []*stream
	invalid, ended bool
}

var captureCalls = []call{
	{"hipStreamBeginCapture", "hipStream_t, hipStreamCaptureMode", onStream(0, (*session).beginCapture)},
	{"hipStreamEndCapture", "hipStream_t, hipGraph_t *", onStream(0, (*session).endCapture)},
	{"hipStreamIsCapturing", "hipStream_t, hipStreamCaptureStatus *", onStream(0, (*session).captureInfo)},
	{"hipStreamGetCaptureInfo", "hipStream_t, hipStreamCaptureStatus *, unsigned long long *", onStream(0, (*session).captureInfo)},
}

func (s *session) beginCapture(st *stream, _ args) error {
	switch {
	case st.isNull:
		return failure(hip.CaptureUnsupported, "the null stream cannot be captured: create a stream")
	case st.capture != nil:
		return failure(hip.IllegalState, "the stream is already capturing")
	}
	st.capture, st.frontier = &graphCapture{id: s.newHandle(), graph: &graph{}, streams: []*stream{st}}, nil
	return nil
}

func (s *session) captureInfo(st *stream, a args) error {
	status := notCapturing
	if c := st.capture; c != nil {
		if status = capturing; c.invalid {
			status = captureInvalid
		}
		s.putOptional(a[2], 8, c.id)
	}
	return s.putInt(a[1], status)
}

func (c *graphCapture) invalidate(status hip.Status, reason string) error {
	c.invalid = true
	return failure(status, "%s", reason)
}

func (s *session) captureTask(st *stream, t task) error {
	if st.capture.invalid {
		return hip.CaptureInvalidated
	}
	st.frontier = []*node{s.addNode(st.capture.graph, &node{task: t, kind: kindOf(t), after: st.frontier})}
	return nil
}

// join makes a stream's next work follow some nodes, which draws the stream into the capture.
func (c *graphCapture) join(st *stream, nodes []*node) error {
	switch {
	case st.isNull:
		return c.invalidate(hip.CaptureImplicit, "the null stream cannot join a capture")
	case st.capture == nil:
		st.capture, st.frontier, c.streams = c, nil, append(c.streams, st)
	case st.capture != c:
		return c.invalidate(hip.CaptureMerge, "the stream and the event belong to different captures")
	}
	for _, n := range nodes {
		if !slices.Contains(st.frontier, n) {
			st.frontier = append(slices.Clip(st.frontier), n)
		}
	}
	return nil
}

func (s *session) endCapture(st *stream, a args) error {
	c := st.capture
	switch {
	case c == nil:
		return failure(hip.IllegalState, "the stream is not capturing")
	case c.streams[0] != st:
		return failure(hip.CaptureUnmatched, "a capture must end on the stream that began it")
	}
	joined := map[*node]bool{}
	for _, n := range st.frontier {
		joined[n] = true
	}
	// A captured node comes after all that it follows.
	for _, n := range slices.Backward(c.graph.nodes) {
		for _, earlier := range n.after {
			joined[earlier] = joined[earlier] || joined[n]
		}
	}
	for _, member := range c.streams {
		member.capture, member.frontier = nil, nil
	}
	c.ended = true
	s.putOptional(a[1], 8, 0)
	switch {
	case c.invalid:
		return hip.CaptureInvalidated
	case slices.ContainsFunc(c.graph.nodes, func(n *node) bool { return !joined[n] }):
		return failure(hip.CaptureUnjoined, "the stream that began the capture must wait for every stream that joined it")
	}
	return create(s, s.graphs, a[1], c.graph)
}

// refuseDuringCapture fails a call that waits for the whole device while any stream is capturing.
func (s *session) refuseDuringCapture() (err error) {
	for _, st := range s.allStreams() {
		if st.capture != nil {
			err = st.capture.invalidate(hip.CaptureUnsupported, "the device cannot be waited for while a stream is capturing")
		}
	}
	return err
}
