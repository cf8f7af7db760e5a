package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

const (
	textWidth = 80
	barWidth  = 14
	// smallestBar is the least share of wave time that is worth showing.
	smallestBar = 0.005
)

// fact is one line of a report's summary.
type fact struct{ Label, Value, Detail string }

// facts is the summary that the text and the page share.
func (r *Run) facts() []fact {
	facts := []fact{
		{"time", plain.Time(r.TimeUS), fmt.Sprintf("%s cycles, plus %s to launch and end", plain.Count(r.Cycles), plain.Time(r.OverheadUS))},
		{"clock", plain.Number(r.ClockMHz) + " MHz", r.clockReason()},
	}
	if r.FLOPs > 0 {
		facts = append(facts, fact{"compute", plain.Number(r.TFLOPS) + " TFLOPS",
			fmt.Sprintf("%s of the peak of %s", plain.Percent(ratio(r.TFLOPS, r.PeakTFLOPS)), plain.Number(r.PeakTFLOPS))})
	}
	if r.BandwidthGBps > 0 {
		facts = append(facts, fact{"algorithm", plain.Bytes(1e9*r.BandwidthGBps) + "/s",
			fmt.Sprintf("the %s that it must move, at %s of HBM's peak", plain.Bytes(r.launch.Bytes), plain.Percent(r.BandwidthGBps/r.dev.HBM.PeakGBps))})
	}
	if r.LatencyCycles > 0 {
		facts = append(facts, r.latencyFact())
	}
	facts = append(facts, fact{"occupancy", plain.Plural(r.Occupancy.WavesPerSIMD, "wave") + "/SIMD", r.occupancyReason()})
	if resident := r.Main().residentWaves(); resident < r.Occupancy.WavesPerSIMD {
		facts = append(facts, fact{"resident", plain.Plural(resident, "wave") + "/SIMD", "the grid is too small to reach the occupancy"})
	}
	if r.LDS.ActiveCycles > 0 {
		facts = append(facts, r.conflictFact())
	}
	if r.Setup.ScratchBytes > 0 {
		facts = append(facts, fact{"scratch", plain.Size(r.Setup.ScratchBytes) + " a lane", "spilled registers or private arrays"})
	}
	if r.Sampling != nil {
		facts = append(facts, fact{"sampled", plain.Percent(r.Sampling.Simulated) + " simulated",
			fmt.Sprintf("expected error %.1f%%; --exact simulates it all", 100*r.Sampling.ExpectedError)})
	}
	for _, what := range r.Unmeasured {
		facts = append(facts, fact{"caution", "not measured", what})
	}
	if r.Verified != nil {
		facts = append(facts, map[bool]fact{
			true: {"verify", "passed", "the output matches the CPU reference"}, false: {"verify", "FAILED", "the output differs from the CPU reference"},
		}[*r.Verified])
	}
	return facts
}

func (r *Run) clockReason() string {
	switch {
	case r.Setup.PinnedMHz > 0:
		return "pinned"
	case r.ClockMHz < r.dev.BoostMHz-0.5:
		return fmt.Sprintf("held under the %s MHz boost by the power limit", plain.Number(r.dev.BoostMHz))
	}
	return "full boost"
}

func (r *Run) occupancyReason() string {
	s := r.Setup
	switch r.Occupancy.Limiter {
	case "vgpr":
		if s.AGPRs == 0 {
			return fmt.Sprintf("limited by registers: %d VGPRs", s.VGPRs)
		}
		return fmt.Sprintf("limited by registers: %d VGPRs and %d AGPRs", s.VGPRs, s.AGPRs)
	case "sgpr":
		return fmt.Sprintf("limited by scalar registers: %d SGPRs", s.SGPRs)
	case "lds":
		return fmt.Sprintf("limited by LDS: %s of %s for a workgroup", plain.Size(s.LDSBytes), plain.Size(r.dev.LDS.Bytes))
	}
	return "limited by " + limiterLabels[r.Occupancy.Limiter]
}

func (r *Run) latencyFact() fact {
	detail := plain.Number(1e3*ratio(r.LatencyCycles, r.ClockMHz)) + " ns a load"
	if r.Setup.Launches == 1 {
		detail += ", cold; --launches 2 warms the caches"
	}
	return fact{"latency", plain.Number(r.LatencyCycles) + " cycles", detail}
}

func (r *Run) conflictFact() fact {
	if r.LDS.ConflictCycles == 0 {
		return fact{"LDS banks", "no conflicts", ""}
	}
	return fact{"LDS banks", plain.Percent(ratio(r.LDS.ConflictCycles, r.LDS.ActiveCycles)) + " conflicts",
		fmt.Sprintf("%s of %s LDS cycles", plain.Count(r.LDS.ConflictCycles), plain.Count(r.LDS.ActiveCycles))}
}

// level is one row of the memory hierarchy.
type level struct {
	Name, HitRate, Read, Written, Bandwidth string
	Busy                                    float64
}

func (r *Run) levels() []level {
	row := func(name string, c gpu.CacheCounters, busy float64) level {
		l := level{name, "-", plain.Bytes(float64(c.ReadBytes)), plain.Bytes(float64(c.WriteBytes)), r.bandwidth(c.Traffic), busy}
		if c.Requests > 0 {
			l.HitRate = fmt.Sprintf("%.1f%%", 100*c.HitRate)
		}
		return l
	}
	u := r.Utilization
	return []level{
		row("L1", r.L1, u.VMEM), row("L2", r.L2, u.L2), row("Infinity Cache", r.LLC, u.Fabric), row("HBM", gpu.CacheCounters{Traffic: r.HBM}, u.HBM),
	}
}

