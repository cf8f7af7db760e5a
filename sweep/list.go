package sweep

import (
	"maps"
	"slices"
)

// NewListPlan is NewPlan for one library kernel and a list of configurations, in place of every combination.
// fixed holds axes of one value, and each of list gives the options that are named in varied.
func NewListPlan(kernel string, fixed []Axis, varied []string, list []map[string]string) (*Plan, error) {
	axes := slices.Clone(fixed)
	for _, name := range varied {
		axes = append(axes, Axis{Option, name, []string{""}})
	}
	p, err := NewPlan([]string{kernel}, axes)
	if err != nil {
		return nil, err
	}
	first, codes := p.points[0], codeDigests{}
	p.points = nil
	for _, options := range list {
		pt := point{source: first.source, values: slices.Clone(first.values)}
		for i, name := range varied {
			pt.values[len(fixed)+i] = options[name]
		}
		pt.key = p.plannedKey(pt, codes)
		p.points = append(p.points, pt)
	}
	return p, nil
}

// HasFlag reports whether an axis of kind Flag may have a name.
func HasFlag(name string) bool { return flagSetters[name] != nil }

// Rows returns every row that the journal has or has borrowed, in the order of their keys.
func (j *Journal) Rows() (rows []*Row) {
	for _, key := range slices.Sorted(maps.Keys(j.byKey)) {
		rows = append(rows, j.byKey[key])
	}
	return rows
}
