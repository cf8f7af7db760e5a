package realcode

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/testtool"
)

var bashBlock = regexp.MustCompile("(?s)```bash\n(.*?)```")

// The page's commands depend on each other and on compilers, so they run here as one script.
func TestYourKernelPageWorksAsWritten(t *testing.T) {
	python, dir := needEnv(t, tritonEnv), t.TempDir()
	testtool.Need(t, "clang-22")
	testtool.Run(t, "go", "build", "-o", filepath.Join(dir, "cdnasim"), "../../cmd/cdnasim")
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")))
	page, err := os.ReadFile("../../docs/your-kernel.md")
	require.NoError(t, err)
	script := `PATH="$PWD:$PATH"; python() { command "$PYTHON" "$@"; }` + "\n"
	for _, block := range bashBlock.FindAllSubmatch(page, -1) {
		script += string(block[1])
	}
	cmd := exec.CommandContext(t.Context(), testtool.Need(t, "bash"), "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PYTHON="+python)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Logf("%s", output)
	for _, want := range []string{"transpose.hip:", "no conflicts", "4 of 4 configurations", "matmul.py:"} {
		require.Contains(t, string(output), want)
	}
	require.FileExists(t, filepath.Join(dir, "build", "out.npy"))
}