func (r *Run) shape() string {
	text := fmt.Sprintf("%s of %s, %s", plain.Plural(r.Workgroups, "workgroup"),
		plain.Plural(r.Waves/max(r.Workgroups, 1), "wave"), plain.Plural(r.Instructions.Total, "wave instruction"))
	if len(r.Steps) > 1 {
		text = fmt.Sprintf("%d launches in sequence, %s", len(r.Steps), plain.Plural(r.Instructions.Total, "wave instruction"))
	}
	if r.Setup.Launches > 1 {
		text += fmt.Sprintf(", last of %d launches", r.Setup.Launches)
	}
	return text
}

// WriteText writes the one-screen report, followed by the advice and the what-if table if the run has them.
func (r *Run) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s on a simulated %s\n%s\n\n", plain.Line(r.Name), plain.Line(r.GPU), r.shape())
	for _, f := range r.facts() {
		writeLine(&out, "  %-10s %-15s %s", f.Label, f.Value, f.Detail)
	}
	r.writeSteps(&out)
	r.writeBars(&out)
	writeNote(&out, strings.TrimSpace(r.unitsNote()+" "+r.waveTimeNote()))
	const row = "  %-15s %9s %10s %10s %12s"
	writeLine(&out, "\n"+row, "Memory", "hit rate", "read", "written", "bandwidth")
	for _, l := range r.levels() {
		writeLine(&out, row, l.Name, l.HitRate, l.Read, l.Written, l.Bandwidth)
	}
	writeNote(&out, r.memoryNote())
	fmt.Fprintf(&out, "\n%s\n", plain.Wrap(r.Verdict, textWidth, ""))
	r.writeAdvice(&out)
	r.writeWhatIf(&out)
	_, err := io.WriteString(w, out.String())
	return err
}

// writeBars sets the units beside the waves' time.
func (r *Run) writeBars(out *strings.Builder) {
	var units, stalls []string
	for _, unit := range r.units() {
		if unit.Value >= 0.05 || unit.Value > 0 && unit.Key != "dispatch" || unit.Key == "matrix" {
			units = append(units, fmt.Sprintf("%-13s%s", unit.Label, bar(unit.Value)))
		}
	}
	// Every bar that the verdict adds up is shown, however many larger ones there are.
	var summed []share
	if r.waveTimeNote() != "" {
		summed = r.partsOf(r.mainCause())
	}
	for _, stall := range r.waveTime() {
		if stall.Value >= 0.01 && len(stalls) < max(len(units), 5) || stall.Value >= smallestBar && slices.Contains(summed, stall) {
			stalls = append(stalls, fmt.Sprintf("%-17s%s", stall.Label, bar(stall.Value)))
		}
	}
	const row = "  %-37s%s"
	writeLine(out, "\n"+row, "Units busy", "Where waves spend their time")
	for i := range max(len(units), len(stalls)) {
		writeLine(out, row, at(units, i), at(stalls, i))
	}
}

func at(cells []string, i int) string {
	if i < len(cells) {
		return cells[i]
	}
	return ""
}

func bar(fraction float64) string {
	filled := int(math.Round(min(max(fraction, 0), 1) * barWidth))
	return fmt.Sprintf("%s%s %4s", strings.Repeat("█", filled), strings.Repeat("·", barWidth-filled), plain.Percent(fraction))
}

// writeLine formats a line and drops the padding at its end.
func writeLine(out *strings.Builder, format string, args ...any) {
	out.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// writeTable aligns rows of tab-separated cells.
func writeTable(out *strings.Builder, rows []string) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	_ = table.Flush() // A strings.Builder cannot fail.
	for line := range strings.Lines(aligned.String()) {
		writeLine(out, "%s", strings.TrimSuffix(line, "\n"))
	}
}

// Batch is the runs of a launch file. The run of a file with one launch also stands at the top level.
type Batch struct {
	Schema  int    `json:"schema"`
	Version string `json:"version"`
	GPU     string `json:"gpu"`
	*Run
	Runs []*Run `json:"runs"`
}

// NewBatch gathers one or more runs on the same device.
func NewBatch(runs []*Run) *Batch {
	batch := &Batch{Schema: schema, Version: runs[0].Version, GPU: runs[0].GPU, Runs: runs}
	if len(runs) == 1 {
		batch.Run = runs[0]
	}
	return batch
}

// WriteText writes a line for each run, or the whole report of a single one.
func (b *Batch) WriteText(w io.Writer) error {
	if b.Run != nil {
		return b.Run.WriteText(w)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%d launches, each on a fresh simulated %s\n\n", len(b.Runs), plain.Line(b.GPU))
	rows := []string{"  launch\ttime\tTFLOPS\twaves/SIMD\tmatrix\tL2 hits\tbottleneck\t"}
	fastest, total := b.Runs[0], 0.0
	for _, r := range b.Runs {
		note := ""
		if r.Verified != nil {
			note = map[bool]string{true: "verified", false: "VERIFY FAILED"}[*r.Verified]
		}
		rows = append(rows, fmt.Sprintf("  %s\t%s\t%s\t%d\t%s\t%s\t%s\t%s", plain.Line(r.Name), plain.Time(r.TimeUS), plain.Number(r.TFLOPS),
			r.Occupancy.WavesPerSIMD, plain.Percent(r.MFMAUtilization), plain.Percent(r.L2.HitRate), r.Bottleneck+plain.Extrapolated(r.Sampled), note))
		if total += r.TimeUS; r.TimeUS < fastest.TimeUS {
			fastest = r
		}
	}
	writeTable(&out, rows)
	fmt.Fprintf(&out, "\nThe fastest is %s; all together take %s.\n--kernel NAME shows the whole report of one.\n", plain.Line(fastest.Name), plain.Time(total))
	_, err := io.WriteString(w, out.String())
	return err
}
