package check

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

func compileFile(t *testing.T, arch isa.Arch, file string, flags ...string) *hsaco.Object {
	source, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	folder, err := filepath.Abs("testdata")
	require.NoError(t, err)
	obj, err := hsaco.Parse(testtool.CompileHIP(t, arch, string(source), append(flags, "-I", folder)...))
	require.NoError(t, err)
	return obj
}

// launchOf takes its arguments as --arg spells them.
func launchOf(t *testing.T, obj *hsaco.Object, k *hsaco.Kernel, grid, threads int, args string) *launch.Launch {
	parsed, err := launch.ParseArgs(strings.Fields(args), "", obj.Arch)
	require.NoError(t, err)
	return &launch.Launch{Code: obj, Kernel: k, Grid: [3]int{grid, 1, 1}, Block: [3]int{threads, 1, 1}, Args: parsed}
}

func patternLaunch(t *testing.T, obj *hsaco.Object, name string) *launch.Launch {
	k, err := obj.Kernel(name)
	require.NoError(t, err)
	return launchOf(t, obj, k, 4, 128, "buf:i32:128 buf:i32:512:undefined buf:i32:512")
}

func TestRightSynchronisationIsClean(t *testing.T) {
	for level, arch := range map[string]isa.Arch{"-O0": isa.GFX942, "-O1": isa.GFX942, "-O3": isa.GFX950} {
		obj := compileFile(t, arch, "sync.hip", level)
		for _, k := range obj.Kernels {
			assert.Empty(t, checked(t, patternLaunch(t, obj, k.Name), Options{}).Findings, "%s at %s", k.Name, level)
		}
	}
}

var (
	ordering   = regexp.MustCompile(`^\s*(buffer_wbl2|buffer_inv|s_barrier|s_waitcnt vmcnt\(\d+\)$)`)
	vmcntFirst = regexp.MustCompile(`vmcnt\(\d+\) `)
)

// weakenings removes a fence, a barrier or a wait for device memory, or narrows a scope.
func weakenings(line string) (weaker []string) {
	if ordering.MatchString(line) {
		weaker = append(weaker, "")
	} else if vmcntFirst.MatchString(line) {
		weaker = append(weaker, vmcntFirst.ReplaceAllString(line, ""))
	}
	if strings.HasSuffix(line, " sc1") {
		weaker = append(weaker, strings.Replace(line, " sc1", " sc0", 1), strings.Replace(line, " sc1", "", 1))
	}
	return weaker
}

func failsOnCaches(l *launch.Launch, want []byte, timings uint64) bool {
	for seed := range timings {
		if got, err := runOnCaches(l, seed); err != nil || !bytes.Equal(got, want) {
			return true
		}
	}
	return false
}

// A seeded part of the mutants is tried, or all with CDNASIM_LONG.
func TestEveryWrongSynchronisationMutantIsCaught(t *testing.T) {
	random, oneIn, timings := rand.New(rand.NewPCG(1, 1)), 3, uint64(4)
	if os.Getenv("CDNASIM_LONG") != "" {
		oneIn, timings = 1, 40
	}
	obj := compileFile(t, isa.GFX942, "sync.hip")
	var text strings.Builder
	require.NoError(t, asm.Print(&text, obj))
	lines := strings.Split(text.String(), "\n")
	for _, k := range obj.Kernels {
		t.Run(k.Name, func(t *testing.T) {
			l := patternLaunch(t, obj, k.Name)
			want, err := runOnCaches(l, 0)
			require.NoError(t, err)
			require.False(t, failsOnCaches(l, want, timings), "the kernel itself depends on timing")
			var tally mutationTally
			first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, k.Name+":") })
			for i := first; !strings.Contains(lines[i], ".size"); i++ {
				for _, weaker := range weakenings(lines[i]) {
					if random.IntN(oneIn) != 0 {
						continue
					}
					code, _, err := asm.Assemble("mutant.s", []byte(strings.Join(slices.Concat(lines[:i], []string{weaker}, lines[i+1:]), "\n")), obj.Arch)
					require.NoError(t, err)
					mutant := patternLaunch(t, code, k.Name)
					findings := checked(t, mutant, Options{MaxCycles: 200_000}).Findings
					tally.mutants, tally.flagged = tally.mutants+1, tally.flagged+min(len(findings), 1)
					if failsOnCaches(mutant, want, timings) {
						tally.wrong++
						assert.NotEmpty(t, findings, "missed: line %d, %q to %q", i-first, lines[i], weaker)
					} else if len(findings) > 0 {
						t.Logf("flagged with unchanged output: line %d, %q to %q: %.250s", i-first, lines[i], weaker, findings[0].Message)
					}
				}
			}
			assert.Positive(t, tally.wrong)
			t.Logf("%d mutants, %d wrong, %d flagged", tally.mutants, tally.wrong, tally.flagged)
		})
	}
}

