package cli

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

type jsonObject = map[string]any

// withFlags appends the words of a command line to some paths or other words.
func withFlags(line string, first ...string) []string { return append(first, strings.Fields(line)...) }

// compileSample compiles a file of testdata/run with a line table that points at it.
func compileSample(t *testing.T, name string, flags ...string) string {
	t.Helper()
	source, err := filepath.Abs(filepath.Join("testdata", "run", name))
	require.NoError(t, err)
	code := testtool.CompileHIP(t, isa.GFX942, `#include "`+source+`"`, append(flags, "-gline-tables-only")...)
	return testtool.File(t, "kernel.hsaco", code)
}

// counters returns a run's JSON without what may differ between two ways of running the same launch.
func counters(t *testing.T, args ...string) jsonObject {
	t.Helper()
	run := succeedJSON[jsonObject](t, args...)
	for _, key := range []string{"host", "verified", "advice", "profile", "what_if", "runs"} {
		delete(run, key)
	}
	return run
}

func TestRunJSONHasTheContractsKeys(t *testing.T) {
	run := succeedJSON[jsonObject](t, "run", "gemm", "--size", "256", "--verify")
	assert.Equal(t, true, run["verified"])
	for _, path := range strings.Fields(`schema version gpu kernel cycles time_us clock_mhz tflops workgroups waves mean_wave_cycles
		sampled instructions.total instructions.valu instructions.mfma instructions.salu instructions.smem instructions.vmem
		instructions.lds instructions.branch occupancy.waves_per_simd occupancy.limiter mfma_utilization stalls.barrier bottleneck
		lds.conflict_cycles l1.requests l1.hit_rate l2.hits l2.misses llc.requests hbm.read_bytes hbm.write_bytes host.seconds`) {
		object := run
		if parent, key, nested := strings.Cut(path, "."); nested {
			object, _ = run[parent].(jsonObject)
			path = key
		}
		assert.Contains(t, object, path)
	}
}

func TestWaysOfRunningAgree(t *testing.T) {
	dir := t.TempDir()
	for _, gpu := range []string{"mi300x", "mi355x"} {
		gemm := "run gemm --size 512 --gpu " + gpu
		want := counters(t, withFlags(gemm)...)
		for _, extra := range [][]string{
			{"--verify", "--threads", "1"}, {"--threads", "3", "--exact"}, {"--save", "2=" + filepath.Join(dir, "c.npy")},
			{"--profile", "--trace", filepath.Join(dir, "t.json"), "--html", filepath.Join(dir, "r.html")},
		} {
			assert.Equal(t, want, counters(t, append(withFlags(gemm), extra...)...), "%s %v", gpu, extra)
		}
	}
}

// Vector code is chosen at start-up, so the test runs itself again without it.
func TestVectorCodeChangesNothing(t *testing.T) {
	fingerprint := func() string {
		hash, path := sha256.New(), filepath.Join(t.TempDir(), "c.bin")
		for _, gpu := range []string{"mi300x", "mi355x"} {
			fmt.Fprint(hash, counters(t, "run", "gemm", "--size", "512", "--verify", "--gpu", gpu, "--save", "2="+path))
			product, err := os.ReadFile(path)
			require.NoError(t, err)
			hash.Write(product)
		}
		return fmt.Sprintf("fingerprint %x", hash.Sum(nil))
	}()
	if os.Getenv("CDNASIM_NO_SIMD") != "" {
		t.Log(fingerprint)
		return
	}
	t.Setenv("CDNASIM_NO_SIMD", "1")
	self, err := os.Executable()
	require.NoError(t, err)
	assert.Contains(t, string(testtool.Run(t, self, "-test.v", "-test.run=^"+t.Name()+"$")), fingerprint)
}

func TestGeneratedFilesRunLikeTheKernel(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, kernel := range []string{"gemm --size 512", "gemm --size 512 --gpu mi355x", "chase --bytes 65536"} {
		want := counters(t, withFlags(kernel, "run")...)
		for _, file := range []string{"k.hsaco", "k.s"} {
			command := succeed(t, withFlags(kernel+" --launch-file k.jsonl -o "+file, "gen")...)
			assert.Equal(t, want["cycles"], counters(t, strings.Fields(command)[1:]...)["cycles"], command)
			assert.Equal(t, want, counters(t, "run", "k.jsonl"), command)
		}
	}
}

func TestLLVMTakesGeneratedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	text := func(path string) string {
		return string(testtool.Run(t, "llvm-objcopy-22", "-O", "binary", "--only-section=.text", path, "-"))
	}
	for gpu, arch := range map[string]isa.Arch{"mi300x": isa.GFX942, "mi355x": isa.GFX950} {
		succeed(t, "gen", "gemm", "--gpu", gpu, "-o", "k.hsaco")
		succeed(t, "gen", "gemm", "--gpu", gpu, "-o", "k.s")
		assert.Contains(t, string(testtool.Run(t, "llvm-readelf-22", "--all", "k.hsaco")), "amdhsa.kernels")
		listing := string(testtool.Run(t, "llvm-objdump-22", "-D", "-j", ".text", "-j", ".rodata", "k.hsaco"))
		assert.Contains(t, listing, "v_mfma")
		assert.Contains(t, listing, ".amdhsa_next_free_vgpr")
		assert.NotContains(t, listing, ".long")
		source, err := os.ReadFile("k.s")
		require.NoError(t, err)
		assembled := text(testtool.File(t, "llvm.hsaco", testtool.Assemble(t, arch, string(source))))
		assert.NotEmpty(t, assembled)
		assert.Equal(t, text("k.hsaco"), assembled)
	}
}

func TestCopyCopiesAndLeavesTheRestAlone(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.npy")
	succeed(t, withFlags("--grid 4 --block 256 --arg buf:f64:1024:iota --arg buf:f64:1024:-7 --arg i32:1000",
		"run", compileSample(t, "copy.hip"), "--save", "1="+out)...)
	saved, err := launch.ReadBuffer(out)
	require.NoError(t, err)
	require.EqualValues(t, 1024, saved.Count)
	for i := range saved.Count {
		var element [8]byte
		saved.ReadAt(element[:], 8*i)
		want := float64(i)
		if i >= 1000 {
			want = -7
		}
		require.Equal(t, math.Float64bits(want), binary.LittleEndian.Uint64(element[:]), i)
	}
}

// The counters are those of the vcopy workload on an MI300X, from the tests of ROCm's rocprofiler-compute.
func TestCopyMatchesHardwareCounters(t *testing.T) {
	const waves, hits, misses = 16384, 68496, 131152
	run := succeedJSON[report.Run](t, withFlags("--grid 4096 --block 256 --arg buf:f64:1048576 --arg buf:f64:1048576 --arg i32:1048576",
		"run", compileSample(t, "copy.hip"))...)
	assert.EqualValues(t, waves, run.Waves)
	assert.InEpsilon(t, hits+misses, run.L2.Requests, 0.03)
	assert.InEpsilon(t, misses, run.L2.Misses, 0.03)
}

func TestLaunchesWarmTheCaches(t *testing.T) {
	stream := "run stream --op read --bytes 8388608"
	cold, warm := succeedJSON[report.Run](t, withFlags(stream)...), succeedJSON[report.Run](t, withFlags(stream+" --launches 2")...)
	assert.Less(t, warm.HBM.ReadBytes, cold.HBM.ReadBytes/10)
	assert.InEpsilon(t, 8388608/cold.TimeUS/1e3, cold.BandwidthGBps, 0.01)
}

func TestLaunchFileRunsEachLaunch(t *testing.T) {
	path := testtool.File(t, "model.jsonl", []byte(`{"name": "small", "target": "gemm", "options": {"size": 256}}
{"name": "chain", "target": "chase", "options": {"bytes": 8192}}`))
	batch := succeedJSON[struct{ Runs []report.Run }](t, "run", path)
	require.Len(t, batch.Runs, 2)
	assert.Equal(t, "small", batch.Runs[0].Name)
	assert.Greater(t, batch.Runs[1].LatencyCycles, 50.0)
	assert.Regexp(t, `(?m)^  small +\d.*\n  chain +\d`, succeed(t, "run", path))
	assert.Contains(t, succeed(t, "run", path, "--kernel", "chain"), "ns a load")
}

func TestInterruptedRunWritesNothing(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, statusInterrupted, execute(ctx, []string{"run", "gemm", "--html", filepath.Join(dir, "r.html")}, io.Discard, io.Discard))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestFailedVerifyPointsToCheck(t *testing.T) {
	err := verifyFailures("gemm", []*report.Run{{Name: "gemm", VerifyError: "C[0] is 1, not 2"}})
	assert.Equal(t, statusKernelFault, exitStatus(err))
	assert.Regexp(t, `C\[0\] is 1, not 2\n"cdnasim check gemm"`, err.Error())
}

