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
	obj, err := hsaco.Parse(testtool.CompileHIP(t, arch, source, append([]string{"-gline-tables-only"}, flags...)...))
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

// kindsByKernel checks a file whose kernels are each given by a name and a body.
func kindsByKernel(t *testing.T, prelude, parameters string, bodies map[string]string, flags ...string) map[string]Kind {
	for name, body := range bodies {
		prelude += fmt.Sprintf("\nextern \"C\" __attribute__((global)) void %s(%s) { int t = __builtin_amdgcn_workitem_id_x();\n%s\n}", name, parameters, body)
	}
	kinds := map[string]Kind{}
	for _, f := range checkCompiled(t, isa.GFX942, prelude, flags...) {
		kinds[f.Kernel] = f.Kind
	}
	return kinds
}

// A loop that searches a volatile array leaves by what it reads, as a poll does, but it waits for nothing.
func TestUnoptimisedPollsAreToldFromSearches(t *testing.T) {
	const prelude = `#define MARKS __attribute__((shared)) volatile int marks[256]; int i = 0, w = t / 64; marks[t] = t == 255 || t == 128; \
	__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier();
__attribute__((device)) int next(int &i) { return i++; }
__attribute__((device)) int thread(int axis) { return __builtin_amdgcn_workitem_id_x(); }`
	const search = "MARKS if (t == 64) marks[3] = 1; if (t == 0) "
	kinds := kindsByKernel(t, prelude, "int *in, int *out", map[string]string{
		"chain":        "MARKS if (w > 0) while (!marks[w - 1]) {} marks[w] = 1;",
		"counting":     "MARKS if (w > 0) while (!marks[w - 1]) i++; marks[w] = 1;",
		"calling":      "MARKS if (w > 0) while (!marks[thread(0) / 64 - 1]) {} marks[w] = 1;",
		"each_in_turn": "MARKS marks[w] = 1; for (; i < 4; i++) while (!marks[i]) {}",
		"search":       search + "while (!marks[i]) i++;",
		"postfix":      search + "while (!marks[i++]) {}",
		"by_pointer":   search + "for (int *p = &i; !marks[i];) ++*p;",
		"by_call":      search + "while (!marks[next(i)]) {}",
		"call_after":   search + "while (!marks[i]) next(i);",
		"one_maximum":  "MARKS if (t == 64) marks[0] = 1; for (int n = 0; n < 4; n++) if (marks[0] > i) i = n;",
		"either":       "MARKS marks[t] = t; for (int n = 0; n < 4; n++) if (marks[255 - t] > i) i = n; else i--;",
		"bounded":      "MARKS if (w > 0) for (; i < 1000 && !marks[w - 1]; i++) {} marks[w] = 1;",
		"nested":       "MARKS if (w > 0) for (;;) if (marks[w - 1]) { if (t & 1) i++; else i--; break; } marks[w] = 1;",
		"breaking":     "MARKS if (w > 0) for (;; i++) if (marks[w - 1]) break; marks[w] = 1;",
		"maximum":      "MARKS marks[t] = t; for (int n = 0; n < 4; n++) if (marks[255 - t] > i) i = n;",
	}, "-O0")
	want := map[string]Kind{}
	for _, name := range []string{"search", "postfix", "by_pointer", "by_call", "call_after", "one_maximum", "either", "maximum"} {
		want[name] = LDSRace
	}
	assert.Equal(t, want, kinds)
}

func TestDebugInformationTellsPaddingFromMembers(t *testing.T) {
	const prelude = `struct Base { char tag; int id; };
struct Item : Base { static const int most = 4; struct { short s; float f; } parts[2]; char bits : 8; };
#define COPY(set) __attribute__((shared)) Item items[4]; if (t < 4) { Item &i = items[t]; set; i.parts[0].s = i.parts[1].s = t; i.parts[0].f = t; } \
	__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); if (t < 4) out[4 * __builtin_amdgcn_workgroup_id_x() + t] = items[3 - t];`
	bodies := map[string]string{
		"whole":      "COPY(i.tag = i.id = i.bits = i.parts[1].f = t)",
		"no_base":    "COPY(i.id = i.bits = i.parts[1].f = t)",
		"no_element": "COPY(i.tag = i.id = i.bits = t)",
		"no_bits":    "COPY(i.tag = i.id = i.parts[1].f = t)",
	}
	for _, level := range []string{"-O0", "-O3"} {
		kinds := kindsByKernel(t, prelude, "int *in, Item *__restrict out", bodies, level, "-g")
		assert.Equal(t, map[string]Kind{"no_base": Uninitialized, "no_element": Uninitialized, "no_bits": Uninitialized}, kinds, level)
	}
	assert.Len(t, kindsByKernel(t, prelude, "int *in, Item *out", bodies), len(bodies), "a line table has no types")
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
