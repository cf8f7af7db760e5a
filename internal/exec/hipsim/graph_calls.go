package hipsim

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

const (
	nodeParams = "hipGraphNode_t *, hipGraph_t, const hipGraphNode_t *, size_t"
	// maxListedNodes bounds a list of nodes that is read from the program.
	maxListedNodes = 1 << 20
)

var graphCalls = []call{
	{"hipGraphCreate", "hipGraph_t *, unsigned", func(s *session, a args) error { return create(s, s.graphs, a[0], &graph{}) }},
	{"hipGraphDestroy", "hipGraph_t", onGraph(0, (*session).destroyGraph)},
	{"hipGraphClone", "hipGraph_t *, hipGraph_t", onGraph(1, (*session).cloneGraph)},
	{"hipGraphGetNodes", "hipGraph_t, hipGraphNode_t *, size_t *", onGraph(0, (*session).getNodes)},
	{"hipGraphAddDependencies", "hipGraph_t, const hipGraphNode_t *, const hipGraphNode_t *, size_t", onGraph(0, (*session).addDependencies)},
	{"hipGraphAddKernelNode", nodeParams + ", const hipKernelNodeParams *", adding((*session).readKernelNode)},
	{"hipGraphAddMemcpyNode", nodeParams + ", const hipMemcpy3DParms *", adding(transferNode((*session).readCopy3D))},
	{"hipGraphAddMemcpyNode1D", nodeParams + ", " + copyParams, adding(transferNode((*session).readCopy))},
	{"hipGraphAddMemsetNode", nodeParams + ", const hipMemsetParams *", adding(transferNode((*session).readFillParams))},
	{"hipGraphAddHostNode", nodeParams + ", const hipHostNodeParams *", adding((*session).readHostNode)},
	{"hipGraphAddChildGraphNode", nodeParams + ", hipGraph_t", adding((*session).readChildNode)},
	{"hipGraphAddEmptyNode", nodeParams, adding(func(*session, args) (*node, error) { return &node{kind: emptyNode}, nil })},
	{"hipGraphAddEventRecordNode", nodeParams + ", hipEvent_t", adding(eventNode(recordNode))},
	{"hipGraphAddEventWaitNode", nodeParams + ", hipEvent_t", adding(eventNode(waitNode))},
	{"hipGraphNodeGetType", "hipGraphNode_t, hipGraphNodeType *", (*session).getNodeType},
	{"hipGraphKernelNodeSetParams", "hipGraphNode_t, const hipKernelNodeParams *", func(s *session, a args) error { return s.setKernel(s.nodes[a[0]], a[1]) }},
	{"hipGraphInstantiate", "hipGraphExec_t *, hipGraph_t, hipGraphNode_t *, char *, size_t", onGraph(1, (*session).instantiate)},
	{"hipGraphInstantiateWithFlags", "hipGraphExec_t *, hipGraph_t, unsigned long long", onGraph(1, (*session).instantiate)},
	{"hipGraphExecKernelNodeSetParams", "hipGraphExec_t, hipGraphNode_t, const hipKernelNodeParams *", (*session).setInstanceKernel},
	{"hipGraphExecUpdate", "hipGraphExec_t, hipGraph_t, hipGraphNode_t *, hipGraphExecUpdateResult *", onGraph(1, (*session).updateInstance)},
	{"hipGraphExecDestroy", "hipGraphExec_t", func(s *session, a args) error { return destroy(s.instances, "executable graph", a[0]) }},
	{"hipGraphUpload", "hipGraphExec_t, hipStream_t", accept},
	{"hipGraphLaunch", "hipGraphExec_t, hipStream_t", onStream(1, (*session).launchGraph)},
}

func onGraph(arg int, serve func(*session, *graph, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		if s.graphs[a[arg]] == nil {
			return failure(hip.InvalidValue, "%#x is no graph, or has been destroyed", a[arg])
		}
		return serve(s, s.graphs[a[arg]], a)
	}
}

func (s *session) destroyGraph(g *graph, a args) error {
	for _, n := range g.nodes {
		delete(s.nodes, n.handle)
	}
	return destroy(s.graphs, "graph", a[0])
}

func (s *session) cloneGraph(g *graph, a args) error {
	ordered, err := g.instantiate()
	if err != nil {
		return err
	}
	clone := &graph{}
	for _, n := range ordered.nodes {
		s.addNode(clone, n)
	}
	return create(s, s.graphs, a[0], clone)
}

func (s *session) getNodes(g *graph, a args) error {
	count := uint64(len(g.nodes))
	if a[1] != 0 && a[2] != 0 {
		count = min(count, s.client.readInt(a[2], 8))
		for i, n := range g.nodes[:count] {
			s.putOptional(a[1]+8*uint64(i), 8, n.handle)
		}
	}
	return s.putWord(a[2], count)
}

func (s *session) getNodeType(a args) error {
	n, err := lookup(s.nodes, "node", a[0])
	if err != nil {
		return err
	}
	return s.putInt(a[1], int(n.kind))
}

