package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const maxSourceBytes = 16 << 20

// sourceExtensions are the only files that a report quotes, since a code object can name any path.
var sourceExtensions = strings.Fields(".hip .cu .cuh .c .cc .cpp .cxx .h .hh .hpp .inc .inl .cl .py .go")

// sourceCache holds the lines of the source files that were looked at.
type sourceCache map[string][]string

// text returns the source line, or "" if its file is not on this machine.
func (c sourceCache) text(position hsaco.Position) string {
	lines, seen := c[position.File]
	if !seen && slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(position.File))) {
		if info, err := os.Stat(position.File); err == nil && info.Mode().IsRegular() {
			text, _ := textfile.Read(position.File, maxSourceBytes) // The report is whole without it.
			lines = strings.Split(string(text), "\n")
		}
		c[position.File] = lines
	}
	if position.Line < 1 || position.Line > len(lines) {
		return ""
	}
	return fmt.Sprintf("%.160s", strings.TrimSpace(plain.Line(lines[position.Line-1])))
}

// shortPosition is the same on every machine.
func shortPosition(position hsaco.Position) string {
	if position.Line == 0 {
		return ""
	}
	return plain.Line(fmt.Sprintf("%s:%d", position.File[strings.LastIndexAny(position.File, `/\`)+1:], position.Line))
}
