package check

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/randomprogram"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/tool/aiter"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

func checkCompiled(t *testing.T, arch isa.Arch, source string, flags ...string) (findings []Finding) {
	obj, err := hsaco.Parse(testtool.CompileHIP(t, arch, source, append(flags, "-gline-tables-only")...))
	require.NoError(t, err)
	for _, k := range obj.Kernels {
		findings = append(findings, checked(t, &launch.Launch{
			Code: obj, Kernel: k, Grid: [3]int{3, 1, 1}, Block: [3]int{256, 1, 1},
			Args: []launch.Arg{{Buffer: &launch.Buffer{Type: launch.I32, Count: 256, Fill: launch.Iota}}, {Buffer: &launch.Buffer{Type: launch.I32, Count: 256}}},
		}, Options{}).Findings...)
	}
	return findings
}

func TestCompiledKernels(t *testing.T) {
	source, err := os.ReadFile("testdata/compiled.hip")
	require.NoError(t, err)
	for _, level := range []string{"-O0", "-O1", "-O3"} {
		assert.Empty(t, checkCompiled(t, isa.GFX942, string(source), level), level)
	}
	assert.Empty(t, checkCompiled(t, isa.GFX950, string(source)))

	var want, got []string
	for i, line := range strings.Split(string(source), "\n") {
		if kind := regexp.MustCompile(`;  // (\S+)$`).FindStringSubmatch(line); kind != nil {
			want = append(want, fmt.Sprintf("%s kernel.hip:%d", kind[1], i+1))
		}
	}
	for _, f := range checkCompiled(t, isa.GFX950, string(source), "-DFAULT") {
		got = append(got, fmt.Sprintf("%s %s", f.Kind, filepath.Base(f.Source)))
	}
	assert.Subset(t, got, want)
	assert.LessOrEqual(t, len(got), len(want)+1, "the reduction has two races: %q", got)
}

// A loop that searches a volatile array leaves by what it reads, as a poll does, but it waits for nothing.
func TestAnUnoptimisedSearchIsNoPoll(t *testing.T) {
	findings := checkCompiled(t, isa.GFX942, `extern "C" __attribute__((global)) void search(int *in, int *out) {
  __attribute__((shared)) volatile int marks[256];
  int thread = __builtin_amdgcn_workitem_id_x(), i = 0;
  marks[thread] = thread == 255;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  if (thread == 64) marks[3] = 1;
  if (thread == 0) while (!marks[i]) i++;
}`, "-O0")
	require.Len(t, findings, 1)
	assert.Equal(t, LDSRace, findings[0].Kind)
}

func TestLibraryKernelsAreClean(t *testing.T) {
	subjects := []string{
		"attention seq=300 causal=true", "attention seq=256 head-dim=64 schedule=simple", "attention seq=256 head-dim=64 schedule=interleave",
		"attention seq=256 schedule=specialized", "attention seq=300 backward=true causal=true", "decode seq=500",
		"layernorm hidden=1000", "rotary", "mfma mfmas=256", "stream op=triad", "stream op=read", "chase bytes=4096",
	}
	for _, schedule := range []string{"simple", "pingpong", "interleave", "specialized"} {
		for _, problem := range []string{"m=4000 n=4000 k=384", "m=520 n=300 k=1024 dtype=fp8", "m=520 n=300 k=1024 dtype=mxfp4"} {
			subjects = append(subjects, "gemm schedule="+schedule+" "+problem)
		}
	}
	forEachLibraryLaunch(t, subjects, func(t *testing.T, l *launch.Launch) {
		assert.Empty(t, checked(t, l, Options{Workgroups: 2}).Findings)
	})
}

func BenchmarkGEMM(b *testing.B) {
	l, err := libraryLaunch(b, isa.GFX950, "gemm size=4096")
	require.NoError(b, err)
	var instructions int64
	for b.Loop() {
		instructions += checked(b, l, Options{Workgroups: 1}).Instructions
	}
	b.ReportMetric(float64(instructions)/b.Elapsed().Seconds(), "wave-instructions/s")
}

