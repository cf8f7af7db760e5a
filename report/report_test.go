package report

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

func mi300x(t *testing.T) *device.Device {
	t.Helper()
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	return dev
}

func smallGEMM(t *testing.T) *launch.Launch {
	t.Helper()
	l, err := kernels.Build("gemm", mi300x(t), map[string]string{"m": "256", "n": "256", "k": "1024", "schedule": "pingpong", "tile": "256x256x64"})
	require.NoError(t, err)
	return l
}

func observe(t *testing.T, l *launch.Launch) *Run {
	t.Helper()
	run, err := Simulate(t.Context(), mi300x(t), l, Settings{Options: gpu.Options{Profile: true, Trace: &gpu.TraceOptions{MaxEvents: 50_000}}})
	require.NoError(t, err)
	return run
}

func TestTextFitsOneScreen(t *testing.T) {
	run, err := Simulate(t.Context(), mi300x(t), smallGEMM(t), Settings{Verify: true})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, run.WriteText(&text))
	lines := strings.Split(text.String(), "\n")
	assert.LessOrEqual(t, len(lines), 32)
	for _, line := range lines {
		assert.LessOrEqual(t, utf8.RuneCountInString(line), textWidth, line)
	}
	assert.Regexp(t, `verify +passed`, text.String())
}

func TestWrongValuesAreReportedNotReturned(t *testing.T) {
	l := smallGEMM(t)
	l.Verify = func(func(int) ([]byte, error)) error { return assert.AnError }
	run, err := Simulate(t.Context(), mi300x(t), l, Settings{Verify: true})
	require.NoError(t, err)
	assert.False(t, *run.Verified)
	assert.Equal(t, assert.AnError.Error(), run.VerifyError)
}

func TestVerdict(t *testing.T) {
	for want, change := range map[string]func(*Run){
		"launch":         func(r *Run) { r.OverheadUS = 60 },
		"hbm":            func(r *Run) { r.Utilization.HBM, r.Utilization.VMEM = 0.9, 0.8 },
		"matrix":         func(r *Run) { r.MFMAUtilization, r.Utilization.HBM = 0.95, 0.75 },
		"grid":           func(r *Run) { r.MFMAUtilization, r.Utilization.CU, r.Workgroups = 0.95, 0.2, 64 },
		"atomics":        func(r *Run) { r.Utilization.Atomics = 0.9 },
		"lds":            func(r *Run) { r.Utilization.LDS = 0.8 },
		"memory_latency": func(r *Run) { r.Stalls = map[gpu.Stall]int64{gpu.StallVMEMWait: 35, gpu.StallBarrier: 55} },
		"memory_queue": func(r *Run) {
			r.IssueCycles, r.Stalls = 40, map[gpu.Stall]int64{gpu.StallVMEMWait: 25, gpu.StallVMEMIssue: 35}
		},
		"barrier": func(r *Run) { r.Stalls = map[gpu.Stall]int64{gpu.StallVMEMWait: 10, gpu.StallBarrier: 80} },
		"fence":   func(r *Run) { r.Stalls = map[gpu.Stall]int64{gpu.StallFence: 40, gpu.StallBarrier: 50} },
		"sleep":   func(r *Run) { r.Stalls = map[gpu.Stall]int64{gpu.StallNop: 80} },
		"issue":   func(r *Run) { r.IssueCycles = 100 },
	} {
		run := &Run{dev: mi300x(t), launch: &launch.Launch{}, Result: gpu.Result{
			TimeUS: 100, OverheadUS: 4, Workgroups: 1000, WaveCycles: 100, IssueCycles: 10, Utilization: gpu.Utilization{CU: 1},
		}}
		change(run)
		key, sentence := run.diagnose()
		assert.Equal(t, want, key, sentence)
		assert.Regexp(t, `^[A-Z].* the bottleneck: [^!]*\.$`, sentence)
	}
}

func TestListingAccountsForAllWaveTime(t *testing.T) {
	run := observe(t, smallGEMM(t))
	regions, lines, rows := 0.0, 0.0, 0
	for _, region := range run.Listing.Regions {
		regions, rows = regions+region.Share, rows+len(region.Instructions)
	}
	for _, line := range run.Listing.Lines {
		lines += line.Share
	}
	assert.Len(t, run.Profile, rows)
	assert.InDelta(t, 1, regions, 0.005)
	assert.InDelta(t, 1, lines, 0.005)
	assert.True(t, run.Listing.Regions[0].Loop)
	assert.Greater(t, run.Listing.Regions[0].Share, 0.5)
	assert.Contains(t, run.Listing.Lines[0].Source, ".go:")
}

