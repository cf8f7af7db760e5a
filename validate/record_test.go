package validate

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// faultInjector counts the processes that start HIP, and lets a test act on the calls of each.
type faultInjector struct {
	mutex   sync.Mutex
	process int
	act     func(process int, call string) hip.Status
}

func (s *faultInjector) set(act func(process int, call string) hip.Status) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.process, s.act = 0, act
}

func (s *faultInjector) before(call string) hip.Status {
	s.mutex.Lock()
	if call == "hipInit" {
		s.process++
	}
	process, act := s.process, s.act
	s.mutex.Unlock()
	if act == nil {
		return hip.Success
	}
	return act(process, call)
}

// withoutSecondRow saves a recording that has only that row left to measure.
func withoutSecondRow(t *testing.T, whole *Recording, path string) *recording.File {
	partial := *whole.file
	partial.Rows = []*recording.Row{partial.Rows[0], {Case: partial.Rows[1].Case}, partial.Rows[2]}
	require.NoError(t, partial.Write(path))
	return &partial
}

// resume repeats the recording without faults. It must time only the rows that lack a time, and end whole.
func resume(t *testing.T, s *faultInjector, path string, whole []byte, missing int) {
	t.Helper()
	saved, err := ReadRecording(path)
	require.NoError(t, err)
	require.Len(t, saved.Summary().Failures, missing)
	s.set(nil)
	_, err = Record(t.Context(), testMachine(), path, threeLaunches())
	require.NoError(t, err)
	assert.Equal(t, 1+missing, s.process)
	resumed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(whole), string(resumed))
}

func TestEveryFailureLeavesARecordingThatResumes(t *testing.T) {
	s, folder := &faultInjector{}, t.TempDir()
	serve(t, hipsim.Config{BeforeCall: s.before})
	calls := map[string]bool{}
	s.set(func(_ int, call string) hip.Status {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		calls[call] = true
		return hip.Success
	})
	clean, err := Record(t.Context(), testMachine(), filepath.Join(folder, "whole.json"), threeLaunches())
	require.NoError(t, err)
	require.Equal(t, 3, clean.Summary().Verified)
	whole, err := os.ReadFile(filepath.Join(folder, "whole.json"))
	require.NoError(t, err)
	require.Len(t, calls, 23, "every bound function is called")

	for _, failing := range slices.Sorted(maps.Keys(calls)) {
		t.Run(failing, func(t *testing.T) {
			path := filepath.Join(folder, failing+".json")
			withoutSecondRow(t, clean, path)
			s.set(func(process int, call string) hip.Status {
				return map[bool]hip.Status{true: hip.Unknown}[process > 1 && call == failing]
			})
			r, err := Record(t.Context(), testMachine(), path, threeLaunches())
			require.NoError(t, err)
			if failing == "hipDeviceGetAttribute" || failing == "hipDeviceGetPCIBusId" {
				assert.Empty(t, r.Summary().Failures, "what these tell is optional")
				return
			}
			assert.Regexp(t, "^second: failed: .*"+failing+" returned hipErrorUnknown", strings.Join(r.Summary().Failures, "\n"))
			resume(t, s, path, whole, 1)
		})
	}

	t.Run("hang", func(t *testing.T) {
		path, release := filepath.Join(folder, "hang.json"), make(chan struct{})
		defer close(release)
		t.Setenv(hip.StretchEnv, "3")
		s.set(func(_ int, call string) hip.Status {
			if call == "hipEventSynchronize" {
				<-release
			}
			return hip.Success
		})
		// Only the row that hangs runs under the short limit, so a slow machine cannot make another miss it.
		machine := testMachine()
		r := &recorder{Machine: machine, Options: threeLaunches(), spawner: machine.spawner(), path: path, file: withoutSecondRow(t, clean, path)}
		r.spawner.Model, r.spawner.Timeout = small(), 100*time.Millisecond
		rows, err := r.plan()
		require.NoError(t, err)
		require.NoError(t, r.time(t.Context(), rows))
		assert.Contains(t, rows[1].Error, "did not finish in 300ms")
		t.Setenv(hip.StretchEnv, "1000")
		resume(t, s, path, whole, 1)
	})

	t.Run("kill", func(t *testing.T) {
		path, started := filepath.Join(folder, "kill.json"), make(chan struct{})
		cmd := exec.Command(testMachine().Worker[0], "record", path)
		s.set(func(process int, call string) hip.Status {
			// The first process identifies the device, so the third measures the second row.
			if process == 3 && call == "hipEventSynchronize" {
				<-started
				_ = cmd.Process.Kill()
				return hip.Unknown
			}
			return hip.Success
		})
		require.NoError(t, cmd.Start())
		close(started)
		require.ErrorContains(t, cmd.Wait(), "killed")
		resume(t, s, path, whole, 2)
	})
}

