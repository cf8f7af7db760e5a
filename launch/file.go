package launch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const (
	fileSchema         = 1
	maxLaunchFileBytes = 64 << 20
	maxEntries         = 100_000
)

// Entry is one line of a launch file. Its paths are relative to the file.
type Entry struct {
	Name string `json:"name,omitempty"`
	// Target is a library kernel, which takes Options, or a file of code, which takes the fields after them.
	Target string `json:"target"`
	// GPU is the device to use when the command names none, and Partition likewise its modes.
	GPU       string            `json:"gpu,omitempty"`
	Partition string            `json:"partition,omitempty"`
	Options   map[string]string `json:"options,omitempty"`
	Kernel    string            `json:"kernel,omitempty"`
	// Grid and Block are zero when the line leaves them out.
	Grid  [3]int   `json:"grid,omitzero"`
	Block [3]int   `json:"block,omitzero"`
	LDS   int      `json:"lds,omitempty"`
	Args  []string `json:"args,omitempty"`
	// Memory is the launch's Layout, as SetLayout reads it.
	Memory []string `json:"memory,omitempty"`
	// FLOPs, Bytes and DependentLoads are those of Launch.
	FLOPs          float64 `json:"flops,omitempty"`
	Bytes          float64 `json:"bytes,omitempty"`
	DependentLoads int     `json:"dependent_loads,omitempty"`
	// Names names the arguments, in order. Setup, Before and After are those of Launch, whose buffers are shared by name.
	Names  []string `json:"names,omitempty"`
	Setup  []Entry  `json:"setup,omitempty"`
	Before []Entry  `json:"before,omitempty"`
	After  []Entry  `json:"after,omitempty"`
	// Line is where the entry starts in its file, from 1.
	Line int `json:"-"`
}

// WriteEntries writes a launch file.
func WriteEntries(w io.Writer, entries ...Entry) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, entry := range entries {
		line := struct {
			Schema int `json:"schema"`
			Entry
		}{fileSchema, entry}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// ReadEntries reads a launch file of up to 64 MiB and 100,000 launches.
// It also takes comment lines, objects spread over several lines, and a JSON array of them.
func ReadEntries(path string) ([]Entry, error) {
	text, err := textfile.Read(path, maxLaunchFileBytes)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for line := 1; len(text) > 0; {
		used := 1
		switch {
		case text[0] == '#' || bytes.HasPrefix(text, []byte("//")):
			comment, _, _ := bytes.Cut(text, []byte("\n"))
			used = len(comment)
		case strings.IndexByte(" \t\n,[]", text[0]) < 0:
			entry := Entry{Line: line}
			if used, err = entry.decode(text); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, line, err)
			}
			if entry.Target != "" {
				entries = append(entries, entry)
			}
		}
		if len(entries) > maxEntries {
			return nil, fmt.Errorf("%s is past the limit of %d launches", path, maxEntries)
		}
		line, text = line+bytes.Count(text[:used], []byte("\n")), text[used:]
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no launch", path)
	}
	return entries, nil
}

// decode reads the object that text starts with, and returns its length. One with only a version sets no target.
func (e *Entry) decode(text []byte) (int, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var object map[string]any
	if err := decoder.Decode(&object); err != nil {
		// Decoding again behind blank lines makes the error count lines as the file does.
		placed := append(bytes.Repeat([]byte("\n"), e.Line-1), text...)
		err = textfile.ExplainJSON(placed, json.NewDecoder(bytes.NewReader(placed)).Decode(&object))
		return 0, fmt.Errorf(`each line must be a JSON object such as {"target": "gemm"}: %w`, err)
	}
	return int(decoder.InputOffset()), e.setAll(object)
}

func (e *Entry) setAll(object map[string]any) error {
	fields := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := strings.ToLower(strings.TrimSpace(key))
		if _, repeated := fields[name]; repeated {
			return fmt.Errorf("the key %q is given twice", name)
		}
		fields[name] = object[key]
	}
	// A later version may have keys that this one does not know, so the version is judged first.
	for _, key := range []string{"schema", "version"} {
		if version, err := U32.parse(fmt.Sprint(fields[key])); fields[key] != nil && (err != nil || version != fileSchema) {
			return fmt.Errorf("the launch has %s %.20v, but this release of cdnasim reads only %d", key, fields[key], fileSchema)
		}
		delete(fields, key)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := e.set(key, fields[key]); err != nil {
			return err
		}
	}
	if e.Target == "" && len(fields) > 0 {
		return errors.New(`the launch has no "target": name a library kernel or a file`)
	}
	return nil
}

func (e *Entry) set(key string, value any) error {
	fields := map[string]any{
		"name": &e.Name, "target": &e.Target, "gpu": &e.GPU, "partition": &e.Partition, "options": &e.Options, "kernel": &e.Kernel,
		"grid": &e.Grid, "block": &e.Block, "lds": &e.LDS, "args": &e.Args, "memory": &e.Memory,
		"flops": &e.FLOPs, "bytes": &e.Bytes, "dependent_loads": &e.DependentLoads,
		"names": &e.Names, "setup": &e.Setup, "before": &e.Before, "after": &e.After,
	}
	field, known := fields[key]
	if !known {
		return suggest.Unknown("key", key, slices.Sorted(maps.Keys(fields)))
	}
	if value == nil {
		return nil
	}
	if err := assign(field, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
