package validate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/launch"
)

func profiledMachine() Machine {
	m := testMachine()
	m.NoCounters = false
	return m
}

func TestAProfilerInTroubleCostsOnlyTheCounters(t *testing.T) {
	serveProfiled(t, hipsim.Config{}, "")
	path := filepath.Join(t.TempDir(), "m.json")
	for _, c := range []struct{ mode, want string }{{"crash", "rocprofv3: error: cannot start"}, {"zeros", "returned zeros"}, {"6.2", "3 with counters"}} {
		t.Setenv(profilerModeEnv, c.mode)
		r, err := Record(t.Context(), profiledMachine(), path, threeLaunches())
		require.NoError(t, err)
		summary := r.Summary()
		assert.Equal(t, 3, summary.Timed)
		var text strings.Builder
		require.NoError(t, summary.WriteText(&text))
		assert.Contains(t, text.String(), c.want)
		assert.Equal(t, c.mode == "6.2", summary.WithCounters == 3 && summary.CountersError == "", text.String())
	}
}

// The stand-in is a useful check only if it can fail: it must notice a child that leaves through Go's own exit.
func TestStandInProfilerNeedsALibcExit(t *testing.T) {
	serveProfiled(t, hipsim.Config{}, "7.0")
	launches, err := runProfiled([]string{testMachine().Worker[0], "-test.run=^$"})
	require.NoError(t, err)
	assert.Nil(t, launches)
}

func TestProbe(t *testing.T) {
	serveProfiled(t, hipsim.Config{}, "zeros")
	checks, err := Probe(t.Context(), profiledMachine(), small())
	require.NoError(t, err)
	works := map[string]bool{}
	for _, c := range checks {
		works[c.Name] = c.Works
	}
	assert.Equal(t, map[string]bool{"runtime": true, "device": true, "comparison": true, "kernels": true, "timing": true, "clock": true, "counters": false}, works)

	absent := profiledMachine()
	absent.Device = 1
	_, err = Probe(t.Context(), absent, nil)
	assert.ErrorIs(t, err, ErrNoGPU)
	assert.ErrorContains(t, err, "no device 1")
}

// vectorCopy does what the kernel behind AMD's sample files does.
const vectorCopy = `
__attribute__((global)) void vecCopy(double* in, double*, double* out, int n, int) {
  int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
  if (i < n) out[i] = in[i];
}`

func vectorCopyOf(t *testing.T, groups int) Options {
	code := testtool.File(t, "copy.hsaco", testtool.CompileHIP(t, small().Arch, vectorCopy))
	return Options{Target: &launch.Entry{
		Target: code, Grid: [3]int{groups, 1, 1}, Block: [3]int{256, 1, 1},
		Args: []string{"buf:f64:1048576", "null", "buf:f64:1048576", "i32:1048576", "i32:1"},
	}}
}

func errorsOf(points []Point) map[string]float64 {
	errs := map[string]float64{}
	for _, p := range points {
		errs[p.Metric] = p.Error
	}
	return errs
}

func TestProfilerFilesAreMatchedByKernelAndShape(t *testing.T) {
	const header = "Dispatch_Id,Grid_Size,Kernel_Name,Workgroup_Size,Counter_Name,Counter_Value\n"
	path := testtool.File(t, "pmc.csv", []byte(header+`1,512,"vecCopy(double*, int)",256,SQ_WAVES,10`+"\n2,256,vecCopy,256,SQ_WAVES,4\n3,512,other,256,SQ_WAVES,16\n"))
	options := vectorCopyOf(t, 2)
	for as, want := range map[string]float64{"": -0.2, "other": -0.5} {
		c, err := CompareProfiles(t.Context(), []string{path}, as, options)
		require.NoError(t, err)
		assert.InDeltaMapValues(t, map[string]float64{"SQ_WAVES": want}, errorsOf(c.Counts), 1e-12)
	}
	options.Target.Grid[0] = 3
	_, err := CompareProfiles(t.Context(), []string{path}, "", options)
	assert.ErrorContains(t, err, "vecCopy: 2 workgroups of 256 threads")

	sysinfo := "gpu_model,gpu_arch,cu_per_gpu\nMI308X,gfx942,80\n"
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "sysinfo.csv"), []byte(sysinfo), 0o600))
	_, err = CompareProfiles(t.Context(), []string{path}, "", options)
	assert.ErrorContains(t, err, "80 CUs, not 304")
}

func TestProfilerFilesWithNothingToCompareSayWhy(t *testing.T) {
	path := testtool.File(t, "pmc.csv", []byte("Dispatch_Id,Kernel_Name,SQ_INSTS_MFMA\n1,vecCopy,0\n"))
	_, err := CompareProfiles(t.Context(), []string{path}, "", vectorCopyOf(t, 2))
	assert.ErrorContains(t, err, "collect SQ_WAVES")
}

func TestMI300XVectorCopyCompares(t *testing.T) {
	folder := os.Getenv("CDNASIM_PROFILER_SAMPLES")
	if folder == "" {
		t.Skip("set CDNASIM_PROFILER_SAMPLES to a folder with AMD's sample files")
	}
	for _, layout := range []string{"long-pmc_perf.csv", "wide-pmc_perf.csv"} {
		prefix := filepath.Join(folder, "rocprof-compute-MI300X-")
		c, err := CompareProfiles(t.Context(), []string{prefix + layout, prefix + "sysinfo.csv"}, "", vectorCopyOf(t, 4096))
		require.NoError(t, err)
		counts := errorsOf(c.Counts)
		for _, name := range []string{"SQ_WAVES", "SQ_INSTS_VMEM", "TCP_TCC_READ_REQ_sum", "TCP_TCC_WRITE_REQ_sum", "TCC_MISS_sum", "TCC_EA0_RDREQ_sum"} {
			require.Contains(t, counts, name)
			assert.InDelta(t, 0, counts[name], 0.01, name)
		}
		require.Len(t, c.Rates, 2)
		assert.Less(t, c.RateErrors.Worst, 0.02)
	}
}
