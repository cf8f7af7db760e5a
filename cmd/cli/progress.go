package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond
	progressWidth    = 30
)

// progressBar shows how far a job is. It appears only on a terminal, and only after the first second.
type progressBar struct {
	mutex      sync.Mutex
	out        io.Writer
	label      string
	start, due time.Time
	drawn      int
}

func newProgressBar(cmd *cobra.Command, label string) *progressBar {
	bar := &progressBar{label: label, start: time.Now(), due: time.Now().Add(progressDelay)}
	if file, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar.out = file
	}
	return bar
}

// update takes the fraction that is done. It suits gpu.Options.Progress.
func (b *progressBar) update(done float64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.out == nil || time.Now().Before(b.due) {
		return
	}
	b.due = time.Now().Add(progressInterval)
	filled := min(max(int(done*progressWidth), 0), progressWidth)
	line := fmt.Sprintf("%.24s [%-*s] %3.0f%%", b.label, progressWidth, strings.Repeat("=", filled), 100*done)
	if done > 0.02 {
		line += fmt.Sprintf("  %.0f s left", time.Since(b.start).Seconds()*(1-done)/done)
	}
	b.drawn = max(b.drawn, len(line))
	fmt.Fprintf(b.out, "\r%-*s", b.drawn, line)
}

// clear erases the bar. Call it before printing anything else.
func (b *progressBar) clear() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.drawn > 0 {
		fmt.Fprintf(b.out, "\r%*s\r", b.drawn, "")
		b.drawn = 0
	}
}
