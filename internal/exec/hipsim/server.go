// Package hipsim runs compiled HIP programs on the simulator. A small C library stands in for libamdhip64 and
// forwards each call over a Unix socket; this package serves the calls, with one simulated GPU for each process.
//
// # The C library
//
// The library stands in for libamdhip64.so.6 and .so.7. Its source is embedded, is built into the user's cache folder,
// and is injected with LD_PRELOAD and LD_LIBRARY_PATH. The socket lies in a private temporary folder.
// CDNASIM_TIME_STRETCH=1000 is set for programs that put a time limit on another process, as cdnasim validate does.
//
// Pinned and managed memory is shared with the program at its device address. Registered memory is copied to the GPU
// before each kernel, and back after it. Using freed memory is a fault until an allocation of the same size gets its
// address.
//
// To support another call, add a line to one of this package's tables with its C parameters and a Go function. The C
// side is generated from the tables, and a test compiles it against the real headers.
package hipsim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/capture"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
	"github.com/cdnasim/cdnasim/launch"
)

// timeStretch is how much longer than on hardware a program should be prepared to wait.
const timeStretch = 1000

// ErrPlatform means that this operating system cannot run HIP programs.
var ErrPlatform = errors.New("HIP programs run only on Linux")

// Config sets up a Server.
type Config struct {
	Device  *device.Device
	Options gpu.Options
	// Check looks for missing waits, races and hazards in the first launch of each kernel and shape.
	Check bool
	// ValuesOnly leaves the launches untimed.
	ValuesOnly bool
	// Capture, if set, is given each launch before it starts.
	Capture *capture.Folder
	// KernelStamps times the two events of an Ext launch as ROCm 6.2 does: from the kernel's own start to its end.
	// Later releases count from the end of the start event's marker, which is MarkerGapUS before the kernel starts.
	KernelStamps bool
	MarkerGapUS  float64
	// Log takes the explanation of each failed call.
	Log io.Writer
	// BeforeCall, if set, sees each call's name first. A status other than Success is returned in its place.
	BeforeCall func(name string) hip.Status
	// BeforeLaunch and AfterLaunch, if set, surround each simulated launch.
	BeforeLaunch func(*gpu.GPU)
	AfterLaunch  func(*launch.Launch, *gpu.Result)
}

// Server serves the programs that are started with its environment.
type Server struct {
	config Config
	// folder is private to this server. built holds the stand-in, and usually outlasts it.
	folder, built string
	listener      net.Listener
	cancel        context.CancelFunc
	sessions      sync.WaitGroup

	record
	logged map[string]bool
}

// Start builds the stand-in if need be, and listens in a folder that only this user can enter.
func Start(ctx context.Context, config Config) (*Server, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w, and this is %s", ErrPlatform, runtime.GOOS)
	}
	config.Options.Values, config.Options.ValuesFirst = true, !config.Options.Exact
	folder, err := os.MkdirTemp(temporaryRoot(), "cdnasim-")
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, folder: folder, record: record{groups: map[groupKey]*group{}}, logged: map[string]bool{}}
	s.config.Options.Progress, s.config.Options.ValuesProgress = s.progressOf("simulating"), s.progressOf("computing the values of")
	if err = s.linkLibrary(ctx); err == nil {
		s.listener, err = net.Listen("unix", filepath.Join(folder, "socket"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.sessions.Go(func() { s.accept(ctx) })
	return s, nil
}

// temporaryRoot avoids a folder that is too long for a socket's address or that LD_PRELOAD cannot spell.
func temporaryRoot() string {
	const maxRootBytes = 70
	if root := os.TempDir(); filepath.IsAbs(root) && len(root) <= maxRootBytes && !strings.ContainsAny(root, " :;$") {
		return root
	}
	return "/tmp"
}

func (s *Server) linkLibrary(ctx context.Context) (err error) {
	if s.built, err = buildLibrary(ctx, s.folder); err != nil || s.built == s.folder {
		return err
	}
	for _, name := range []string{library6, library7, libraryLink} {
		if err := os.Symlink(filepath.Join(s.built, name), filepath.Join(s.folder, name)); err != nil {
			return err
		}
	}
	return nil
}

// Env returns the variables to add to a program's environment.
// Preloading wins over a path that was compiled into the program; the search path serves dlopen.
func (s *Server) Env() []string {
	first := filepath.Join(s.folder, library6)
	preload := strings.TrimSpace(os.Getenv("LD_PRELOAD") + " " + first + " " + filepath.Join(s.folder, library7))
	return append(s.pythonEnv(),
		"CDNASIM_SOCKET="+s.listener.Addr().String(),
		"LD_PRELOAD="+preload,
		"LD_LIBRARY_PATH="+strings.TrimSuffix(s.folder+":"+os.Getenv("LD_LIBRARY_PATH"), ":"),
		hip.LibraryEnv+"="+first,
		fmt.Sprint(hip.StretchEnv, "=", timeStretch),
		hip.PartitionEnv+"="+s.config.Device.Partition.String(),
	)
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.sessions.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			newSession(ctx, s, newClient(conn)).serve()
		})
	}
}

// Close drops every connection, removes the folder, and returns what the programs did.
func (s *Server) Close() (*summary.Report, error) {
	s.cancel()
	err := s.listener.Close()
	s.sessions.Wait()
	return s.finish(&s.config), errors.Join(err, os.RemoveAll(s.folder))
}

// logf prints a message once, however often a program repeats its mistake.
func (s *Server) logf(format string, values ...any) {
	const maxMessages = 100
	message := fmt.Sprintf(format, values...)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.config.Log != nil && !s.logged[message] && len(s.logged) < maxMessages {
		s.logged[message] = true
		fmt.Fprintln(s.config.Log, "cdnasim:", message)
	}
}