func TestRecordKeepsFilesThatItCannotResume(t *testing.T) {
	serve(t, hipsim.Config{})
	for source, want := range map[string]string{"testdata/small.json": "not a recording", "internal/recording/testdata/schema1.json": "another GPU"} {
		before, err := os.ReadFile(source)
		require.NoError(t, err)
		path := testtool.File(t, "mine.json", before)
		_, err = Record(t.Context(), testMachine(), path, threeLaunches())
		assert.ErrorContains(t, err, want)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}
}

func TestHardwareWithNoModelIsRecordedButNotCompared(t *testing.T) {
	serve(t, hipsim.Config{})
	options := threeLaunches()
	options.GPU, options.Target.Kernel = nil, "first"
	_, err := Record(t.Context(), testMachine(), "", options)
	require.ErrorContains(t, err, "30 CUs, not 304")

	r, err := Record(t.Context(), testMachine(), filepath.Join(t.TempDir(), "m.json"), options)
	require.NoError(t, err)
	_, err = Compare(t.Context(), r, Options{GPU: device.Builtin()[0]})
	require.ErrorContains(t, err, "30 CUs, not 304")
	c, err := Compare(t.Context(), r, Options{GPU: small()})
	require.NoError(t, err)
	assert.Len(t, c.Times, 2)

	r.file.Rows[0].Launch.CodeSHA256 = "0"
	_, err = Compare(t.Context(), r, Options{GPU: small()})
	assert.ErrorContains(t, err, "first: the recording does not hold its launch")
}

func TestWrongValuesFailTheRow(t *testing.T) {
	// A new GPU hands out the same addresses, so this one shows where the kernel's first buffer will lie.
	options := threeLaunches()
	options.Target.Kernel = "first"
	set, err := target.ResolveOn(small(), *options.Target)
	require.NoError(t, err)
	twin, err := gpu.New(small(), gpu.Options{})
	require.NoError(t, err)
	_, err = twin.Load(set.Launches[0].Code)
	require.NoError(t, err)
	first := slices.IndexFunc(set.Launches[0].Args, func(a launch.Arg) bool { return a.Buffer != nil })
	address, err := twin.Alloc(set.Launches[0].Args[first].Buffer.Bytes())
	require.NoError(t, err)

	var running *gpu.GPU
	serve(t, hipsim.Config{
		BeforeLaunch: func(g *gpu.GPU) { running = g; _ = g.Write(address, []byte("spoilt")) },
		AfterLaunch:  func(*launch.Launch, *gpu.Result) { _ = running.Write(address, []byte("spoilt")) },
	})
	r, err := Record(t.Context(), testMachine(), "", options)
	require.NoError(t, err)
	assert.Zero(t, r.Summary().Verified)
	assert.Regexp(t, "^first: wrong values", strings.Join(r.Summary().Failures, ""))
}

func TestAddingATargetKeepsTheOtherRows(t *testing.T) {
	serve(t, hipsim.Config{})
	path := filepath.Join(t.TempDir(), "m.json")
	record := func(target string) (names []string) {
		r, err := Record(t.Context(), testMachine(), path, Options{GPU: small(), Quick: true, Target: &launch.Entry{Target: target}})
		require.NoError(t, err)
		for _, row := range r.file.Rows {
			names = append(names, row.Name)
		}
		return names
	}
	file := func(name, bytes string) string {
		return testtool.File(t, "mine.jsonl", []byte(`{"schema":1,"name":"`+name+`","target":"stream","options":{"bytes":"`+bytes+`"}}`))
	}
	short, long := file("mine", "65536"), file("mine", "131072")
	record(short)
	assert.Equal(t, []string{"mine", "mine #2"}, record(long))
	assert.Equal(t, []string{"mine", "mine #2"}, record(long), "the same command resumes")
	assert.Equal(t, []string{"mine", "mine #2", "read-l2 #2"}, record(file("read-l2", "65536")), "calibration reads the suite's names")

	saved, err := ReadRecording(path)
	require.NoError(t, err)
	saved.file.Rows[0].Timings, saved.file.Rows[0].Error = nil, "a fault"
	require.NoError(t, saved.file.Write(path))
	assert.Len(t, record(file("mine", "262144")), 3, "a corrected launch takes the place of the one that failed")
}
