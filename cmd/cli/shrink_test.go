package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// smallGPUEnv names the device file that stands in for hardware. Where it is set, commands are shrunk.
const smallGPUEnv = "CDNASIM_TEST_SMALL_GPU"

// The test binary is also the command: when validate starts it for a job, and when it is run under the name cdnasim.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "cdnasim" {
		if small := os.Getenv(smallGPUEnv); small != "" && os.Unsetenv(smallGPUEnv) == nil {
			os.Args = append(os.Args[:1], shrink(os.Args[1:], small)...)
		}
		Main()
	}
	if len(os.Args) > 1 && os.Args[1] == "validate" {
		Main()
	}
	os.Exit(m.Run())
}

// largest holds the most that each size may be in the docs' commands.
var largest = map[string]int{"--size": 1024, "--m": 1024, "--n": 1024, "--k": 1024, "--seq": 512, "--batch": 1, "--mfmas": 256}

// smallDefaults replaces the kernels' default sizes, unless a command gives the flag.
var smallDefaults = map[string][]string{
	"gemm": {"--size=1024"}, "attention": {"--batch=1", "--seq=512"}, "decode": {"--batch=1", "--seq=512"},
	"layernorm": {"--batch=1", "--seq=512"}, "rotary": {"--batch=1", "--seq=512"}, "stream": {"--bytes=1MiB"},
	"mla": {"--batch=1", "--seq=512"}, "rmsnorm": {"--batch=1", "--seq=512"},
}

var wholeNumber = regexp.MustCompile(`\d+`)

// exceeds reports whether a size, or a list or range of sizes, goes past most.
func exceeds(value string, most int) bool {
	return slices.ContainsFunc(wholeNumber.FindAllString(value, -1), func(digits string) bool {
		n, _ := strconv.Atoi(digits)
		return n > most
	})
}

// shrink makes a command of the docs quick, and gives those that need a GPU a simulated one.
func shrink(args []string, smallGPU string) []string {
	args = slices.Clone(args)
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(flags, arg) })
	}
	for i := 1; i < len(args); i++ {
		if most, capped := largest[args[i-1]]; capped && exceeds(args[i], most) {
			args[i] = strconv.Itoa(most)
		} else if args[i-1] == "--bytes" {
			args[i] = "64KiB"
		}
	}
	if len(args) > 1 && args[0] != "kernels" && !has("--m", "--n", "--k") {
		for _, setting := range smallDefaults[args[1]] {
			if flag, _, _ := strings.Cut(setting, "="); !has(flag) {
				args = append(args, setting)
			}
		}
	}
	switch {
	case has("--published"):
		if i := slices.Index(args, "--rows"); i >= 0 {
			args = slices.Delete(args, i, i+2)
		}
		return append(args, "--rows", "issue.add,occupancy.ilp8.occ12")
	case args[0] == "tune":
		return append(args, "--trials=4", "--finalists=1")
	case args[0] == "calibrate", args[0] == "validate" && has("--from"):
		return append(args, "--gpu", smallGPU)
	case args[0] == "validate":
		if !has("--probe") {
			args = append(args, "--quick", "--no-counters")
		}
		return slices.Concat([]string{"exec", "--gpu", smallGPU, "--", "cdnasim"}, args, []string{"--gpu", smallGPU})
	}
	return args
}

func TestShrink(t *testing.T) {
	for line, want := range map[string]string{
		"run gemm":                        "run gemm --size=1024",
		"run gemm --size 256":             "run gemm --size 256",
		"run gemm --m 8192 --n 64 --k 64": "run gemm --m 1024 --n 64 --k 64",
		"sweep gemm --size 256..8192x2":   "sweep gemm --size 1024",
		"validate --record m.json":        "exec --gpu G -- cdnasim validate --record m.json --quick --no-counters --gpu G",
	} {
		assert.Equal(t, want, strings.Join(shrink(strings.Fields(line), "G"), " "))
	}
}
