package hipsim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
	"github.com/cdnasim/cdnasim/isa"
)

type outcome struct {
	*summary.Report
	output, log string
}

// run runs a program that must exit 0, with the checker on.
func run(t *testing.T, gpu string, command ...string) outcome {
	t.Helper()
	return runWith(t, Config{Check: true}, gpu, command...)
}

func runWith(t *testing.T, config Config, gpu string, command ...string) outcome {
	t.Helper()
	hiptest.NeedStandIn(t)
	dev, err := device.Load(gpu)
	require.NoError(t, err)
	var log strings.Builder
	config.Device, config.Log = dev, &log
	server, err := Start(t.Context(), config)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), server.Env()...)
	output, runErr := cmd.CombinedOutput()
	report, err := server.Close()
	require.NoError(t, err)
	require.NoError(t, runErr, "%s%s", output, &log)
	assert.NoDirExists(t, server.folder)
	return outcome{report, string(output), log.String()}
}

const tripleSource = `
extern "C" __attribute__((device)) int bias;
__attribute__((device)) int bias = 1;
extern "C" __attribute__((global)) void triple(int n, int* data) {
  int i = __builtin_amdgcn_workitem_id_x();
  if (i < n) data[i] = 3 * data[i] + bias;
}`

func TestProgramsPassTheirOwnChecks(t *testing.T) {
	for _, c := range []struct {
		name, gpu, arch string
		flags           []string
		kernel          string
		launches        int64
	}{
		{"pipeline", "mi300x", "gfx942", nil, "saxpy", 4},
		{"streams", "mi300x", "gfx942", []string{"-fgpu-default-stream=per-thread"}, "iterate", 8},
		{"symbols", "mi325x", "gfx942", []string{"--offload-compress"}, "walk", 3},
		{"dynamic_lds", "mi355x", "gfx950", []string{"--offload-arch=gfx942"}, "reverse_and_sum", 2},
		{"templates", "mi300x", "gfx942", nil, "matmul<double, 8>", 6},
		{"graphs", "mi300x", "gfx942", nil, "add", 11},
		{"services", "mi355x", "gfx950", nil, "mirror", 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			program := hiptest.Program(t, filepath.Join("testdata", c.name+".hip"), c.arch, c.flags...)
			module := testtool.File(t, "triple.hsaco", testtool.CompileHIP(t, isa.GFX942, tripleSource))
			got := run(t, c.gpu, program, filepath.Dir(module), filepath.Base(module))
			assert.Equal(t, "passed\n", got.output)
			assert.Equal(t, c.launches, got.Launches)
			assert.Empty(t, got.Findings)
			assert.Empty(t, got.Unsupported)
			var text strings.Builder
			require.NoError(t, got.WriteText(&text, summary.Detail{}))
			assert.Contains(t, text.String(), "  "+c.kernel+"  ")
		})
	}
}

func TestStreamsOverlapAndClocksAgree(t *testing.T) {
	got := runWith(t, Config{}, "mi300x", hiptest.Program(t, "testdata/overlap.hip", "gfx942"))
	assert.Equal(t, "passed\n", got.output)
	assert.Empty(t, got.log)
}

// The real library names its statuses even where there is no GPU.
func TestStatusesReadAsInTheRealLibrary(t *testing.T) {
	source := "#include <stdio.h>\nconst char *hipGetErrorName(int), *hipGetErrorString(int);\nint main(void) {\n"
	for status := range hip.Statuses {
		source += fmt.Sprintf("puts(hipGetErrorName(%d)); puts(hipGetErrorString(%[1]d));\n", status)
	}
	program, lib := filepath.Join(t.TempDir(), "app"), filepath.Join(hiptest.ROCm(t), "lib")
	testtool.Run(t, "cc", testtool.File(t, "app.c", []byte(source+"}")), "-L"+lib, "-lamdhip64", "-Wl,-rpath,"+lib, "-o", program)
	want, err := exec.Command(program).Output()
	require.NoError(t, err)
	assert.Equal(t, string(want), run(t, "mi300x", program).output)
}