// CDNASIM_PROGRAMS sets how many.
func TestGeneratedProgramsAreClean(t *testing.T) {
	count, err := strconv.Atoi(os.Getenv("CDNASIM_PROGRAMS"))
	if err != nil {
		count = 2
	}
	const perFile = 20
	for first := 0; first < count; first += perFile {
		var seeds []int
		for seed := first; seed < min(first+perFile, count); seed++ {
			seeds = append(seeds, seed)
		}
		for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
			for _, level := range []string{"-O0", "-O3"} {
				obj, err := hsaco.Parse(testtool.CompileHIP(t, arch, randomprogram.Source(seeds), append([]string{level}, randomprogram.Flags...)...))
				require.NoError(t, err)
				for _, seed := range seeds {
					findings := checked(t, generatedLaunch(t, obj, seed), Options{}).Findings
					assert.Empty(t, findings, "seed %d, %s %s", seed, arch, level)
				}
			}
		}
		t.Logf("checked %d programs", first+len(seeds))
	}
}

// The optimiser turns this program's atomic XOR of zero into a plain LDS read among the other atomics.
func TestAtomicThatBecomesAReadIsNoRace(t *testing.T) {
	const seed = 218
	obj, err := hsaco.Parse(testtool.CompileHIP(t, isa.GFX942, randomprogram.Source([]int{seed}), randomprogram.Flags...))
	require.NoError(t, err)
	assert.Empty(t, checked(t, generatedLaunch(t, obj, seed), Options{}).Findings)
}

func generatedLaunch(t *testing.T, obj *hsaco.Object, seed int) *launch.Launch {
	k, err := obj.Kernel(randomprogram.Name(seed))
	require.NoError(t, err)
	return &launch.Launch{
		Code: obj, Kernel: k, Grid: [3]int{randomprogram.Groups, 1, 1}, Block: [3]int{randomprogram.Threads, 1, 1},
		Args: []launch.Arg{{Buffer: launch.FromBytes(launch.U8, randomprogram.Input(seed))}, {Buffer: &launch.Buffer{Type: launch.U32, Count: randomprogram.OutputWords}}},
	}
}

func TestTritonExamplesAreClean(t *testing.T) {
	python, examples := testtool.TritonPython(t), []string{"matmul"}
	if os.Getenv("CDNASIM_LONG") != "" {
		examples = append(examples, "softmax", "attention")
	}
	for _, gpu := range []string{"mi300x", "mi355x"} {
		for _, example := range examples {
			dir := t.TempDir()
			testtool.Run(t, python, "-B", "../examples/triton/"+example+".py", "--gpu", gpu, "-o", dir)
			set, err := target.Resolve(target.Spec{Target: filepath.Join(dir, example+".jsonl")})
			require.NoError(t, err)
			require.NotEmpty(t, set.Launches)
			for _, l := range set.Launches {
				assert.Empty(t, checked(t, l, Options{Workgroups: 2}).Findings, "%s on %s", l.Name, gpu)
			}
		}
	}
}

func TestAITERGEMMs(t *testing.T) {
	dir := os.Getenv("CDNASIM_AITER")
	if dir == "" {
		t.Skip("set CDNASIM_AITER to a checkout of ROCm/aiter")
	}
	// The INT8 kernel's epilogue reuses its LDS tile with no barrier after the other waves' reads, in both halves of a loop.
	for file, races := range map[string]int{
		"hsa/gfx942/i8gemm/I8gemm_bf16_perTokenI8_BpreShuffle_112x256.co": 2,
		"hsa/gfx950/f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_256x256.co": 0,
		"hsa/gfx950/f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_32x128.co":  0,
		"hsa/gfx950/bf16gemm/bf16gemm_bf16_tn_256x256.co":                 0,
	} {
		l, err := aiter.Launch(dir, file, 300, 512, 2048)
		require.NoError(t, err)
		findings := checked(t, l, Options{}).Findings
		assert.Len(t, findings, races, file)
		for _, f := range findings {
			assert.Equal(t, LDSRace, f.Kind, file)
		}
	}
}
