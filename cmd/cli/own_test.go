package cli

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/tool/tune"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// The tutorial's last program is built in a module of its own, and given the tutorial's commands at a small size.
func TestAKernelOutsideTheModuleGetsEveryCommand(t *testing.T) {
	testtool.Need(t, "go")
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	page, source := pages(t)["docs/tutorial.md"], contents(t, filepath.Join(root, "examples/tutorial/mygemm/main.go"))
	module := strings.Replace(contents(t, filepath.Join(root, "go.mod")), "module github.com/cdnasim/cdnasim", "module mygemm", 1) +
		"require github.com/cdnasim/cdnasim v0.0.0\nreplace github.com/cdnasim/cdnasim => " + root + "\n"
	sums := contents(t, filepath.Join(root, "go.sum"))
	t.Chdir(t.TempDir())
	build := func(source string) {
		for name, text := range map[string]string{"main.go": source, "go.mod": module, "go.sum": sums} {
			require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
		}
		testtool.Run(t, "go", "build", "-o", "mygemm.exe", ".")
	}
	run := func(line string) (stdout string, status int) {
		cmd := exec.CommandContext(t.Context(), "./mygemm.exe", strings.Fields(line)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		output, _ := cmd.Output()
		t.Log(line, "\n", stderr.String())
		return string(output), cmd.ProcessState.ExitCode()
	}
	build(source)
	lines := regexp.MustCompile(`(?m)^\./mygemm (.*)$`).FindAllStringSubmatch(page, -1)
	require.Len(t, lines, 6)
	for _, line := range lines {
		_, status := run(line[1] + " --size 256")
		assert.Zero(t, status, line[1])
	}
	output, _ := run("tune mygemm --size 256 --order row --json")
	var ranking tune.Ranking
	require.NoError(t, json.Unmarshal([]byte(output), &ranking))
	assert.Equal(t, "64", ranking.Options["edge"])
	assert.True(t, strings.HasPrefix(ranking.Command, "mygemm gen mygemm "), ranking.Command)
	for _, mistake := range []string{"--depth many", "--depth 0", "--order zigzag"} {
		_, status := run("run mygemm " + mistake)
		assert.Equal(t, statusBadInput, status, mistake)
	}

	// Rows of the old kernel must not answer for the new one.
	const sweep = "sweep mygemm --size 256 --verify -o rows.jsonl"
	_, status := run(sweep)
	require.Zero(t, status)
	build(strings.NewReplacer("k.MMA(", "k.MatMul(", `"edge"`, `"tiles"`).Replace(source))
	_, status = run(sweep)
	assert.Equal(t, statusKernelFault, status)
	_, status = run("tune mygemm --size 256 --verify")
	assert.Equal(t, statusKernelFault, status)

	// An option may have the name of a flag of locality, which then does not take it.
	_, status = run("run mygemm --size 256 --tiles 64")
	assert.Zero(t, status)
	_, status = run("locality mygemm --size 256 --tiles 2x2")
	assert.Equal(t, statusBadInput, status)
}

func TestOwnKernelsWithUnusableNamesAreRefused(t *testing.T) {
	defer func(name string) { programName = name }(programName)
	build := func(*device.Device, *kernels.Values) (*launch.Launch, error) { return nil, errors.ErrUnsupported }
	for want, kernel := range map[string]kernels.Kernel{
		"already has":           {Name: "gemm", Build: build},
		"lower-case":            {Name: "My Kernel", Build: build},
		"no Build":              {Name: "mine"},
		"--block is a flag":     {Name: "mine", Build: build, Options: []kernels.Option{{Name: "block"}}},
		"its Bool must be true": {Name: "mine", Build: build, Options: []kernels.Option{{Name: "causal"}}},
	} {
		assert.ErrorContains(t, registerOwn([]kernels.Kernel{kernel}), want)
	}
}