func TestOccupancyOfBareNumbers(t *testing.T) {
	for flags, want := range map[string]string{
		"--vgprs 128 --sgprs 50 --lds 32768 --block 256":              "2 lds",
		"--vgprs 128 --sgprs 50 --lds 32768 --block 256 --gpu MI355X": "4 vgpr",
		"--vgprs 5 --agprs 128":                                       "3 vgpr",
	} {
		got := succeedJSON[jsonObject](t, withFlags(flags, "occupancy")...)
		assert.Equal(t, want, fmt.Sprint(got["waves_per_simd"], " ", got["limiter"]))
	}
	run := succeedJSON[jsonObject](t, "run", "gemm", "--size", "256")["occupancy"]
	require.Contains(t, run, "waves_per_simd", "an empty object would be a subset of any")
	assert.Subset(t, succeedJSON[jsonObject](t, "occupancy", "gemm", "--size", "256"), run)
}

// No branch or address depends on the printed value, so it is right only if the launch is repeated with every value computed.
func TestRunPassesOnWhatAKernelPrints(t *testing.T) {
	const source = `
		extern "C" __attribute__((device)) int printf(const char*, ...);
		extern "C" __attribute__((global)) void say(float* x, int stop) {
			printf("got %g\n", x[__builtin_amdgcn_workitem_id_x()] * 1.5f);
			if (stop) __builtin_trap();
		}`
	libraries := "--rocm-device-lib-path=" + filepath.Join(hiptest.ROCm(t), "lib", "amdgcn", "bitcode")
	say := func(kind string, stop int) string {
		code := testtool.File(t, "say.hsaco", testtool.CompileHIP(t, isa.GFX942, source, "--offloadlib", libraries, "-mprintf-kind="+kind))
		got := invoke(t, withFlags(fmt.Sprint("--grid 1 --block 3 --what-if --arg buf:f32:3:iota --arg i32:", stop), "run", code)...)
		assert.Equal(t, stop, got.status)
		return got.stderr
	}
	for _, kind := range []string{"hostcall", "buffered"} {
		assert.Regexp(t, `^got 0\ngot 1.5\ngot 3\nwarning`, say(kind, 0), kind)
		assert.Regexp(t, `^got 0\ngot 1.5\ngot 3\ncdnasim: trap`, say(kind, 1), kind)
	}
}

// The format strings are in the metadata, so they must also survive a trip through assembly text.
func TestRunPassesOnOpenCLsPrintf(t *testing.T) {
	source := testtool.File(t, "say.cl", []byte(`
		#pragma OPENCL EXTENSION cl_khr_fp16 : enable
		kernel void say(global float* x) {
			printf("a: %.2f %g|%6s|%s|%hhd %ld %c 5%%\n", x[1], x[2], "hello", "", (char)-x[2], -5L << 32, 'z');
			printf("%v3hhd %.1v4hlf %v2hg %#v3lx %v2hhu\n", (char3)(1, -2, 3), (float4)(x[1]), (half2)(0.5, -2), (ulong3)(1, 2, 255), (uchar2)(200, 7));
		}`))
	code, text := source+".hsaco", source+".s"
	testtool.Need(t, "ld.lld-22")
	testtool.Run(t, "clang-22", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-O2", source, "-o", code, "-Xclang", "-mlink-builtin-bitcode-postopt",
		"--rocm-device-lib-path="+filepath.Join(hiptest.ROCm(t), "lib", "amdgcn", "bitcode"))
	require.Zero(t, invoke(t, "disasm", code, "--asm", "-o", text).status)
	const want, flags = "a: 1.00 2| hello||-2 -21474836480 z 5%\n1,-2,3 1.0,1.0,1.0,1.0 0.5,-2 0x1,0x2,0xff 200,7\nwarning", "--grid 1 --block 1 --arg buf:f32:3:iota"
	for _, file := range []string{code, text} {
		assert.Contains(t, invoke(t, withFlags(flags, "run", file)...).stderr, want, file)
	}
	assert.Zero(t, invoke(t, withFlags("--grid 2 --block 2 --arg buf:f32:3:iota", "check", code)...).status)
}
