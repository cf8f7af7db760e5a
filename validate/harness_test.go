package validate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/launch"
)

// TestMain lets the test binary play the worker, a recorder to be killed, and rocprofv3.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "rocprofv3":
		if err := standInProfiler(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "rocprofv3: error:", err)
			os.Exit(1)
		}
	case len(os.Args) == 3 && os.Args[1] == "work":
		Work(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "record":
		if _, err := Record(context.Background(), testMachine(), os.Args[2], threeLaunches()); err != nil {
			os.Exit(1)
		}
	default:
		os.Exit(m.Run())
	}
}

func testMachine() Machine {
	self, _ := os.Executable()
	return Machine{Worker: []string{self, "work"}, NoCounters: true}
}

// small is an MI300X cut down so that the suite simulates in a moment.
func small() *device.Device {
	dev, err := device.Load("testdata/small.json")
	if err != nil {
		panic(err)
	}
	return dev
}

func threeLaunches() Options {
	return Options{GPU: small(), Quick: true, Target: &launch.Entry{Target: "testdata/three.jsonl"}}
}

// serve makes the simulator the GPU of every process that the test starts.
func serve(t *testing.T, config hipsim.Config) *hipsim.Server {
	t.Helper()
	hiptest.NeedStandIn(t)
	if config.Device == nil {
		config.Device = small()
	}
	server, err := hipsim.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = server.Close() })
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return server
}
