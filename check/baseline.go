package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const (
	baselineSchema   = 1
	maxBaselineBytes = 64 << 20
)

// Baseline is a set of findings that a project accepts.
type Baseline struct{ accepted map[baselineEntry]bool }

// baselineEntry names a finding by its source line, or by its offset in the kernel if it has none.
type baselineEntry struct {
	Kind   Kind   `json:"kind"`
	Kernel string `json:"kernel"`
	Source string `json:"source,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

type baselineFile struct {
	Schema   int             `json:"schema"`
	Findings []baselineEntry `json:"findings"`
}

// key drops what changes when a project is built in another folder or other lines change its code.
func (e baselineEntry) key() baselineEntry {
	if e.Source != "" {
		e.Source, e.Offset = e.Source[strings.LastIndexAny(e.Source, `/\`)+1:], 0
	}
	return e
}

func entryOf(f Finding) baselineEntry {
	return baselineEntry{f.Kind, f.Kernel, f.Source, f.Offset}.key()
}

// ReadBaseline reads a file that WriteBaseline wrote, or the output of `cdnasim check --json`.
func ReadBaseline(path string) (*Baseline, error) {
	text, err := textfile.Read(path, maxBaselineBytes)
	if err != nil {
		return nil, err
	}
	b, err := parseBaseline(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a usable baseline: %w; write one with --write-baseline", path, err)
	}
	return b, nil
}

func parseBaseline(text []byte) (*Baseline, error) {
	var file baselineFile
	err := textfile.DecodeJSON(text, &file)
	switch {
	case file.Schema > baselineSchema:
		return nil, fmt.Errorf("its schema is %d, and this version of cdnasim reads %d", file.Schema, baselineSchema)
	case err != nil:
		return nil, err
	case file.Schema != baselineSchema || file.Findings == nil:
		return nil, errors.New(`it needs "schema": 1 and a list of "findings"`)
	}
	b := &Baseline{accepted: map[baselineEntry]bool{}}
	for _, entry := range file.Findings {
		if entry.Kind, err = ParseKind(string(entry.Kind)); err != nil {
			return nil, err
		}
		b.accepted[entry.key()] = true
	}
	return b, nil
}

// Accepts reports whether the baseline lists a finding.
func (b *Baseline) Accepts(f Finding) bool { return b.accepted[entryOf(f)] }

// WriteBaseline writes a baseline that accepts the findings.
func WriteBaseline(w io.Writer, findings []Finding) error {
	entries := []baselineEntry{}
	for _, f := range findings {
		entries = append(entries, entryOf(f))
	}
	slices.SortFunc(entries, func(a, b baselineEntry) int {
		return cmp.Or(cmp.Compare(a.Kernel, b.Kernel), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Kind, b.Kind))
	})
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(baselineFile{baselineSchema, slices.Compact(entries)})
}
