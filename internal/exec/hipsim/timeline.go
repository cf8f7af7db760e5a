package hipsim

import (
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// maxQueued is the size of a hardware queue, in packets. A call that finds the queue full waits.
const maxQueued = 16384

// task is what a command does. With no field set it is a marker, which only takes its place in the order.
type task struct {
	kernel   *kernelTask
	transfer *transfer
	callback *callback
	// free is memory to release, in the order of a stream.
	free *region
}

// command is a task in a hardware queue.
type command struct {
	task
	// number counts the commands of the session, in the order in which they were queued.
	number int64
	queue  *queue
	stream *stream
	// after lists the commands that must end first, besides those ahead in the queue.
	after []*command
	// watched says that the host can see the command's end without making a call.
	watched       bool
	started, done bool
	// awake says that the command was queued behind a kernel, and afterMarker directly behind a marker.
	awake, afterMarker bool
	// endUS is infinite while a kernel is in flight beside others, and pending is then set.
	startUS, endUS float64
	pending        *gpu.Pending
	result         *gpu.Result
}

// queue is a hardware queue. It runs its commands one after another, whichever streams they come from.
type queue struct {
	priority, users int
	commands        []*command
}

// timeline is the GPU's work in simulated time. That time passes only while the host waits or polls, so it does not
// depend on how fast the host is: commands that are queued with no wait between them are queued at the same moment.
type timeline struct {
	nowUS  float64
	queues []*queue
	// queued and watched count the commands that have not ended, and numbered all that there have been.
	queued, watched int
	numbered        int64
	// freeUS is when each copy engine is free, and exclusiveUS is the end of a kernel that has the GPU to itself.
	freeUS      [engines]float64
	exclusiveUS float64
	// inFlight lists the kernels that share the GPU. originUS is the time here at which the GPU's own clock read zero.
	inFlight []*command
	originUS float64
	// chargedNanos is the GPU time that the program's clocks have been given, or that passed while the host did its own work.
	chargedNanos uint64
	// idleSince is the program's clock when the GPU last ran or was given work from idle, and polledUS the time since then spent in polls.
	idleSince uint64
	polledUS  float64
}

// takeWaitedNanos returns the GPU time that has passed since it was last called.
func (t *timeline) takeWaitedNanos() uint64 {
	before := t.chargedNanos
	t.chargedNanos = uint64(t.nowUS * 1e3)
	return t.chargedNanos - before
}

func (t *timeline) queueState() queueState {
	switch {
	case t.watched > 0:
		return queuesWatched
	case t.queued > 0:
		return queuesBusy
	}
	return queuesIdle
}

// enqueue puts a task at the end of a queue.
func (s *session) enqueue(q *queue, from *stream, t task, after ...*command) *command {
	if s.queued == 0 {
		s.idleSince, s.polledUS = s.caller.nanos, 0
	}
	s.numbered++
	c := &command{task: t, number: s.numbered, queue: q, stream: from, watched: s.hostSees(t)}
	if n := len(q.commands); n > 0 {
		ahead := q.commands[n-1]
		c.afterMarker = ahead.task == task{}
		c.awake = ahead.kernel != nil || c.afterMarker && ahead.awake
	}
	for _, other := range after {
		if other != nil && !other.done && other.queue != q {
			c.after = append(c.after, other)
		}
	}
	q.commands, s.queued = append(q.commands, c), s.queued+1
	if c.watched {
		s.watched++
	}
	return c
}

func (s *session) hostSees(t task) bool {
	return t.callback != nil || t.transfer != nil && t.transfer.dst.hostSees() || t.kernel != nil && t.kernel.hostSees
}

// await runs the GPU until some commands have ended. Nil stands for one that has.
func (s *session) await(goals ...*command) error {
	s.polledUS = 0
	return s.run(goals, math.Inf(1))
}

func (s *session) lastCommands() (last []*command) {
	for _, q := range s.queues {
		if n := len(q.commands); n > 0 {
			last = append(last, q.commands[n-1])
		}
	}
	return last
}

func (s *session) awaitAll() error { return s.await(s.lastCommands()...) }

// poll answers a query. Each one lets a little time pass, more as they go on, so that a polling loop ends soon.
// If the host has been at other work for long, the GPU first gets that time, which the program's clocks already show.
func (s *session) poll(goals ...*command) error {
	const leastStepUS, growth, longNanos = 0.5, 1.0 / 32, 1e6
	if away := s.caller.nanos - min(s.idleSince, s.caller.nanos); away >= longNanos {
		if err := s.run(goals, s.nowUS+float64(away)/1e3); err != nil {
			return err
		}
		s.takeWaitedNanos()
	}
	step := max(leastStepUS, s.polledUS*growth)
	s.polledUS += step
	if err := s.run(goals, s.nowUS+step); err != nil || ended(goals) {
		return err
	}
	return hip.NotReady
}

const catchUpCall = "cdnasimCatchUp"

// catchUp runs the GPU for a while, for a program that has stopped making calls.
func (s *session) catchUp(args) error {
	const sliceUS = 100
	return s.run(s.lastCommands(), s.nowUS+sliceUS)
}

func ended(commands []*command) bool {
	return !slices.ContainsFunc(commands, func(c *command) bool { return c != nil && !c.done })
}

// run lets simulated time pass until the goals have ended, or up to a limit.
func (s *session) run(goals []*command, limitUS float64) error {
	if ended(goals) {
		return s.broken
	}
	for s.broken == nil && !ended(goals) && s.client.err == nil {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if c := s.earliest(s.isOver); c != nil {
			s.complete(c)
		} else if c := s.earliest(s.canStart); c != nil {
			s.start(c, goals, limitUS)
		} else if s.nowUS >= limitUS {
			break
		} else {
			s.passTime(limitUS)
		}
	}
	if s.broken != nil {
		s.abandon()
	}
	s.idleSince = s.caller.nanos + uint64(s.nowUS*1e3) - s.chargedNanos
	return s.broken
}

// earliest returns the first command to have been queued, of those at the heads of the queues that pass a test.
func (t *timeline) earliest(passes func(*command) bool) (first *command) {
	for _, q := range t.queues {
		if len(q.commands) > 0 && (first == nil || q.commands[0].number < first.number) && passes(q.commands[0]) {
			first = q.commands[0]
		}
	}
	return first
}

func (t *timeline) isOver(c *command) bool { return c.started && c.endUS <= t.nowUS }

func (t *timeline) canStart(c *command) bool {
	switch {
	case c.started || !ended(c.after):
		return false
	case c.kernel != nil:
		return t.nowUS >= t.exclusiveUS && len(t.inFlight) < gpu.MaxInFlight
	case c.transfer != nil:
		return t.nowUS >= t.freeUS[c.transfer.engine()]
	}
	return true
}

func (s *session) start(c *command, goals []*command, limitUS float64) {
	c.started, c.startUS, c.endUS = true, s.nowUS, s.nowUS
	switch {
	case c.kernel != nil:
		if c.afterMarker {
			c.startUS += s.server.config.MarkerGapUS
			c.endUS = c.startUS
		}
		// A host that only polls may yet queue a kernel for the idle CUs, which this one may even be waiting for.
		polls := !math.IsInf(limitUS, 1)
		leavesRoom := polls && c.kernel.workgroups() < float64(s.dev.CUs())
		alone := s.fillsGPU(c.kernel) || !leavesRoom && s.isAlone(c, goals)
		// A launch that runs alone may be undone and run again, which a host that is watching its memory must not see.
		s.startKernel(c, len(s.inFlight) == 0 && alone && (!c.watched || s.caller.name != catchUpCall))
	case c.transfer != nil:
		c.endUS += c.transfer.durationUS(s.dev)
		s.freeUS[c.transfer.engine()] = c.endUS
	}
}

// isAlone reports whether no other kernel can start before a kernel ends: every other that is queued waits for it,
// and so does the host, which could otherwise queue more.
func (t *timeline) isAlone(kernel *command, goals []*command) bool {
	// heldFrom has the number of each queue's first command that waits for the kernel.
	heldFrom, next := map[*queue]int64{kernel.queue: kernel.number}, map[*queue]int{}
	held := func(c *command) bool {
		if c == nil || c.done {
			return false
		}
		from, ok := heldFrom[c.queue]
		return ok && c.number >= from
	}
	for {
		var c *command
		for _, q := range t.queues {
			if _, isHeld := heldFrom[q]; !isHeld && next[q] < len(q.commands) && (c == nil || q.commands[next[q]].number < c.number) {
				c = q.commands[next[q]]
			}
		}
		switch {
		case c == nil:
			return slices.ContainsFunc(goals, held)
		case slices.ContainsFunc(c.after, held):
			heldFrom[c.queue] = c.number
		case c.kernel != nil && !c.started:
			return false
		default:
			next[c.queue]++
		}
	}
}

// passTime goes on to the next end of a command, or to a limit.
func (s *session) passTime(untilUS float64) {
	for _, q := range s.queues {
		if len(q.commands) > 0 && q.commands[0].started {
			untilUS = min(untilUS, q.commands[0].endUS)
		}
	}
	if len(s.inFlight) > 0 {
		s.gpu.RunUntil(s.ctx, untilUS-s.originUS)
		// The end of a kernel is known a little ahead, since its write-back comes on top.
		if i := slices.IndexFunc(s.inFlight, func(c *command) bool { return c.pending.Done() }); i >= 0 {
			c := s.inFlight[i]
			s.inFlight = slices.Delete(s.inFlight, i, i+1)
			s.collectKernel(c)
			return
		}
	}
	if s.ctx.Err() == nil {
		s.nowUS = untilUS
	}
}

// complete ends the command at the head of its queue. Copies and callbacks take effect only now, so that a missing wait shows.
func (s *session) complete(c *command) {
	var err error
	switch {
	case c.kernel != nil:
		err = s.finishKernel(c)
	case c.transfer != nil:
		err = s.move(c.transfer)
		s.server.noteTransfer(s.process, c)
	case c.callback != nil:
		s.client.callBack(c.callback.op, c.callback.function, c.callback.data, c.callback.stream, s.takeWaitedNanos())
	case c.free != nil:
		err = s.release(c.free)
	}
	if s.retire(c); err != nil && s.client.err == nil {
		s.breakDevice(hip.IllegalAddress, "a queued command uses memory that has been freed: "+err.Error())
	}
}

func (t *timeline) retire(c *command) {
	c.queue.commands[0] = nil
	c.queue.commands, t.queued = c.queue.commands[1:], t.queued-1
	if c.watched {
		t.watched--
	}
	c.done, c.task, c.after, c.pending, c.result = true, task{}, nil, nil, nil
}

// abandon drops all work, after a fault.
func (s *session) abandon() {
	for _, c := range s.inFlight {
		c.pending.Stop(s.broken)
	}
	for _, c := range s.inFlight {
		_, _ = c.pending.Wait(s.ctx)
	}
	s.inFlight = nil
	for _, q := range s.queues {
		for len(q.commands) > 0 {
			s.retire(q.commands[0])
		}
	}
}

// breakDevice makes every later call that needs the GPU fail, and says why.
func (s *session) breakDevice(status hip.Status, reason string) {
	s.broken = status
	s.server.logf("%s", reason)
	s.server.noteFault(reason)
}
