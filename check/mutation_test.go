package check

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

var (
	synchronising = regexp.MustCompile(`^\s*(s_waitcnt|s_barrier|s_nop)\b`)
	count         = regexp.MustCompile(`(cnt\(|s_nop )(\d+)`)
)

// mutationsOf removes an instruction, and loosens each of its counts by one.
func mutationsOf(line string) []string {
	if !synchronising.MatchString(line) {
		return nil
	}
	mutations := []string{""}
	for _, at := range count.FindAllStringSubmatchIndex(line, -1) {
		n, _ := strconv.Atoi(line[at[4]:at[5]])
		if n++; strings.Contains(line, "s_nop") {
			n -= 2
		}
		if n >= 0 {
			mutations = append(mutations, line[:at[4]]+strconv.Itoa(n)+line[at[5]:])
		}
	}
	return mutations
}

// libraryLaunch builds a kernel from words such as "gemm size=256".
func libraryLaunch(t testing.TB, arch isa.Arch, words string) (*launch.Launch, error) {
	fields, options := strings.Fields(words), map[string]string{}
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		options[name] = value
	}
	return kernels.Build(fields[0], deviceFor(t, arch), options)
}

type mutationTally struct{ mutants, wrong, flagged int }

// mutate tries every stride-th mutant. One is wrong if any adverse timing changes its output.
func mutate(t *testing.T, l *launch.Launch, stride int) (tally mutationTally) {
	want, err := runAdversely(l, adversities[0])
	require.NoError(t, err)
	require.NoError(t, l.Verify(func(arg int) ([]byte, error) { return want[arg], nil }))
	isWrong := func(l *launch.Launch) bool {
		return slices.ContainsFunc(adversities, func(timing adversity) bool {
			got, err := runAdversely(l, timing)
			return err != nil || !reflect.DeepEqual(got, want)
		})
	}
	require.False(t, isWrong(l), "the kernel itself depends on timing")
	require.Empty(t, checked(t, l, Options{}).Findings)

	var text strings.Builder
	require.NoError(t, asm.Print(&text, l.Code))
	lines, seen := strings.Split(text.String(), "\n"), 0
	for i, line := range lines {
		for _, mutation := range mutationsOf(line) {
			if seen++; seen%stride != 0 {
				continue
			}
			mutant := *l
			mutant.Code, mutant.Sources, err = asm.Assemble("mutant.s", []byte(strings.Join(slices.Concat(lines[:i], []string{mutation}, lines[i+1:]), "\n")), l.Code.Arch)
			require.NoError(t, err)
			mutant.Kernel = mutant.Code.Kernels[0]
			tally.mutants++
			findings := checked(t, &mutant, Options{}).Findings
			if len(findings) > 0 {
				tally.flagged++
			}
			if isWrong(&mutant) {
				tally.wrong++
				assert.NotEmpty(t, findings, "missed: line %d, %q to %q", i+1, line, mutation)
			} else if len(findings) > 0 {
				t.Logf("flagged with unchanged output: line %d, %q to %q: %s", i+1, line, mutation, findings[0].Message)
			}
		}
	}
	return tally
}

func TestEveryWrongMutantIsCaught(t *testing.T) {
	subjects, stride := mutationSubjects[:1], 9
	if os.Getenv("CDNASIM_LONG") != "" {
		subjects, stride = mutationSubjects, 1
	}
	forEachLibraryLaunch(t, subjects, func(t *testing.T, l *launch.Launch) {
		tally := mutate(t, l, stride)
		assert.Positive(t, tally.wrong)
		t.Logf("%d mutants, %d wrong, %d flagged", tally.mutants, tally.wrong, tally.flagged)
	})
}

func forEachLibraryLaunch(t *testing.T, subjects []string, test func(*testing.T, *launch.Launch)) {
	for _, words := range subjects {
		for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
			if arch == isa.GFX942 && strings.Contains(words, "dtype=mx") {
				continue
			}
			t.Run(fmt.Sprint(words, " ", arch), func(t *testing.T) {
				l, err := libraryLaunch(t, arch, words)
				require.NoError(t, err)
				test(t, l)
			})
		}
	}
}

// Each is a workgroup or two, with enough steps to go round its loop.
var mutationSubjects = []string{
	"gemm m=64 n=128 k=768 dtype=fp8 tile=64x128x128 schedule=pingpong",
	"gemm m=256 n=256 k=384 tile=256x256x64 schedule=pingpong",
	"gemm m=128 n=128 k=384 tile=128x128x64 schedule=simple",
	"gemm m=128 n=128 k=384 tile=128x128x64 schedule=interleave",
	"gemm m=128 n=128 k=384 tile=128x128x64 schedule=specialized",
	"gemm m=128 n=128 k=1536 dtype=mxfp4 tile=128x128x256 schedule=pingpong",
	"attention batch=1 heads=1 seq=256 head-dim=64",
	"attention batch=1 heads=1 seq=256 head-dim=64 backward=true",
}
