package hipsim

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

// record gathers what the sessions of a server do.
type record struct {
	mutex  sync.Mutex
	report summary.Report
	groups map[groupKey]*group
	order  []*group
	// running is the kernel that started last and has not ended, and done the share of it that has been through a step.
	running, step string
	done          float64
	processes     int
}

// group gathers the launches of one kernel with one shape.
type group struct {
	summary.Kernel
	launch *launch.Launch
	last   *gpu.Result
}

type groupKey struct {
	symbol      string
	code        uint32
	grid, block [3]int
	lds         int
}

func keyOf(k *kernelTask) groupKey { return groupKey{k.kernel.Name, k.digest, k.Grid, k.Block, k.LDS} }

func (r *record) update(change func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change()
}

func (r *record) noteProcess() (number int) {
	r.update(func() {
		r.processes++
		number = r.processes
	})
	return number
}

// noteStart reports whether a launch is the first of its kernel and shape.
func (r *record) noteStart(k *kernelTask) (first bool) {
	r.update(func() {
		key := keyOf(k)
		if first = r.groups[key] == nil; first {
			g := &group{launch: &launch.Launch{Name: k.name, Code: k.module.object, Kernel: k.kernel, Grid: k.Grid, Block: k.Block, LDS: k.LDS}}
			r.groups[key], r.order = g, append(r.order, g)
		}
		r.running, r.step, r.done = k.name, "starting", 0
	})
	return first
}

func (r *record) progressOf(step string) func(done float64) {
	return func(done float64) { r.update(func() { r.step, r.done = step, done }) }
}

// noteKernel adds a launch that has ended to its group, and returns the group's description.
func (r *record) noteKernel(process int, c *command) (description *launch.Launch) {
	r.update(func() {
		g := r.groups[keyOf(c.kernel)]
		g.Launches, g.TotalUS, g.last, description = g.Launches+1, g.TotalUS+c.result.TimeUS, c.result, g.launch
		if !c.result.Reused && c.result.Cycles > 0 {
			g.Timed++
		}
		r.report.Launches, r.report.TimeUS, r.running = r.report.Launches+1, r.report.TimeUS+c.result.TimeUS, ""
		r.addSpan(process, c, summary.Span{Name: c.kernel.name, Kernel: &g.Kernel})
	})
	return description
}

func (r *record) noteTransfer(process int, c *command) {
	r.update(func() {
		r.report.Copies, r.report.CopyUS = r.report.Copies+1, r.report.CopyUS+c.endUS-c.startUS
		r.addSpan(process, c, summary.Span{Name: c.transfer.name(), Bytes: c.transfer.bytes()})
	})
}

func (r *record) addSpan(process int, c *command, s summary.Span) {
	if len(r.report.Spans) < summary.MaxSpans {
		s.Process, s.Stream, s.StartUS, s.EndUS = process, c.stream.name, c.startUS, c.endUS
		r.report.Spans = append(r.report.Spans, s)
	}
}

func (r *record) noteHostOperator() { r.update(func() { r.report.HostOperators++ }) }

func (r *record) noteFault(message string) {
	r.update(func() { r.report.Faults = append(r.report.Faults, message) })
}

func (r *record) noteRefused(message string)  { r.listOnce(&r.report.Refused, message) }
func (r *record) noteUnsupported(call string) { r.listOnce(&r.report.Unsupported, call) }

func (r *record) listOnce(list *[]string, text string) {
	const maxListed = 100
	r.update(func() {
		if !slices.Contains(*list, text) && len(*list) < maxListed {
			*list = append(*list, text)
		}
	})
}

// noteCheck keeps the findings that no earlier launch had.
func (r *record) noteCheck(checked *check.Report) {
	r.update(func() {
		checked.Findings = slices.DeleteFunc(checked.Findings, func(f check.Finding) bool { return slices.ContainsFunc(r.report.Findings, f.SameAs) })
		r.report.Findings, r.report.Checks = append(r.report.Findings, checked.Findings...), append(r.report.Checks, checked)
	})
}

// Progress says in a line how far the simulation is, or nothing before the first launch.
func (r *record) Progress() (line string) {
	r.update(func() {
		if len(r.order) > 0 {
			line = summary.Launches(r.report.Launches) + " done"
		}
		if r.running != "" {
			line += fmt.Sprintf("; %s %.48s, %s", r.step, plain.Line(r.running), plain.Percent(r.done))
		}
	})
	return line
}

// finish completes the report once every session has ended.
func (r *record) finish(config *Config) *summary.Report {
	out := &r.report
	out.GPU, out.ValuesOnly, out.Kernels = config.Device.Name, config.ValuesOnly, []*summary.Kernel{}
	out.Faults, out.Unsupported = append([]string{}, out.Faults...), append([]string{}, out.Unsupported...)
	if config.Check && out.Findings == nil {
		out.Findings = []check.Finding{}
	}
	for _, g := range r.order {
		switch l := g.launch; {
		case g.last == nil:
			continue
		case config.ValuesOnly:
			g.Run, g.TotalUS, out.TimeUS = &report.Run{Name: l.Name, Setup: report.Setup{Grid: l.Grid, Block: l.Block}}, 0, 0
		default:
			g.Run = report.Explain(config.Device, l, g.last, report.Settings{Options: config.Options, Launches: int(g.Launches)})
		}
		out.Kernels = append(out.Kernels, &g.Kernel)
	}
	return out
}