// readNodes reads a list of nodes, which must be a graph's own.
func (s *session) readNodes(g *graph, list, count uint64) ([]*node, error) {
	if count > maxListedNodes || list == 0 && count > 0 {
		return nil, failure(hip.InvalidValue, "the list of nodes is null or too long")
	}
	nodes := make([]*node, count)
	for i := range nodes {
		if nodes[i] = s.nodes[s.client.readInt(list+8*uint64(i), 8)]; !slices.Contains(g.nodes, nodes[i]) {
			return nil, failure(hip.InvalidValue, "dependency %d is not a node of this graph", i)
		}
	}
	return nodes, nil
}

func (s *session) addDependencies(g *graph, a args) error {
	from, fromErr := s.readNodes(g, a[1], a[3])
	to, toErr := s.readNodes(g, a[2], a[3])
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	for i, n := range to {
		n.after = append(slices.Clip(n.after), from[i])
	}
	return nil
}

// adding serves a call that adds a node. read gets the arguments that follow the node's dependencies.
func adding(read func(*session, args) (*node, error)) func(*session, args) error {
	return onGraph(1, func(s *session, g *graph, a args) error {
		n, err := read(s, args{a[4], a[5], a[6], a[7]})
		if err == nil {
			n.after, err = s.readNodes(g, a[2], a[3])
		}
		if err != nil {
			return err
		}
		return s.putWord(a[0], s.addNode(g, n).handle)
	})
}

var errNullParams = failure(hip.InvalidValue, "the pointer to the parameters is null")

// kernelNodeParams is a hipKernelNodeParams.
type kernelNodeParams struct {
	Block           [4]uint32
	Extra, Function uint64
	Grid            [4]uint32
	Params          uint64
	LDS             uint32
}

func (s *session) readKernelNode(a args) (*node, error) {
	if a[0] == 0 {
		return nil, errNullParams
	}
	p := decode[kernelNodeParams](s.client, a[0])
	// The function may be one of a module, or one that the compiler registered.
	f := s.functions[p.Function]
	if f == nil {
		var err error
		if f, err = s.registeredFunction(p.Function); err != nil {
			return nil, err
		}
	}
	r := launchRequest{lds: uint64(p.LDS), params: p.Params, extra: p.Extra}
	for axis := range r.grid {
		r.grid[axis], r.block[axis] = int(p.Grid[axis]), int(p.Block[axis])
	}
	k, err := s.prepareKernel(f, r)
	return &node{task: task{kernel: k}}, err
}

func transferNode(read transferReader) func(*session, args) (*node, error) {
	return func(s *session, a args) (*node, error) {
		t, err := read(s, a)
		return &node{task: task{transfer: t}, kind: kindOf(task{transfer: t})}, err
	}
}

func (s *session) readHostNode(a args) (*node, error) {
	if a[0] == 0 {
		return nil, errNullParams
	}
	p := decode[[2]uint64](s.client, a[0])
	if p[0] == 0 {
		return nil, failure(hip.InvalidValue, "the function is null")
	}
	return &node{task: task{callback: &callback{op: opHostFunction, function: p[0], data: p[1]}}, kind: hostNode}, nil
}

func (s *session) readChildNode(a args) (*node, error) {
	child, err := lookup(s.graphs, "graph", a[0])
	if err == nil {
		child, err = child.instantiate()
	}
	return &node{kind: childNode, child: child}, err
}

func eventNode(kind nodeKind) func(*session, args) (*node, error) {
	return func(s *session, a args) (*node, error) {
		e, err := lookup(s.events, "event", a[0])
		return &node{kind: kind, event: e}, err
	}
}

func (s *session) setKernel(n *node, params uint64) error {
	if n == nil || n.kind != kernelNode {
		return failure(hip.InvalidValue, "the node is not a kernel's, or not of this graph")
	}
	changed, err := s.readKernelNode(args{params})
	if err == nil {
		n.task = changed.task
	}
	return err
}

func (s *session) instantiate(g *graph, a args) error {
	instance, err := g.instantiate()
	if err != nil {
		return err
	}
	return create(s, s.instances, a[0], instance)
}

func (s *session) setInstanceKernel(a args) error {
	instance, err := lookup(s.instances, "executable graph", a[0])
	if err != nil {
		return err
	}
	var found *node
	if i := slices.IndexFunc(instance.nodes, func(n *node) bool { return n.handle == a[1] }); i >= 0 {
		found = instance.nodes[i]
	}
	return s.setKernel(found, a[2])
}

// updateInstance takes over the parameters of a graph that has the instance's shape.
func (s *session) updateInstance(g *graph, a args) error {
	const updated, topologyChanged = 0, 2
	instance, err := lookup(s.instances, "executable graph", a[0])
	fresh, cycleErr := g.instantiate()
	if err := cmp.Or(err, cycleErr); err != nil {
		return err
	}
	s.putOptional(a[2], 8, 0)
	if !slices.EqualFunc(instance.nodes, fresh.nodes, func(a, b *node) bool { return a.kind == b.kind && len(a.after) == len(b.after) }) {
		s.putOptional(a[3], 4, topologyChanged)
		return hip.GraphUpdateFailure
	}
	for i, n := range fresh.nodes {
		n.handle = instance.nodes[i].handle
	}
	instance.nodes = fresh.nodes
	s.putOptional(a[3], 4, updated)
	return nil
}