func TestKernelsPrintAsTheHostDoes(t *testing.T) {
	for _, kind := range []string{"hostcall", "buffered"} {
		t.Run(kind, func(t *testing.T) { testPrinting(t, kind) })
	}
}

func testPrinting(t *testing.T, kind string) {
	got := run(t, "mi300x", hiptest.Program(t, "testdata/printing.hip", "gfx942", "-mprintf-kind="+kind))
	parts := strings.Split(got.output, "==\n")
	require.Len(t, parts, 4)
	if kind == "buffered" {
		// The compiler makes this printf return 0, as OpenCL's does, and not the length of its text.
		parts[0] = strings.Replace(parts[0], "||62\n", "||0\n", 1)
	}
	assert.Equal(t, parts[0], parts[1])
	var threads []string
	for i := range 9 * 70 {
		threads = append(threads, fmt.Sprint("thread ", i))
	}
	assert.ElementsMatch(t, threads, strings.Split(strings.TrimSpace(parts[2]), "\n"))

	const assertion = "assertion `threadIdx.x != n' failed"
	assert.Contains(t, parts[3], assertion+".\nhipErrorLaunchFailure\n")
	assert.Contains(t, got.log, assertion)
	require.Len(t, got.Findings, 1)
	assert.Contains(t, got.Findings[0].Message, assertion)
}

func TestMistakesAreNamed(t *testing.T) {
	program := hiptest.Program(t, "testdata/mistakes.hip", "gfx942")

	race := run(t, "mi300x", program, "race")
	require.NotEmpty(t, race.Findings)
	assert.Equal(t, check.LDSRace, race.Findings[0].Kind)
	assert.Contains(t, race.Findings[0].Source, "mistakes.hip:")

	fault := run(t, "mi300x", program, "fault")
	assert.Equal(t, "hipErrorIllegalAddress\n", fault.output)
	require.Len(t, fault.Faults, 1)
	assert.Contains(t, fault.log, "store")

	texture := run(t, "mi300x", program, "texture")
	assert.Equal(t, []string{"hipDestroyTextureObject"}, texture.Unsupported)
	assert.Equal(t, "cdnasim: hipDestroyTextureObject: this call is not supported\n", texture.log)

	assert.Len(t, run(t, "mi300x", program, "shape").Refused, 1)
	assert.Equal(t, int64(1), run(t, "mi300x", program, "unwaited").Launches)

	stack := run(t, "mi300x", program, "stack")
	assert.Contains(t, stack.log, "hipLimitStackSize")
	require.Len(t, stack.Findings, 1)
	assert.Contains(t, stack.Findings[0].Message, "stack has overflowed")

	assert.Contains(t, run(t, "mi355x", program, "none").log, "--offload-arch=gfx950")
	assert.Equal(t, int64(2), run(t, "mi300x", program, "fork").Launches)
}

// A program built with ROCm 7 asks for another file name, and for symbol versions that ROCm 6 lacks.
func TestProgramLinkedWithROCm7(t *testing.T) {
	hiptest.NeedStandIn(t)
	folder := t.TempDir()
	library, program := filepath.Join(folder, library7), filepath.Join(folder, "app")
	versions := testtool.File(t, "versions", []byte("hip_7.1 { hipGetDeviceCount; };"))
	testtool.Run(t, "cc", "-shared", "-fPIC", "-o", library, "-Wl,-soname,"+library7+",--version-script="+versions,
		testtool.File(t, "library.c", []byte("int hipGetDeviceCount(int *n) { return 100; }")))
	source := "int hipGetDeviceCount(int *); int main(void) { int n = 0; return hipGetDeviceCount(&n) || n != 1; }"
	testtool.Run(t, "cc", testtool.File(t, "app.c", []byte(source)), library, "-Wl,-rpath,"+folder, "-o", program)
	require.Error(t, exec.Command(program).Run())
	assert.Empty(t, run(t, "mi300x", program).output)
}

func TestBrokenCompilerIsNamed(t *testing.T) {
	hiptest.NeedStandIn(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("CC", "false")
	_, err := Start(t.Context(), Config{Device: device.Builtin()[0]})
	assert.ErrorContains(t, err, "set CC")
}
