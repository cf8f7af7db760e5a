package conformance

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

// caseThreads is THREADS in testdata/cases.h.
const caseThreads = 512

var casePattern = regexp.MustCompile(`(?m)^(CASE|CDNA4)\((\w+), ([^,]+),`)

// checkCases compares each case in a source file with its host version.
func checkCases(t *testing.T, name string, flags ...string) {
	t.Helper()
	source, common := readSource(t, name), []string{"-Itestdata", "-std=c++20", "-ffp-contract=off"}
	cases := casePattern.FindAllStringSubmatch(source, -1)
	forEachTarget(t, source, append(common, flags...), func(t *testing.T, m module) {
		want := decode[float64](t, runOnHost(t, source, nil, append(common, "-DHOST_"+m.device.Arch.String())...))
		require.Len(t, want, len(cases)*caseThreads)
		for i, c := range cases {
			if c[1] == "CDNA4" && m.device.Arch != isa.GFX950 {
				continue
			}
			tolerance, err := strconv.ParseFloat(c[3], 64)
			require.NoError(t, err)
			got := decode[float64](t, m.run(t, "case_"+c[2], along(1), along(caseThreads), 0, zeros[float64](caseThreads)))
			for thread, x := range got {
				y := want[i*caseThreads+thread]
				if agrees := x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x/y-1) <= tolerance; !agrees {
					t.Errorf("%s: thread %d has %v, and %v on the host", c[2], thread, x, y)
					break
				}
			}
		}
	})
}

func TestBuiltins(t *testing.T) { checkCases(t, "builtins.hip") }

func TestDeviceMathLibrary(t *testing.T) {
	root := os.Getenv("CDNASIM_ROCM")
	for _, folder := range []string{"amdgcn/bitcode", "lib/amdgcn/bitcode"} {
		if _, err := os.Stat(filepath.Join(root, folder, "ocml.bc")); root != "" && err == nil {
			checkCases(t, "math.hip", "--offloadlib", "--rocm-device-lib-path="+filepath.Join(root, folder))
			return
		}
	}
	t.Skip("CDNASIM_ROCM does not name a ROCm installation with the device libraries")
}
