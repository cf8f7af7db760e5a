package cli

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

const checkout = "../.."

// pages returns the text of each page of the manual, by its path in the checkout.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts, tree := map[string]string{}, os.DirFS(checkout)
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := fs.Glob(tree, pattern)
		require.NoError(t, err)
		for _, path := range paths {
			text, err := fs.ReadFile(tree, path)
			require.NoError(t, err)
			texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	require.Contains(t, texts, "docs/cli.md")
	return texts
}

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	firstCommand = regexp.MustCompile(`^(cdnasim|go|make|hipcc) [a-z-]`)
)

// commands returns the lines of a page's shell blocks, and of its unmarked blocks that start with a command.
func commands(page string) []string {
	var lines []string
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, body := block[1], block[2]
		if language != "sh" && language != "bash" && (language != "" || !firstCommand.MatchString(body)) {
			continue
		}
		for line := range strings.Lines(strings.ReplaceAll(body, "\\\n", " ")) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// Each page's commands run in order, in a folder of their own, at the sizes that shrink gives them.
func TestCommandsInTheDocs(t *testing.T) {
	bin := filepath.Dir(installed(t))
	for path, text := range pages(t) {
		if lines := commands(text); len(lines) > 0 {
			t.Run(path, func(t *testing.T) {
				t.Parallel()
				reader := newReader(t, bin)
				for _, line := range lines {
					reader.enter(line)
				}
				for _, want := range promised[path] {
					assert.Contains(t, reader.screen.String(), want)
				}
			})
		}
	}
}

// promised is what a page says that its commands will show.
var promised = map[string][]string{
	"docs/hip.md":       {"The transpose is right", "transpose.hip:29", "0 findings", "next to no difference", "no conflicts", "The first length is 5.0"},
	"docs/triton.md":    {"Triton and Torch agree", "rmsnorm.py:", "0 findings"},
	"docs/profiling.md": {"4 of 4 configurations", "matmul.py:39", "every access coalesced"},
	"docs/check.md":     {"put s_waitcnt vmcnt(15) before this instruction"},
}

// reader types the commands of one page.
type reader struct {
	t      *testing.T
	dir    string
	env    []string
	screen strings.Builder
}

var launchDepth = regexp.MustCompile(`"(k|size)": \d{4,}`)

func newReader(t *testing.T, bin string) *reader {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(checkout, "examples"))))
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "docs"))))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "docs", "images"), 0o700))
	launchFiles, err := filepath.Glob(filepath.Join(dir, "examples", "*", "*.jsonl"))
	require.NoError(t, err)
	for _, path := range launchFiles {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, launchDepth.ReplaceAll(text, []byte(`"$1": 256`)), 0o600))
	}
	small, err := filepath.Abs(filepath.Join(checkout, "validate", "testdata", "small.json"))
	require.NoError(t, err)
	return &reader{t: t, dir: dir, env: append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), smallGPUEnv+"="+small)}
}

var (
	fromSource = regexp.MustCompile(`^(go run \./cmd/cdnasim|\./cdnasim) `)
	buildStep  = regexp.MustCompile(`^(make|go (build|install|test|generate))\b`)
	measuring  = regexp.MustCompile(`^cdnasim (exec|calibrate|validate)\b`)
)

// enter runs one line. Builds and test runs are dry runs, since this test is a part of them.
func (r *reader) enter(line string) {
	r.t.Helper()
	script, dir := fromSource.ReplaceAllString(line, "cdnasim "), r.dir
	switch words := strings.Fields(script); words[0] {
	case "cdnasim":
		if measuring.MatchString(script) && !strings.Contains(script, "--published") {
			hiptest.NeedStandIn(r.t)
		}
		if flags, arguments, found := strings.Cut(script, " -- python "); found {
			script = fmt.Sprintf("%s -- '%s' %s", flags, hiptest.TorchPython(r.t), arguments)
		}
		if strings.Contains(script, " copy.hsaco ") {
			script = fmt.Sprintf("cp '%s' copy.hsaco; %s", compileSample(r.t, "copy.hip"), script)
		}
	case "make", "go":
		testtool.Need(r.t, words[0])
		script, dir = buildStep.ReplaceAllString(script, "$1 -n"), checkout
		script = strings.Replace(script, "go run ./internal/", "go run -n ./internal/", 1)
	case "hipcc":
		source := filepath.Join(dir, words[len(words)-3])
		script = fmt.Sprintf("cp '%s' %s", hiptest.Program(r.t, source, "gfx942"), words[len(words)-1])
	case "python":
		script = "'" + testtool.TritonPython(r.t) + "' " + strings.Join(shrink(words[1:], ""), " ")
	case "clang-22":
		testtool.Need(r.t, "clang-22")
	case "clang++-22":
		testtool.Need(r.t, "clang++-22")
		script = fmt.Sprintf("ROCM='%s' HEADERS='%s'; %s", hiptest.ROCm(r.t), hiptest.Include(r.t), script)
	}
	cmd := exec.CommandContext(r.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, r.env
	output, err := cmd.CombinedOutput()
	r.screen.Write(output)
	if strings.HasSuffix(line, "# exits with status 1") {
		require.Equal(r.t, statusKernelFault, cmd.ProcessState.ExitCode(), "%s\n%s", line, output)
	} else {
		require.NoError(r.t, err, "%s\n%s", line, output)
	}
	r.t.Logf("%5.1f CPU s: %s", (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), line)
}
