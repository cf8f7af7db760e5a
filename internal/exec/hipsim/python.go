package hipsim

import (
	"os"
	"path/filepath"
	"strings"
)

// pythonCalls are the simulator's own, for the Python modules in standin.
var pythonCalls = []call{
	// A tensor's memory belongs to the device, but Torch's operators on the host reach it too.
	{"cdnasimMallocShared", "void **, size_t", func(s *session, a args) error { return s.allocateFor(a, deviceMemory, true) }},
	{"cdnasimHostOperator", "hipStream_t", onStream(0, func(s *session, st *stream, _ args) error {
		s.server.noteHostOperator()
		return s.onWork(st, s.await)
	})},
	{"cdnasimDisplaceCaches", "size_t", func(s *session, a args) error {
		s.displaceCaches(a[0])
		return nil
	}},
}

// pythonEnv has Python load the modules that adapt PyTorch, and Triton load the stand-in. Triton compiles
// the library's path into its stubs, so a path that lasts saves it from compiling them for every run.
func (s *Server) pythonEnv() []string {
	return []string{
		"PYTHONPATH=" + strings.TrimSuffix(s.built+":"+os.Getenv("PYTHONPATH"), ":"),
		"TRITON_LIBHIP_PATH=" + filepath.Join(s.built, libraryLink),
	}
}
