package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// outcome is what a command line did.
type outcome struct {
	status         int
	stdout, stderr string
}

// invoke runs a command line in this process.
func invoke(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed runs a command line that must exit 0, and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := invoke(t, args...)
	require.Zero(t, got.status, "cdnasim %s\n%s", strings.Join(args, " "), got.stderr)
	return got.stdout
}

// succeedJSON adds --json to a command line that must exit 0, and decodes its result.
func succeedJSON[T any](t *testing.T, args ...string) T {
	t.Helper()
	var result T
	require.NoError(t, json.Unmarshal([]byte(succeed(t, append(args, "--json")...)), &result))
	return result
}

// installed returns a path at which the test binary is the command, for tests that need a process and a POSIX shell.
func installed(t *testing.T) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "cdnasim")
	require.NoError(t, os.Symlink(self, path))
	return path
}
