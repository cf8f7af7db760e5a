package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
)

// This file words what a comparison leaves out of a profiler's files, so that no row is dropped silently.

// maxListed is the length at which a list in a message is cut.
const maxListed = 20

func cut(items []string) []string {
	if len(items) <= maxListed {
		return items
	}
	return append(items[:maxListed:maxListed], fmt.Sprint("and ", len(items)-maxListed, " more"))
}

// describeGaps has a line for each file and each value that some of its rows lack.
func describeGaps(launchName string, dispatches []*rocprof.Dispatch) (messages []string) {
	type group struct{ file, counter string }
	var firsts []rocprof.Gap
	lines := map[group][]string{}
	for _, d := range dispatches {
		for _, gap := range d.Gaps {
			g := group{gap.File, gap.Counter}
			if lines[g] == nil {
				firsts = append(firsts, gap)
			}
			lines[g] = append(lines[g], fmt.Sprint(gap.Line))
		}
	}
	for _, first := range firsts {
		numbers, word := lines[group{first.File, first.Counter}], "line"
		if len(numbers) > 1 {
			word = "lines"
		}
		problem := "the timestamps give no time"
		if first.Counter != "" {
			problem = first.Counter + " has no value"
		}
		messages = append(messages, plain.Line(fmt.Sprintf("%s: %s (%s) in %s, %s %s", launchName, problem, first.Cells, first.File, word, strings.Join(cut(numbers), ", "))))
	}
	return messages
}

// describeUnused names the dispatches that are of no launch of the target, and the counters that the simulator lacks.
func describeUnused(all []*rocprof.Dispatch, used map[*rocprof.Dispatch]bool) (messages []string) {
	var others []*rocprof.Dispatch
	counters := map[string]bool{}
	for _, d := range all {
		if !used[d] {
			others = append(others, d)
			continue
		}
		for name := range d.Counters {
			counters[name] = true
		}
	}
	if len(others) > 0 {
		messages = append(messages, fmt.Sprintf("%d of the %d dispatches, which are of other kernels or sizes: %s", len(others), len(all), strings.Join(shapes(others), "; ")))
	}
	if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(counters)), rocprof.IsCompared); len(unknown) > 0 {
		messages = append(messages, plain.Line("counters that the simulator does not have: "+strings.Join(cut(unknown), ", ")))
	}
	return messages
}

// shapes lists the kernels and sizes among dispatches, in the terms of the command line.
func shapes(dispatches []*rocprof.Dispatch) (lines []string) {
	type shape struct {
		kernel         string
		items, threads int64
	}
	seen := map[shape]bool{}
	for _, d := range dispatches {
		if s := (shape{d.Kernel, d.Items, d.Threads}); !seen[s] {
			seen[s] = true
			line := fmt.Sprintf("%.120s", plain.Line(rocprof.BaseName(d.Kernel)))
			if d.Items > 0 && d.Threads > 0 {
				line += fmt.Sprintf(": %d workgroups of %d threads", d.Items/d.Threads, d.Threads)
			}
			lines = append(lines, line)
		}
	}
	return cut(lines)
}

// contents is the end of an error that tells the user what the files could be compared with.
func contents(dispatches []*rocprof.Dispatch) string {
	if len(dispatches) == 0 {
		return "The files hold no dispatch."
	}
	return "The files hold:\n  " + strings.Join(shapes(dispatches), "\n  ")
}
