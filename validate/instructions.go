package validate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// Instruction is what one instruction cost a wave in a thread trace, and in the simulator.
type Instruction = report.TracedInstruction

// addInstructions compares the instructions that ran on both sides, and says if the two ran different paths.
func (c *Comparison) addInstructions(dev *device.Device, run *report.Run, traced *tracedKernel) {
	rows := map[uint64]*report.Instruction{}
	for _, region := range run.Listing.Regions {
		for _, row := range region.Instructions {
			rows[row.PC] = row
		}
	}
	cycles, waves := tracedCycles(run, rows, dev), float64(traced.waves)
	var life, executed, unmatched float64
	for _, pc := range slices.Sorted(maps.Keys(traced.instructions)) {
		in, row := traced.instructions[pc], rows[pc]
		executions := float64(in.Hits) / waves
		if life, executed = life+in.Cycles/waves, executed+executions; row == nil {
			unmatched++
			continue
		}
		measured, simulated := in.Cycles/float64(in.Hits), cycles[pc]/float64(row.Executions)
		c.Instructions = append(c.Instructions, Instruction{
			PC: pc, Text: row.Text, Source: row.Source, Measured: measured, Simulated: simulated,
			Executions: executions, Excess: (simulated - measured) * executions, Stall: mainStall(row),
		})
	}
	slices.SortStableFunc(c.Instructions, func(a, b Instruction) int { return cmp.Compare(math.Abs(b.Excess), math.Abs(a.Excess)) })
	c.run = run
	c.Times = append(c.Times, score.Point{Name: run.Name, Metric: "life of a wave", Group: "wave", Unit: "cycles", Measured: life, Simulated: run.MeanWaveCycles}.Scored())
	count := score.Point{
		Name: run.Name, Metric: "instructions of a wave", Unit: score.Count, Measured: executed, Simulated: float64(run.Instructions.Total) / float64(run.Waves),
	}.Scored()
	c.Counts = append(c.Counts, count)
	const advice, alike = "check that the launch has the traced grid and arguments", 0.1
	if unmatched > 0 {
		c.Skipped = append(c.Skipped, fmt.Sprintf("%.0f of the traced instructions never ran in the simulation: %s", unmatched, advice))
	}
	if math.Abs(count.Error) > alike {
		c.Skipped = append(c.Skipped, "the simulated waves run another number of instructions than the traced ones: "+advice)
	}
}

// mainStall names the cause that takes most of an instruction's time, if it takes a cycle or more.
func mainStall(row *report.Instruction) (main gpu.Stall) {
	most := row.Executions - 1
	for _, cause := range slices.Sorted(maps.Keys(row.Stalls)) {
		if row.Stalls[cause] > most {
			main, most = cause, row.Stalls[cause]
		}
	}
	return main
}

// misplaced returns the share of a traced wave's life that the simulator spends at other instructions, or adds, or leaves out.
func misplaced(instructions []Instruction) float64 {
	var over, under, life float64
	for _, in := range instructions {
		over, under, life = over+max(in.Excess, 0), under+max(-in.Excess, 0), life+float64(in.Measured*in.Executions)
	}
	return share(max(over, under), life)
}

// WriteHTML writes the report page of the launch that was compared with a thread trace. Options.Simulation must have asked for a Trace.
func (c *Comparison) WriteHTML(w io.Writer) error {
	if c.run == nil {
		return errors.New("only a comparison with a thread trace has a page")
	}
	life := c.Times[0]
	summary := fmt.Sprintf("Measured on %s. A wave lives %s cycles there and %s here (%s), and the simulator misplaces %s of that life.", c.Source,
		plain.Count(int64(math.Round(life.Measured))), plain.Count(int64(math.Round(life.Simulated))), life.ErrorText(), plain.Percent(misplaced(c.Instructions)))
	c.run.Warnings = slices.Concat(c.run.Warnings, slices.DeleteFunc(slices.Clone(c.Skipped), func(s string) bool { return slices.Contains(c.run.Warnings, s) }))
	c.run.AddTrace(report.ThreadTrace{Summary: summary, Instructions: c.Instructions})
	return c.run.WriteHTML(w)
}

func (c *Comparison) writeInstructions(w io.Writer, all bool) error {
	const listed, textWidth = 25, 64
	shown := c.Instructions
	if !all {
		shown = shown[:min(len(shown), listed)]
	}
	fmt.Fprint(w, "\nMean cycles of each instruction, worst first. The excess is what the difference adds to a wave's life.\n\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "pc\texecutions\tmeasured\tsimulated\texcess\t  %-*s  simulated stall  source\n", textWidth, "instruction")
	for _, in := range shown {
		text := fmt.Sprintf("%-*s  %s", textWidth, in.Text, fmt.Sprintf("%-15s  %s", in.Stall, plain.Line(in.Source)))
		fmt.Fprintf(table, "%#x\t%.4g\t%.1f\t%.1f\t%+.0f\t  %s\n", in.PC, in.Executions, in.Measured, in.Simulated, in.Excess, strings.TrimSpace(text))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(w, "\nThe simulator misplaces %s of a wave's life.", plain.Percent(misplaced(c.Instructions)))
	if len(shown) < len(c.Instructions) {
		fmt.Fprintf(w, " --counts lists all %d instructions.", len(c.Instructions))
	}
	_, err := fmt.Fprintln(w)
	return err
}

// instructionPoints groups the instructions by their unit, for a plot.
func (c *Comparison) instructionPoints() (points []score.Point) {
	for _, in := range c.Instructions {
		group := "vector memory"
		for _, kind := range [][2]string{{"s_", "scalar"}, {"s_waitcnt", "wait"}, {"s_barrier", "barrier"}, {"v_", "vector"}, {"v_mfma", "MFMA"}, {"v_smfmac", "MFMA"}, {"ds_", "LDS"}} {
			if strings.HasPrefix(in.Text, kind[0]) {
				group = kind[1]
			}
		}
		mnemonic, _, _ := strings.Cut(in.Text, " ")
		points = append(points, score.Point{Name: fmt.Sprintf("%#x %s", in.PC, mnemonic), Group: group, Unit: "cycles", Measured: in.Measured, Simulated: in.Simulated}.Scored())
	}
	return points
}
