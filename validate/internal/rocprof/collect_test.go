package rocprof

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheProfilerComesFromTheROCmInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a program needs an extension here")
	}
	usual, chosen := t.TempDir(), t.TempDir()
	for _, root := range []string{usual, chosen} {
		require.NoError(t, os.Mkdir(filepath.Join(root, "bin"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, "bin", "rocprofv3"), nil, 0o700))
	}
	t.Setenv("ROCM_PATH", usual)
	for library, want := range map[string]string{
		filepath.Join(chosen, "lib", "libamdhip64.so.6"):      chosen,
		filepath.Join(chosen, "other", "libamdhip64.so.6"):    usual,
		filepath.Join(t.TempDir(), "lib", "libamdhip64.so.6"): usual,
		"libamdhip64.so.7": usual,
	} {
		tool, err := Find(library)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(want, "bin", "rocprofv3"), tool, library)
	}
}
