package cli

import (
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/internal/base/version"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	root, _ := newRootCommand(io.Discard, io.Discard)
	for _, command := range root.Commands() {
		name := command.Name()
		assert.Regexp(t, `Examples:\n(.*\n)*?.*cdnasim `+name, succeed(t, name, "--help"))
	}
}

func TestHelpListsTheOptionsOfANamedKernel(t *testing.T) {
	assert.Contains(t, succeed(t, "run", "gemm", "--help"), "--schedule")
	assert.NotContains(t, succeed(t, "run", "--help"), "--schedule")
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	for usual, other := range map[string]string{
		"occupancy --lds 32768": "occupancy --lds 32K", "occupancy gemm --size 64 --dtype fp16": "occupancy gemm --size 64 --dtype f16",
	} {
		assert.Equal(t, succeed(t, strings.Fields(usual)...), succeed(t, strings.Fields(other)...))
	}
}

func TestVersionAndCompletion(t *testing.T) {
	assert.Equal(t, "cdnasim "+version.Version+"\n", succeed(t, "--version"))
	assert.Contains(t, succeed(t, "completion", "bash"), "__start_cdnasim")
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFullDiskFailsAndClosedPipeIsQuiet(t *testing.T) {
	var stderr strings.Builder
	assert.Zero(t, execute(t.Context(), []string{"gpus"}, failingWriter{syscall.EPIPE}, &stderr))
	assert.Empty(t, stderr.String())
	assert.Equal(t, statusBadInput, execute(t.Context(), []string{"gpus"}, failingWriter{syscall.ENOSPC}, io.Discard))
}

func TestProgressBarWaitsDrawsAndErases(t *testing.T) {
	var screen strings.Builder
	bar := &progressBar{out: &screen, label: "gemm", start: time.Now(), due: time.Now().Add(time.Hour)}
	bar.update(0.1)
	bar.clear()
	assert.Empty(t, screen.String())
	bar.due = time.Time{}
	bar.update(0.5)
	bar.clear()
	assert.Regexp(t, `^\rgemm \[={15} {15}\]  50%.*\r +\r$`, screen.String())
}