func TestTraceShowsWavesTakingTurns(t *testing.T) {
	var text strings.Builder
	require.NoError(t, observe(t, smallGEMM(t)).WriteTrace(&text))
	var trace struct{ TraceEvents []traceEvent }
	require.NoError(t, json.Unmarshal([]byte(text.String()), &trace))
	names, slices := map[int]string{}, map[string][]traceEvent{}
	for _, event := range trace.TraceEvents {
		if event.Name == "thread_name" {
			names[event.Thread], _ = event.Args["name"].(string)
		} else if event.Phase == "X" {
			slices[names[event.Thread]] = append(slices[names[event.Thread]], event)
		}
	}
	for _, name := range []string{"SIMD 0 wave 0", "SIMD 3 wave 1", "LDS pipe", "memory pipe", "CU 00"} {
		assert.NotEmpty(t, slices[name], name)
	}
	matrix, turns := slices["SIMD 0 matrix"], 0
	for i := 1; i < len(matrix); i++ {
		require.GreaterOrEqual(t, matrix[i].Time+1e-6, matrix[i-1].Time+matrix[i-1].Duration)
		if matrix[i].Name != matrix[i-1].Name {
			turns++
		}
	}
	assert.GreaterOrEqual(t, turns, 2*1024/64-1)
}

func TestTimelineDrawsAWaitAtTheInstructionThatWaits(t *testing.T) {
	run := observe(t, smallGEMM(t))
	waits := 0
	for _, track := range run.tracks() {
		for i, s := range track.spans {
			require.True(t, s.start < s.end && (i == 0 || track.spans[i-1].end <= s.start), track.name)
			if s.stall == gpu.StallVMEMWait || s.stall == gpu.StallLDSWait || s.stall == gpu.StallDrain {
				waits++
				require.Equal(t, inWait, run.activity(s.issue), run.Trace.Insts[s.issue.PC].String())
			}
		}
	}
	assert.Greater(t, waits, 100)
}

func TestNextLevelIsReachedAndNoSavingIsNeedless(t *testing.T) {
	random, dev, checked := rand.New(rand.NewPCG(3, 4)), mi300x(t), 0
	for range 500 {
		used := device.Resources{
			VGPRs: 1 + random.IntN(256), AGPRs: random.IntN(2) * random.IntN(256), SGPRs: random.IntN(112),
			LDS: random.IntN(2) * random.IntN(65536), Threads: 64 << random.IntN(5),
		}
		o, err := ExplainOccupancy(dev, "", used)
		if err != nil || o.Next == nil {
			continue
		}
		checked++
		level := func(spare int) int {
			saved := used
			for i, saving := range o.Next.Savings {
				if i == spare {
					saving.Most++
				}
				_, saved = withAmount(saved, saving.Limiter, saving.Most)
			}
			reached, err := dev.Occupancy(saved)
			require.NoError(t, err)
			return reached.WavesPerSIMD
		}
		require.Greater(t, level(-1), o.WavesPerSIMD, used)
		for i := range o.Next.Savings {
			require.Equal(t, o.WavesPerSIMD, level(i), used)
		}
	}
	assert.Greater(t, checked, 200)
}

func TestSchema1RunStillOpens(t *testing.T) {
	runs, err := ReadRuns("testdata/run-schema1.json")
	require.NoError(t, err)
	changed := *runs[0]
	changed.TimeUS *= 1.5
	changed.Setup.DeviceDigest = "other"
	diff, err := Compare(runs, []*Run{&changed})
	require.NoError(t, err)
	assert.InDelta(t, 0.5, diff.Runs[0].Slowdown, 1e-9)
	require.Len(t, diff.Runs[0].Changes, 1)
	assert.Equal(t, "time_us", diff.Runs[0].Changes[0].Key)
	assert.Equal(t, []string{"different devices (two sets of parameters named MI300X)"}, diff.Mismatches)
}

func TestLaunchesArePairedByName(t *testing.T) {
	run := func(name string, us float64) *Run { return &Run{Name: name, Result: gpu.Result{TimeUS: us}} }
	diff, err := Compare([]*Run{run("a", 1), run("b", 2)}, []*Run{run("b", 3), run("c", 1)})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, diff.WriteText(&text))
	assert.Regexp(t, `(?s)^b: B takes 50.0% more time than A.*a: only in A\nc: only in B\n$`, text.String())
	_, err = Compare([]*Run{run("a", 1), run("b", 2)}, []*Run{run("c", 1)})
	require.ErrorContains(t, err, "no launch of the same name")
}

func TestIdleCUsAreBlamedOnStragglersOnlyIfTheCountCannotExplainThem(t *testing.T) {
	for busy, straggles := range map[float64]bool{0.05: true, 0.45: false} {
		run := &Run{dev: mi300x(t), Result: gpu.Result{Workgroups: 305, Utilization: gpu.Utilization{CU: busy}}}
		assert.Equal(t, straggles, strings.Contains(run.idleCUs(), "a few run much longer"), busy)
	}
}