func TestSampleKeepsSharingWorkgroupsTogether(t *testing.T) {
	run := func(obj *hsaco.Object, name string, grid int, args string, options Options) *Report {
		k, err := obj.Kernel(name)
		require.NoError(t, err)
		return checked(t, launchOf(t, obj, k, grid, 64, args), options)
	}
	good, bad := compileFile(t, isa.GFX942, "sampled.hip"), compileFile(t, isa.GFX942, "sampled.hip", "-DBAD")

	const tiles = "buf:i32:100003 buf:i32:76802304:undefined buf:i32:6400192 i32:100003 i32:12"
	report := run(good, "strided_split", 12*100003, tiles, Options{Workgroups: 60})
	assert.Empty(t, report.Findings)
	assert.False(t, report.OpenCounter)
	report = run(bad, "strided_split", 12*100003, tiles, Options{Workgroups: 60})
	require.NotEmpty(t, report.Findings)
	assert.Equal(t, StaleRead, report.Findings[0].Kind)
	assert.True(t, run(bad, "strided_split", 12*100003, tiles, Options{Workgroups: 5}).OpenCounter)

	assert.Empty(t, run(good, "chain", 5000, "buf:i32:10000 buf:i32:5000", Options{Workgroups: 2, MaxCycles: 200_000}).Findings)
	assert.Empty(t, run(good, "late_gate", 2000, "buf:i32:1 i32:2000", Options{}).Findings)
}

// Waves of one workgroup share no L1 under tgsplit, so a barrier alone no longer passes data.
func TestSplitWorkgroupsNeedAWaitAndAnInvalidation(t *testing.T) {
	const body = "global_store_dword v1, v0, s[6:7]\n%s\ns_barrier\n%s\nv_xor_b32 v2, 256, v1\nglobal_load_dword v3, v2, s[6:7]"
	findings := func(wait, invalidate string) []Finding {
		l := framed(t, isa.GFX942, fmt.Sprintf(body, wait, invalidate), 1, 128)
		l.Kernel.Descriptor.Split = true
		return checked(t, l, Options{}).Findings
	}
	assert.Empty(t, findings("s_waitcnt vmcnt(0)", "buffer_inv sc0"))
	faultCase{kind: StaleRead, message: "wait for that access"}.assertFound(t, findings("", "buffer_inv sc0"))
	faultCase{kind: StaleRead, message: "tgsplit"}.assertFound(t, findings("s_waitcnt vmcnt(0)", ""))
}

// A sequence that works between workgroups 0 and 8 must not be said to hold once it also fails between 0 and 9.
func TestSharingADieIsClaimedOnlyIfAllDo(t *testing.T) {
	const body = `v_mov_b32 v2, 0
		s_cmp_eq_u32 s2, 0
		s_cbranch_scc0 reader
		global_store_dword v1, v0, s[6:7]
		s_waitcnt vmcnt(0)
		global_store_dword v2, v2, s[4:5] offset:4 sc1
		reader:
		s_cmp_ge_u32 s2, 8
		s_cbranch_scc0 done
		poll:
		global_load_dword v3, v2, s[4:5] offset:4 sc1
		s_waitcnt vmcnt(0)
		v_cmp_ne_u32 vcc, 0, v3
		s_cbranch_vccnz poll
		global_load_dword v3, v1, s[6:7] sc0 nt
		done:`
	for grid, shared := range map[int]bool{9: true, 10: false} {
		findings := checked(t, framed(t, isa.GFX942, body, grid, 64), Options{Workgroups: AllWorkgroups}).Findings
		require.Len(t, findings, 1)
		assert.Equal(t, shared, strings.Contains(findings[0].Message, "share a die"), findings[0].Message)
	}
	oneDie := *deviceFor(t, isa.GFX942)
	oneDie.XCDs = 1
	report, err := Run(t.Context(), &oneDie, framed(t, isa.GFX942, body, 10, 64), Options{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
}
