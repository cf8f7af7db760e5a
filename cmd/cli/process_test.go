package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// requireOnlyTheOldFile fails unless the folder still holds nothing but a file with the text "old".
func requireOnlyTheOldFile(t *testing.T, path string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(text))
}

func oldFile(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	return path
}

// A limit on the size of files stands in for the full disk.
func TestFullDiskKeepsTheOldFile(t *testing.T) {
	command := installed(t)
	for name, line := range map[string]string{
		"k.hsaco": "gen gemm -o", "k.s": "disasm gemm -o", "gpu.json": "gpus mi300x -o",
		"r.html": "run gemm --size 256 --html", "t.json": "run gemm --size 256 --trace",
		"b.png": "banks --tile 64x64 --plot", "l.svg": "locality gemm --size 512 --order row --plot",
	} {
		path := oldFile(t, name)
		cmd := exec.CommandContext(t.Context(), "/bin/sh", withFlags(line+" "+path, "-c", `ulimit -f 1; exec "$0" "$@"`, command)...)
		output, _ := cmd.CombinedOutput()
		assert.Equal(t, statusBadInput, cmd.ProcessState.ExitCode(), line)
		assert.Contains(t, string(output), "cannot write "+path)
		requireOnlyTheOldFile(t, path)
	}
}

func TestInterruptKeepsTheOldFile(t *testing.T) {
	command, path := installed(t), oldFile(t, "r.html")
	kernel := filepath.Join(t.TempDir(), "spin.s")
	require.NoError(t, exec.Command("mkfifo", kernel).Run())
	cmd := exec.CommandContext(t.Context(), command, withFlags(oneWave+"--arg null --arg i32:1 --html "+path, "run", kernel)...)
	require.NoError(t, cmd.Start())
	// Writing to the pipe returns only once the command has opened it, and so listens for signals.
	require.NoError(t, os.WriteFile(kernel, []byte(sampleKernel("again:\ns_branch again")), 0o600))
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.Equal(t, statusInterrupted, cmd.ProcessState.ExitCode())
	requireOnlyTheOldFile(t, path)
}

func TestClosedPipeIsQuiet(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", `"$0" disasm attention --addresses | true`, installed(t)).CombinedOutput()
	require.NoError(t, err)
	assert.Empty(t, string(output))
}
