package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

func TestEachStepIsRightAndPingPongIsBusiest(t *testing.T) {
	for _, name := range []string{"mi300x", "mi355x"} {
		dev, err := device.Load(name)
		require.NoError(t, err)
		var busy []float64
		for _, build := range []builder{direct, shared, pingPong} {
			_, result, err := run(dev, build, 256)
			require.NoError(t, err, name)
			busy = append(busy, result.MFMAUtilization)
		}
		assert.IsIncreasing(t, busy, name)
	}
}

func TestTutorialShowsThisCode(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ReplaceAll(string(data), "\r", "")
	}
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var source string
	for _, file := range append(files, "mygemm/main.go") {
		source += read(file)
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../docs/tutorial.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.True(t, strings.Contains(source, block[1]), "not in the example:\n%s", block[1])
	}
}
