package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
)

// Kind says what an axis sets.
type Kind uint8

// The kinds of axis.
const (
	// Option is an option of a library kernel.
	Option Kind = iota
	// Flag is one of gpu, partition, kernel, grid, block, lds, flops, launches, clock-mhz, data, sustained, exact, verify and max-cycles.
	Flag
	// Argument is the next argument of a kernel from a file.
	Argument
	// Parameter is a key of a device file.
	Parameter
	// Variable sets nothing itself. The values of other axes use it between braces, as in "i32:{2*n}".
	Variable
)

// Axis is a setting and the values that it takes. With one value it is simply fixed.
type Axis struct {
	Kind   Kind
	Name   string
	Values []string
}

const maxPoints = 100_000

// targetAxis names the column that tells a plan's targets and launches apart.
const targetAxis = "target"

// Plan is a list of configurations: each target with every combination of the axes' values, the last axis changing fastest.
type Plan struct {
	axes   []Axis
	points []point
	files  target.FileDigests
}

// source is a target, or one launch of a launch file.
type source struct {
	name  string
	entry launch.Entry
	// dir is where the entry's paths start.
	dir string
}

// point is one configuration.
type point struct {
	*source
	// values has one for each axis, with variables filled in.
	values []string
	// key changes with anything that can change the result.
	key string
}

// NewPlan lists the configurations. A target is a library kernel, a file of code or a launch file.
// A target or a GPU that does not exist is an error. Any other configuration that cannot run becomes a row with its reason.
func NewPlan(targets []string, axes []Axis) (*Plan, error) {
	if err := checkAxes(axes); err != nil {
		return nil, err
	}
	sources, err := readSources(targets)
	if err != nil {
		return nil, err
	}
	count := len(sources)
	for _, axis := range axes {
		if count *= len(axis.Values); count > maxPoints {
			return nil, fmt.Errorf("the sweep has more than %d configurations: give fewer values", maxPoints)
		}
	}
	p, codes := &Plan{axes: axes}, codeDigests{}
	for i := range count {
		pt := point{values: make([]string, len(axes))}
		for a, axis := range slices.Backward(axes) {
			pt.values[a], i = axis.Values[i%len(axis.Values)], i/len(axis.Values)
		}
		if pt.source = sources[i]; p.skips(pt) {
			continue
		}
		if err := p.fillVariables(pt.values); err != nil {
			return nil, err
		}
		pt.key = p.plannedKey(pt, codes)
		p.points = append(p.points, pt)
	}
	if len(p.points) == 0 {
		return nil, errors.New("--kernel names none of the launches")
	}
	return p, nil
}

// skips reports whether the kernel flag picks another launch of a launch file.
func (p *Plan) skips(pt point) bool {
	i := slices.IndexFunc(p.axes, func(a Axis) bool { return a.Kind == Flag && a.Name == "kernel" })
	return i >= 0 && pt.entry.Line != 0 && pt.values[i] != cmp.Or(pt.entry.Name, pt.entry.Kernel, pt.entry.Target)
}

func checkAxes(axes []Axis) error {
	seen := map[string]bool{targetAxis: true}
	for _, axis := range axes {
		switch {
		case seen[axis.Name]:
			return fmt.Errorf("%q names two settings of the sweep: give the variable a name that no flag has", axis.Name)
		case len(axis.Values) == 0:
			return fmt.Errorf("%s has no values", axis.Name)
		case axis.Kind == Flag && flagSetters[axis.Name] == nil:
			return fmt.Errorf("a sweep has no flag %q", axis.Name)
		case axis.Kind == Variable && !uses(axes, axis.Name):
			return fmt.Errorf("no setting uses the variable %s, so its runs would all be alike: write {%[1]s} in a flag's value", axis.Name)
		case axis.Kind == Flag && axis.Name == "gpu":
			if err := checkGPUs(axis.Values); err != nil {
				return err
			}
		}
		seen[axis.Name] = true
	}
	return nil
}

func checkGPUs(names []string) error {
	for _, name := range names {
		if _, err := device.Load(name); err != nil && !placeholder.MatchString(name) {
			return err
		}
	}
	return nil
}

func readSources(targets []string) ([]*source, error) {
	var sources []*source
	for _, name := range targets {
		if err := target.Exists(name); err != nil {
			return nil, err
		}
		if !target.IsLaunchFile(name) {
			sources = append(sources, &source{name: name, entry: launch.Entry{Target: name}})
			continue
		}
		entries, err := target.ReadLaunchFile(name)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			sources = append(sources, &source{cmp.Or(entry.Name, filepath.Base(name)+":"+strconv.Itoa(entry.Line)), entry, filepath.Dir(name)})
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("a sweep needs a target")
	}
	seen := map[string]int{}
	for _, s := range sources {
		if seen[s.name]++; seen[s.name] > 1 {
			s.name += fmt.Sprintf(" (%d)", seen[s.name])
		}
	}
	return sources, nil
}

// Len returns the number of configurations.
func (p *Plan) Len() int { return len(p.points) }

func (p *Plan) params(pt point) map[string]string {
	params := map[string]string{targetAxis: pt.name}
	for i, axis := range p.axes {
		params[axis.Name] = pt.values[i]
	}
	return params
}

// Varied names the settings that have several values, "target" first.
func (p *Plan) Varied() (names []string) {
	if p.points[0].source != p.points[len(p.points)-1].source {
		names = append(names, targetAxis)
	}
	for _, axis := range p.axes {
		if len(axis.Values) > 1 && (axis.Name != "kernel" || p.points[0].entry.Line == 0) {
			names = append(names, axis.Name)
		}
	}
	return names
}
