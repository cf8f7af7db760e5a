// Package rocprof runs rocprofv3, and reads the CSV files that it and rocprof-compute write.
package rocprof

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// MaxFileBytes is the size of the largest CSV file that is read.
const MaxFileBytes = 256 << 20

// Profile is the contents of a set of profiler files.
type Profile struct {
	// Dispatches are in order of launch within each file.
	Dispatches []*Dispatch
	// System is what rocprof-compute's sysinfo.csv says, or nil.
	System *System
}

// Dispatch is one launch as one file shows it.
type Dispatch struct {
	ID     int64
	Kernel string
	// Items is the size of the grid in work-items and Threads that of a workgroup; 0 if not given.
	Items, Threads int64
	// TimesUS holds a duration for each pass whose timestamps are whole.
	TimesUS []float64
	// Counters is keyed by the name in upper case. It is empty in a kernel trace.
	Counters map[string]float64
	// Earlier holds the other values of a counter that was collected more than once. Counters has the last.
	Earlier map[string][]float64
	// Gaps lists the rows whose time or counter could not be used.
	Gaps []Gap
}

// Gap is a row of a file that lacks a value.
type Gap struct {
	File string
	Line int
	// Counter is the counter that has no value. If it is empty, the row's timestamps give no time.
	Counter string
	// Cells quotes what the row has in that place.
	Cells string
}

// Values returns each value that was collected of a counter.
func (d *Dispatch) Values(name string) []float64 {
	if last, ok := d.Counter(name); ok {
		return append(slices.Clone(d.Earlier[counterKey(name)]), last)
	}
	return nil
}

// IsCompared reports whether a counter, in any spelling, has a counterpart in the simulator.
func IsCompared(name string) bool {
	key := counterKey(name)
	return slices.ContainsFunc(Compared, func(known string) bool { return strings.EqualFold(known, key) })
}

// Counter returns a counter's value.
func (d *Dispatch) Counter(name string) (float64, bool) {
	value, ok := d.Counters[counterKey(name)]
	return value, ok
}

// counterKey gives a counter's name in upper case, with underscores for any spaces that a spreadsheet's user typed.
func counterKey(name string) string { return strings.ToUpper(strings.Join(strings.Fields(name), "_")) }

// System describes the profiled machine.
type System struct {
	Model, Arch, ROCm                 string
	CUs, XCDs                         int
	ComputePartition, MemoryPartition string
}

// Read reads CSV files, and folders of them. A sysinfo.csv beside a file is read with it.
func Read(paths ...string) (*Profile, error) {
	p := &Profile{}
	for _, path := range paths {
		files, err := list(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := p.readFile(file); err != nil {
				return nil, err
			}
		}
		beside := filepath.Join(filepath.Dir(path), "sysinfo.csv")
		if _, err := os.Stat(beside); err == nil && p.System == nil && files[0] == path {
			if err := p.readFile(beside); err != nil {
				return nil, err
			}
		}
	}
	p.dropRepeats()
	return p, nil
}

// dropRepeats removes from a kernel trace the launches that a counter file has too. Their times were taken while
// counters ran, and must not pass for undisturbed ones. `rocpd convert` always writes both files.
func (p *Profile) dropRepeats() {
	type timed struct {
		id     int64
		kernel string
		us     float64
	}
	counted := map[timed]bool{}
	for _, d := range p.Dispatches {
		for _, us := range d.TimesUS {
			if len(d.Counters) > 0 {
				counted[timed{d.ID, d.Kernel, us}] = true
			}
		}
	}
	p.Dispatches = slices.DeleteFunc(p.Dispatches, func(d *Dispatch) bool {
		return len(d.Counters)+len(d.Gaps) == 0 && len(d.TimesUS) == 1 && counted[timed{d.ID, d.Kernel, d.TimesUS[0]}]
	})
}

// csvAdvice is for ROCm 7, whose profiler writes a database by default.
const csvAdvice = "run rocprofv3 with --output-format csv, or convert its database with `rocpd convert -i FILE.db --output-format csv`"

// errNoFiles means that a folder holds no profiler output.
var errNoFiles = errors.New("holds no counter_collection.csv, kernel_trace.csv or pmc_perf.csv; " + csvAdvice)

func list(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err := filepath.WalkDir(path, func(file string, _ fs.DirEntry, err error) error {
		for _, ending := range []string{"counter_collection.csv", "counter_collection_trace.csv", "kernel_trace.csv", "pmc_perf.csv", "sysinfo.csv"} {
			if strings.HasSuffix(strings.ToLower(file), ending) {
				files = append(files, file)
			}
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s %w", path, errNoFiles)
	}
	return files, err
}

func (p *Profile) readFile(path string) error {
	if strings.HasSuffix(path, ".db") {
		return fmt.Errorf("%s is a rocpd database; %s", path, csvAdvice)
	}
	text, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return err
	}
	if err := p.parse(path, text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// BaseName reduces a kernel's name, mangled or as a profiler prints it, to the function and its template arguments.
func BaseName(kernel string) string {
	for _, suffix := range []string{" (.kd)", " [clone .kd]", ".kd"} {
		kernel = strings.TrimSuffix(kernel, suffix)
	}
	kernel = strings.ReplaceAll(strings.TrimPrefix(hsaco.Demangle(kernel), "void "), "(anonymous namespace)::", "")
	depth := 0
	for i, c := range kernel {
		switch {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case c == '(' && depth == 0:
			return strings.Join(strings.Fields(kernel[:i]), "")
		}
	}
	return strings.Join(strings.Fields(kernel), "")
}
