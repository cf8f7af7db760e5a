package hipsim

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// nodeKind is a hipGraphNodeType.
type nodeKind int

const (
	kernelNode nodeKind = iota
	copyNode
	fillNode
	hostNode
	childNode
	emptyNode
	waitNode
	recordNode
)

// graph is a graph or, with each node behind all that it follows, an instance of one.
type graph struct{ nodes []*node }

type node struct {
	task
	kind nodeKind
	// handle names the node. The copy of a node in an instance has the same.
	handle uint64
	after  []*node
	event  *event
	child  *graph
}

func kindOf(t task) nodeKind {
	switch {
	case t.kernel != nil:
		return kernelNode
	case t.transfer != nil && t.transfer.pattern != nil:
		return fillNode
	case t.transfer != nil:
		return copyNode
	case t.callback != nil:
		return hostNode
	}
	return emptyNode
}

func (s *session) addNode(g *graph, n *node) *node {
	n.handle = s.newHandle()
	g.nodes, s.nodes[n.handle] = append(g.nodes, n), n
	return n
}

// instantiate copies a graph, with its nodes in an order in which they can be queued.
func (g *graph) instantiate() (*graph, error) {
	instance, copies, visiting := &graph{}, map[*node]*node{}, map[*node]bool{}
	var visit func(n *node) bool
	visit = func(n *node) bool {
		if copies[n] != nil || visiting[n] {
			return copies[n] != nil
		}
		visiting[n] = true
		twin := *n
		twin.after = nil
		for _, earlier := range n.after {
			if !visit(earlier) {
				return false
			}
			twin.after = append(twin.after, copies[earlier])
		}
		copies[n], instance.nodes = &twin, append(instance.nodes, &twin)
		return true
	}
	for _, n := range g.nodes {
		if !visit(n) {
			return nil, failure(hip.InvalidValue, "the graph's dependencies form a cycle")
		}
	}
	return instance, nil
}

func (s *session) launchGraph(st *stream, a args) error {
	instance, err := lookup(s.instances, "executable graph", a[0])
	if err == nil {
		err = s.submit(st, task{})
	}
	if err != nil {
		return err
	}
	if st.capture != nil {
		st.frontier[0].kind, st.frontier[0].child = childNode, instance
		return nil
	}
	return s.submit(st, task{}, s.enqueueGraph(instance, st, st.last)...)
}

// enqueueGraph queues an instance's nodes behind a command, and returns the last of them in each queue.
// A chain of nodes stays in one hardware queue, and each further branch takes the next.
func (s *session) enqueueGraph(instance *graph, st *stream, first *command) (last []*command) {
	commands, continued := map[*node]*command{}, map[*command]bool{}
	branches := 0
	for _, n := range instance.nodes {
		after := []*command{first}
		if len(n.after) > 0 {
			after = nil
		}
		for _, earlier := range n.after {
			after = append(after, commands[earlier])
		}
		var q *queue
		if i := slices.IndexFunc(after, func(c *command) bool { return !continued[c] }); i >= 0 {
			q, continued[after[i]] = after[i].queue, true
		} else {
			queues := s.queuesOf(st.priority, hardwareQueues())
			branches++
			q = queues[(slices.Index(queues, first.queue)+branches)%len(queues)]
		}
		if n.kind == waitNode {
			after = append(after, n.event.command)
		}
		c := s.enqueue(q, st, n.task, after...)
		switch n.kind {
		case recordNode:
			n.event.tie(c)
		case childNode:
			c = s.enqueue(q, st, task{}, s.enqueueGraph(n.child, st, c)...)
		default:
		}
		commands[n] = c
		last = append(slices.DeleteFunc(last, func(other *command) bool { return other.queue == q }), c)
	}
	return last
}
