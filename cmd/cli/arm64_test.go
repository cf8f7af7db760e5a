package cli

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

func TestArm64GivesTheSameResults(t *testing.T) {
	binary := os.Getenv("CDNASIM_ARM64")
	if binary == "" {
		t.Skip("set CDNASIM_ARM64 to the cdnasim that make cross-linux-arm64 builds")
	}
	for _, gpu := range []string{"mi300x", "mi355x"} {
		args := []string{"run", "gemm", "--size", "512", "--verify", "--gpu", gpu}
		var emulated jsonObject
		output := testtool.Run(t, "qemu-aarch64", append([]string{binary}, append(args, "--json")...)...)
		require.NoError(t, json.Unmarshal(output, &emulated))
		native := succeedJSON[jsonObject](t, args...)
		delete(emulated, "host")
		delete(native, "host")
		assert.Equal(t, true, emulated["verified"])
		assert.Equal(t, native, emulated, gpu)
	}
}
