package hipsim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// perThreadSuffix ends the name of a call for which the null stream means the thread's own.
const perThreadSuffix = "_spt"

// session is one process's view of its GPU.
type session struct {
	ctx    context.Context
	server *Server
	client *client
	dev    *device.Device
	gpu    *gpu.GPU
	// process is the number by which the report knows this session.
	process int
	// caller is the call that is being served, and perThread says that its name had perThreadSuffix.
	caller    request
	perThread bool
	timeline
	// broken is set once a kernel has faulted. As on hardware, the device is of no use after that.
	broken error
	// limits is by hipLimit_t.
	limits [limitCount]uint64
	// deviceFlags is what hipSetDeviceFlags was given.
	deviceFlags int

	memory
	lastHandle     uint64
	createdStreams int
	streams        map[uint64]*stream
	// defaultStreams holds the null stream at 0, and the threads' own by their numbers.
	defaultStreams map[uint64]*stream
	events         map[uint64]*event
	graphs         map[uint64]*graph
	instances      map[uint64]*graph
	nodes          map[uint64]*node
	modules        map[uint64]*module
	functions      map[uint64]*function
	// binaries and symbols hold what the compiler registered, by address in the program.
	binaries map[uint64]*module
	symbols  map[uint64]*symbol
}

func newSession(ctx context.Context, server *Server, c *client) *session {
	return &session{
		ctx: ctx, server: server, process: server.noteProcess(), client: c, dev: server.config.Device, lastHandle: 0x1000, limits: defaultLimits,
		memory:  memory{freed: map[uint64][]uint64{}},
		streams: map[uint64]*stream{}, defaultStreams: map[uint64]*stream{}, events: map[uint64]*event{},
		graphs: map[uint64]*graph{}, instances: map[uint64]*graph{}, nodes: map[uint64]*node{}, modules: map[uint64]*module{},
		functions: map[uint64]*function{}, binaries: map[uint64]*module{}, symbols: map[uint64]*symbol{},
	}
}

// call is a function of HIP: its name, its C parameters, and what it does.
type call struct {
	name, params string
	serve        func(*session, args) error
}

func calls() []call {
	return slices.Concat(deviceCalls, memoryCalls, hostMemoryCalls, copyCalls, streamCalls, eventCalls, captureCalls, graphCalls,
		moduleCalls, functionCalls, launchCalls, pythonCalls)
}

var handlers = sync.OnceValue(func() map[string]func(*session, args) error {
	byName := map[string]func(*session, args) error{
		"__hipRegisterFunction":    (*session).register,
		"__hipRegisterVar":         (*session).register,
		"__hipRegisterManagedVar":  (*session).registerManaged,
		"__hipUnregisterFatBinary": (*session).unregister,
		catchUpCall:                (*session).catchUp,
		"cdnasimFinish":            func(s *session, _ args) error { return s.awaitAll() },
	}
	for _, c := range calls() {
		byName[c.name] = c.serve
	}
	return byName
})

func (s *session) serve() {
	defer s.unmapAll()
	for {
		if s.caller = s.client.next(); s.client.err != nil {
			return
		}
		var name string
		name, s.perThread = strings.CutSuffix(s.caller.name, perThreadSuffix)
		status := s.status(name, s.handle(name, s.caller.args))
		s.client.finishCall(status, s.takeWaitedNanos(), s.queueState())
	}
}

func (s *session) handle(name string, a args) error {
	if before := s.server.config.BeforeCall; before != nil {
		if status := before(name); status != hip.Success {
			return status
		}
	}
	serve, ok := handlers()[name]
	if !ok && strings.HasPrefix(name, "hiprtc") {
		return failure(hip.NotSupported, "compiling at run time needs ROCm's libhiprtc: put its folder in LD_LIBRARY_PATH")
	} else if !ok {
		return failure(hip.NotSupported, "this call is not supported")
	}
	if s.gpu == nil {
		var err error
		if s.gpu, err = gpu.New(s.dev, s.server.config.Options); err != nil {
			return err
		}
	}
	return serve(s, a)
}

// status turns a call's outcome into what the program sees. An error that says more than its status is logged.
func (s *session) status(name string, err error) hip.Status {
	if err == nil || s.client.err != nil {
		return hip.Success
	}
	status, ok := errors.AsType[hip.Status](err)
	if !ok {
		status = hip.Unknown
	}
	if err.Error() != status.Error() && s.ctx.Err() == nil {
		s.server.logf("%s: %v", name, err)
	}
	if status == hip.NotSupported {
		s.server.noteUnsupported(name)
	}
	return status
}

// explained is a status with the reason for it.
type explained struct {
	status hip.Status
	reason string
}

func (e explained) Error() string { return e.reason }
func (e explained) Unwrap() error { return e.status }

func failure(status hip.Status, format string, values ...any) error {
	return explained{status, fmt.Sprintf(format, values...)}
}

var errNullResult = failure(hip.InvalidValue, "the pointer for the result is null")

// put stores a result of size bytes in the program.
func (s *session) put(address uint64, size int, value uint64) error {
	return s.putBytes(address, binary.LittleEndian.AppendUint64(nil, value)[:size])
}

func (s *session) putInt(address uint64, value int) error { return s.put(address, 4, uint64(value)) }
func (s *session) putWord(address, value uint64) error    { return s.put(address, 8, value) }

func (s *session) putBytes(address uint64, data []byte) error {
	if address == 0 {
		return errNullResult
	}
	s.client.write(address, data)
	return nil
}

// putOptional stores a result that the caller may decline with a null pointer.
func (s *session) putOptional(address uint64, size int, value uint64) {
	_ = s.put(address, size, value)
}

// create files a value under a new handle, and gives the handle to the program.
func create[T any](s *session, table map[uint64]T, result uint64, value T) error {
	if result == 0 {
		return errNullResult
	}
	handle := s.newHandle()
	table[handle] = value
	return s.putWord(result, handle)
}

func (s *session) newHandle() uint64 {
	s.lastHandle += 16
	return s.lastHandle
}

func lookup[T any](table map[uint64]T, kind string, handle uint64) (T, error) {
	value, ok := table[handle]
	if !ok {
		return value, failure(hip.InvalidHandle, "%#x is no %s, or has been destroyed", handle, kind)
	}
	return value, nil
}

func destroy[T any](table map[uint64]T, kind string, handle uint64) error {
	_, err := lookup(table, kind, handle)
	delete(table, handle)
	return err
}

// accept serves a hint or a setting that changes nothing in the simulator.
func accept(*session, args) error { return nil }

// answer serves a call whose only result is a fixed int.
func answer(value int) func(*session, args) error {
	return func(s *session, a args) error { return s.putInt(a[0], value) }
}
