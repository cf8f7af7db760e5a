package rocprof

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// slots is how many counters of each hardware block fit in one pass.
var slots = map[string]int{"SQ": 8, "TCC": 4, "TCP": 4, "TA": 2, "TD": 2, "GRBM": 2}

func block(counter string) string {
	name, _, _ := strings.Cut(strings.ToUpper(counter), "_")
	return name
}

// passes splits counters into as few passes as the slots allow.
func passes(counters []string) [][]string {
	var all [][]string
	used := map[string]int{}
	for _, counter := range counters {
		pass := used[block(counter)] / slots[block(counter)]
		used[block(counter)]++
		if pass == len(all) {
			all = append(all, nil)
		}
		all[pass] = append(all[pass], counter)
	}
	return all
}

// Find looks for rocprofv3 in the ROCm of the libamdhip64 that is in use, since it hooks into that runtime.
// Then it looks under ROCM_PATH, on the PATH, and where ROCm is usually installed.
func Find(library string) (string, error) {
	var places []string
	for _, root := range hip.Roots() {
		places = append(places, filepath.Join(root, "bin", "rocprofv3"))
	}
	if os.Getenv("ROCM_PATH") == "" {
		places = append([]string{"rocprofv3"}, places...)
	} else {
		places = append(places, "rocprofv3")
	}
	if folder := filepath.Dir(library); filepath.IsAbs(folder) && filepath.Base(folder) == "lib" {
		places = append([]string{filepath.Join(folder, "..", "bin", "rocprofv3")}, places...)
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", errors.New("rocprofv3 is neither on the PATH nor in ROCm's bin folder (it comes with rocprofiler-sdk, from ROCm 6.2)")
}

// Collect profiles a program once for each pass, and returns the counters of its last launch of a kernel.
// run must execute the program behind the given command prefix.
func Collect(tool, kernel string, run func(prefix []string) error) (map[string]float64, error) {
	counters := map[string]float64{}
	for _, pass := range passes(collected) {
		d, err := runPass(tool, kernel, pass, run)
		if err != nil {
			return nil, err
		}
		for _, name := range pass {
			value, ok := d.Counter(name)
			if !ok {
				return nil, fmt.Errorf("rocprofv3 did not report %s", name)
			}
			counters[name] = value
		}
		// Any launch has waves and fetches its code through L2.
		if counters[Waves] == 0 || counters[L2Hits]+counters[L2Misses] == 0 {
			return nil, errors.New("rocprofv3 returned zeros, as it does on virtual functions and without access to the counters")
		}
	}
	return counters, nil
}

func runPass(tool, kernel string, counters []string, run func([]string) error) (*Dispatch, error) {
	folder, err := os.MkdirTemp("", "cdnasim-counters-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	// ROCm 6.2 has no --pmc, and later releases deprecate text files. The former reads the key "metrics", and the latter "jobs".
	input, output := filepath.Join(folder, "counters.json"), filepath.Join(folder, "out")
	jobs := fmt.Appendf(nil, `{"metrics": [{"pmc": ["%s"]}], "jobs": [{"pmc": ["%[1]s"]}]}`, strings.Join(counters, `", "`))
	if err := os.WriteFile(input, jobs, 0o600); err != nil {
		return nil, err
	}
	// CSV stopped being the default in 7.0.
	runErr := run([]string{tool, "-i", input, "--output-format", "csv", "-d", output, "-o", "run", "--"})
	// A profiler that crashes while it shuts down has often written its file already.
	profile, err := Read(output)
	if err == nil {
		if d := profile.last(kernel); d != nil {
			return d, nil
		}
		err = fmt.Errorf("rocprofv3 saw no launch of %s", kernel)
	}
	switch {
	case runErr != nil:
		return nil, fmt.Errorf("rocprofv3 failed: %w", runErr)
	case errors.Is(err, os.ErrNotExist) || errors.Is(err, errNoFiles):
		return nil, errors.New("rocprofv3 wrote no counter file")
	}
	return nil, err
}

func (p *Profile) last(kernel string) *Dispatch {
	var last *Dispatch
	for _, d := range p.Named(kernel) {
		if len(d.Counters) > 0 {
			last = d
		}
	}
	return last
}

// Named returns the dispatches of a kernel, whether the name and the profiler's are mangled or not.
func (p *Profile) Named(kernel string) []*Dispatch {
	var found []*Dispatch
	matches := map[string]bool{}
	for _, d := range p.Dispatches {
		if _, known := matches[d.Kernel]; !known {
			matches[d.Kernel] = BaseName(d.Kernel) == BaseName(kernel)
		}
		if matches[d.Kernel] {
			found = append(found, d)
		}
	}
	return found
}
