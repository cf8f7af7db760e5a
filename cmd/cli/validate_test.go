package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/validate"
)

func TestValidateWithoutROCmExits3(t *testing.T) {
	for _, mode := range [][]string{{}, {"--probe"}, {"--record", filepath.Join(t.TempDir(), "m.json")}} {
		got := invoke(t, append([]string{"validate", "--hip-lib", t.TempDir()}, mode...)...)
		assert.Equal(t, statusNoGPU, got.status, got.stderr)
		assert.Contains(t, got.stderr, "cdnasim validate --from FILE")
	}
}

func TestValidateWithROCmButNoDeviceExits3(t *testing.T) {
	if _, err := os.Stat("/dev/kfd"); err == nil {
		t.Skip("this machine has a GPU")
	}
	t.Setenv("ROCM_PATH", hiptest.ROCm(t))
	got := invoke(t, "validate")
	assert.Equal(t, statusNoGPU, got.status)
	assert.Contains(t, got.stderr, "hipErrorNoDevice")
}

func TestValidateAndCalibrateRefuseFlagsWithoutEffect(t *testing.T) {
	recording := testtool.File(t, "m.json", []byte("{}"))
	for want, args := range map[string][]string{
		"--plot does not apply with --record": {"validate", "--record", "m.json", "--plot", "p.png"},
		"--clock-mhz does not apply with":     {"validate", "--record", "m.json", "--clock-mhz", "1000"},
		"--sustained does not apply with":     {"validate", "--probe", "--sustained"},
		"--quick does not apply with --from":  {"validate", "--from", recording, "--quick"},
		"--size does not apply without":       {"validate", "--size", "512"},
		"--tolerance takes a percentage":      {"validate", "--from", recording, "--tolerance", "0.1"},
		"not a recording":                     {"validate", "--from", recording},
		"name the recording":                  {"calibrate", "-o", "gpu.json"},
		"would overwrite the recording":       {"calibrate", "--from", recording, "-o", recording},
	} {
		got := invoke(t, args...)
		assert.Equal(t, statusBadInput, got.status, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestRecordUnderExecThenCompare(t *testing.T) {
	hiptest.NeedStandIn(t)
	self, err := os.Executable()
	require.NoError(t, err)
	slow := testtool.File(t, "slow.json", []byte(`{"extends": "mi300x", "parameters": {"launch.tail_us": 20, "llc.bytes": 4194304}}`))
	recording := filepath.Join(t.TempDir(), "m.json")
	out := succeed(t, "exec", "--gpu", slow, "--", self, "validate", "stream", "--bytes", "65536", "--gpu", slow, "--quick", "--no-counters", "--record", recording)
	assert.Contains(t, out, "SIMULATED, not hardware")
	assert.Contains(t, out, "on a simulated slow")

	same := succeedJSON[validate.Comparison](t, "validate", "--from", recording, "--gpu", slow, "--tolerance", "10%")
	assert.True(t, same.Simulated)
	assert.Len(t, same.Times, 2)
	other := invoke(t, "validate", "--from", recording, "--tolerance", "50%")
	assert.Equal(t, statusKernelFault, other.status)
	assert.Contains(t, other.stderr, "not within the tolerance of 50%")
	assert.Contains(t, invoke(t, "calibrate", "--from", recording).stderr, "no usable microbenchmark")
}

func TestExecPassesOnTheProgramsStatusAndKeepsJSONClean(t *testing.T) {
	hiptest.NeedStandIn(t)
	got := invoke(t, "exec", "--json", "sh", "-c", "echo hello; exit 7")
	assert.Equal(t, 7, got.status)
	assert.JSONEq(t, `{"schema":1,"exit_status":7,"gpu":"MI300X","launches":0,"time_us":0,"kernels":[],"faults":[],"unsupported":[]}`, got.stdout)
	assert.Contains(t, got.stderr, "hello")
	assert.Equal(t, statusBadInput, invoke(t, "exec", "--", "./no-such-program").status)
}

func TestExecStatusOfAProgramsMistakes(t *testing.T) {
	program := hiptest.Program(t, "../../internal/exec/hipsim/testdata/mistakes.hip", "gfx950")
	for mistake, status := range map[string]int{"none": 0, "race": statusKernelFault, "fault": statusKernelFault, "shape": statusKernelFault, "texture": statusBadInput} {
		got := invoke(t, "exec", "--check", "--", program, mistake)
		assert.Equal(t, status, got.status, got.stderr)
		assert.Contains(t, got.stdout, "simulated MI355X")
	}
}
