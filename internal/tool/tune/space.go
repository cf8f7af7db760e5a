package tune

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/sweep"
)

const maxCombinations = 200_000

// choices maps the options that are searched to their values.
type choices = map[string]string

// candidate is one configuration. Its row is nil until it has been simulated.
type candidate struct {
	choices             choices
	estimateUS, boundUS float64
	row                 *sweep.Row
	// duplicate says that the choices turned out to give the kernel of another candidate.
	duplicate bool
}

func (c *candidate) ran() bool { return c.row != nil && c.row.Result != nil }

// Tunable reports whether a kernel declares choices.
func Tunable(k kernels.Kernel) bool {
	return slices.ContainsFunc(k.Options, func(o kernels.Option) bool { return len(o.Choices) > 0 })
}

func (t *tuner) fixed(name string) bool {
	return t.Options[name] != "" && !strings.EqualFold(t.Options[name], "auto")
}

// options lays choices over the user's options.
func (t *tuner) options(c choices) map[string]string {
	options := map[string]string{}
	maps.Copy(options, t.Options)
	for name, value := range c {
		if value != "" {
			options[name] = value
		}
	}
	return options
}

// searched keeps those of a kernel's settled choices that the tuner may change.
func (t *tuner) searched(settled map[string]string) choices {
	c := choices{}
	for _, name := range t.names {
		c[name] = settled[name]
	}
	return c
}

func (t *tuner) key(c choices) string {
	var key strings.Builder
	for _, name := range t.names {
		key.WriteString(c[name] + "\x00")
	}
	return key.String()
}

// add returns the candidate with some choices, which is new unless an equal one is known.
func (t *tuner) add(c choices, e kernels.Estimate) *candidate {
	if known := t.byKey[t.key(c)]; known != nil {
		return known
	}
	added := &candidate{choices: c, estimateUS: max(e.TimeUS, 1e-9), boundUS: e.BoundUS}
	t.byKey[t.key(c)], t.candidates = added, append(t.candidates, added)
	return added
}

// settle builds a candidate that no estimate has completed, to learn what the kernel makes of its choices.
// It reports whether the candidate is still one of its own.
func (t *tuner) settle(c *candidate) bool {
	if t.Kernel.Estimate != nil {
		return true
	}
	l, err := kernels.Build(t.Kernel.Name, t.Device, t.options(c.choices))
	if err != nil {
		return true // Its row will hold the error.
	}
	settled := t.searched(l.Choices)
	if known := t.byKey[t.key(settled)]; known != nil && known != c {
		c.duplicate = true
		return false
	}
	c.choices, t.byKey[t.key(settled)] = settled, c
	return true
}

// enumerate adds every combination of the declared choices that the kernel's estimate allows, and that belongs to the shard.
func (t *tuner) enumerate(ctx context.Context) error {
	open := slices.DeleteFunc(slices.Clone(t.Kernel.Options), func(o kernels.Option) bool { return len(o.Choices) == 0 || t.fixed(o.Name) })
	count := 1
	for _, o := range open {
		if count *= len(o.Choices); count > maxCombinations {
			return fmt.Errorf("the choices of %s have more than %d combinations: give some of them, such as --%s", t.Kernel.Name, maxCombinations, o.Name)
		}
	}
	seen := map[string]bool{}
	for i := 0; i < count && ctx.Err() == nil; i++ {
		trial, rest := choices{}, i
		for _, o := range open {
			trial[o.Name], rest = o.Choices[rest%len(o.Choices)], rest/len(o.Choices)
		}
		e, err := t.Kernel.Judge(t.Device, t.options(trial))
		if c := t.searched(e.Choices); err == nil && !seen[t.key(c)] {
			if seen[t.key(c)] = true; t.Shard.Has(len(seen) - 1) {
				t.add(c, e)
			}
		}
	}
	return ctx.Err()
}
