// Package threadtrace reads the thread traces that rocprofv3 --att writes: what each instruction cost the traced waves.
package threadtrace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const (
	// codeFile sums up the files of the single waves, so it is the only one that is read.
	codeFile     = "code.json"
	maxFileBytes = 256 << 20
	// maxFigure keeps sums finite, and counts within an integer.
	maxFigure = 1e18
)

// Instruction is one row of a trace, summed over the traced waves.
type Instruction struct {
	Text string
	// Address lies in the code object numbered Object.
	Object, Address uint64
	Hits            int64
	// Cycles runs from the end of the instruction before to the end of this one's issue. It is the trace's idle time plus its latency.
	Cycles float64
}

// Function is the code under one symbol. The profiler does not find a symbol of size 0, such as that of assembly with no .size.
// Such a kernel has no Name, and only the instructions that ran, from the first that did.
type Function struct {
	Name            string
	Object, Address uint64
	Instructions    []Instruction
}

// Waves returns how many traced waves entered the function, if it is a kernel.
func (f *Function) Waves() int64 {
	for _, in := range f.Instructions {
		if in.Hits > 0 {
			return in.Hits
		}
	}
	return 0
}

// Dispatch is the trace of one launch.
type Dispatch struct {
	Path      string
	Functions []*Function
}

// Find lists the traces at or under some paths. Each is a dispatch's folder, one that holds such folders, or a code.json.
func Find(paths ...string) (files []string) {
	seen := map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path += string(filepath.Separator) // The walk then follows a link to the folder.
		}
		// What cannot be read is reported by whoever looks at the path next.
		_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
			if file = filepath.Clean(file); err == nil && !entry.IsDir() && strings.EqualFold(entry.Name(), codeFile) && !seen[file] {
				files, seen[file] = append(files, file), true
			}
			return nil
		})
	}
	return files
}

// Read reads a file that Find has listed.
func Read(path string) (*Dispatch, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	functions, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Dispatch{path, functions}, nil
}

// usualHeader names the columns of version 3.0.0.
const usualHeader = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle"

func parse(text []byte) (functions []*Function, err error) {
	file := struct {
		Header string
		Code   [][]json.RawMessage
	}{Header: usualHeader}
	if err := textfile.DecodeJSON(text, &file); err != nil {
		return nil, fmt.Errorf("this is not the code of a thread trace: %w", err)
	}
	if len(file.Code) == 0 {
		return nil, errors.New("the trace has no instructions: no wave ran on the traced CU, so choose another with rocprofv3 --att-target-cu, or launch more workgroups")
	}
	columns := map[string]int{}
	for i, name := range strings.Split(file.Header, ",") {
		columns[strings.ToLower(strings.TrimSpace(name))] = i
	}
	for i, cells := range file.Code {
		in, err := parseRow(columns, cells)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		if name, isSymbol := strings.CutPrefix(in.Text, ";"); isSymbol {
			functions = append(functions, &Function{Name: strings.TrimSpace(name), Object: in.Object, Address: in.Address})
			continue
		}
		if len(functions) == 0 {
			functions = append(functions, &Function{Object: in.Object, Address: in.Address})
		}
		f := functions[len(functions)-1]
		f.Instructions = append(f.Instructions, in)
	}
	return functions, nil
}

func parseRow(columns map[string]int, cells []json.RawMessage) (in Instruction, err error) {
	var hits, latency, idle float64
	for _, field := range []struct {
		column string
		into   any
	}{{"ISA", &in.Text}, {"Codeobj", &in.Object}, {"Vaddr", &in.Address}, {"Hit", &hits}, {"Latency", &latency}, {"Idle", &idle}} {
		i, ok := columns[strings.ToLower(field.column)]
		if !ok || i >= len(cells) {
			return in, fmt.Errorf("it has no column %s; the layout that is known is version 3.0.0, from ROCm 7", field.column)
		}
		err := json.Unmarshal(cells[i], field.into)
		if figure, isFigure := field.into.(*float64); err != nil || isFigure && (*figure < 0 || *figure > maxFigure) {
			return in, fmt.Errorf("its %s cannot be %.40q", field.column, cells[i])
		}
	}
	in.Text, in.Hits, in.Cycles = strings.TrimSpace(in.Text), int64(hits), latency+idle
	return in, nil
}
