package llm

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

const textWidth = 100

func (r *Report) title() string {
	gpus := "a simulated " + plain.Line(r.GPU)
	if r.TensorParallel > 1 {
		gpus = fmt.Sprintf("%d simulated %s", r.TensorParallel, plain.Line(r.GPU))
	}
	return fmt.Sprintf("%s decode, %s weights, %s cache, context %s, on %s", r.Model, r.DType, r.KVDType, plain.Count(r.Context), gpus)
}

// WriteText writes the kernels of one batch, or a line for each of several.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n", r.title())
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	if len(r.Batches) == 1 {
		r.writeStep(table)
	} else {
		r.writeBatches(table)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	fmt.Fprintf(&out, "\n%s\n", plain.Wrap(strings.Join(r.notes(), " "), textWidth, ""))
	_, err := io.WriteString(w, out.String())
	return err
}

func fits(s *Step) string {
	if s.Fits {
		return "fits"
	}
	return "DOES NOT FIT"
}

func (r *Report) writeStep(w io.Writer) {
	fmt.Fprintf(w, "  step\t%s\tHBM is busy %s of it, and the matrix units %s\n", plain.Time(r.StepUS), plain.Percent(r.HBMUtilization), plain.Percent(r.MFMAUtilization))
	fmt.Fprintf(w, "  tokens/s\t%s\tat batch %d, so %s for each request\n", plain.Number(r.TokensPerSecond), r.Batch, plain.Number(1e6/r.StepUS))
	fmt.Fprintf(w, "  memory\t%s\t%s: %s of weights and %s of cache, in a GPU's %s\n\n", plain.Bytes(float64(r.MemoryBytes)), fits(r.Step),
		plain.Bytes(float64(r.WeightBytes)), plain.Bytes(float64(r.CacheBytes)), plain.Bytes(float64(r.GPUBytes)))
	fmt.Fprintln(w, "  kernel\tcount\ttime\tshare\tbottleneck")
	for _, k := range r.Kernels {
		if k.Estimate {
			k.Name += " (estimate)"
		} else if k.Scale != 0 {
			k.Name += " (scaled)"
		}
		fmt.Fprintf(w, "  %s\t%d\t%s\t%s\t%s\n", k.Name, k.Count, plain.Time(k.TimeUS), plain.Percent(k.Share), k.Bottleneck)
	}
}

func (r *Report) writeBatches(w io.Writer) {
	fmt.Fprintln(w, "  batch\tstep\ttokens/s\tHBM busy\tmatrix busy\tlargest share\tmemory")
	for _, s := range r.Batches {
		largest := slices.MaxFunc(s.Kernels, func(a, b Kernel) int { return cmp.Compare(a.Share, b.Share) })
		fmt.Fprintf(w, "  %d\t%s\t%s\t%s\t%s\t%s %s (%s)\t%s, %s\n", s.Batch, plain.Time(s.StepUS), plain.Number(s.TokensPerSecond), plain.Percent(s.HBMUtilization),
			plain.Percent(s.MFMAUtilization), plain.Percent(largest.Share), largest.Name, largest.Bottleneck, plain.Bytes(float64(s.MemoryBytes)), fits(s))
	}
}

func (r *Report) rising() []*Step {
	return slices.SortedFunc(slices.Values(r.Batches), func(a, b *Step) int { return cmp.Compare(a.Batch, b.Batch) })
}

func (r *Report) notes() (notes []string) {
	steps := r.rising()
	if i := slices.IndexFunc(steps, func(s *Step) bool { return !s.memoryBound() }); i > 0 {
		notes = append(notes, fmt.Sprintf("Between batch %d and %d, the matrix units become busier than HBM.", steps[i-1].Batch, steps[i].Batch))
	} else if i < 0 && len(steps) > 1 {
		notes = append(notes, "HBM is busier than the matrix units at every batch.")
	}
	if slices.ContainsFunc(steps, func(s *Step) bool { return !s.Fits }) {
		notes = append(notes, "Where the model does not fit, the time is that of a GPU with enough memory: try --tensor-parallel, --dtype or --kv-dtype.")
	}
	if slices.ContainsFunc(steps[len(steps)-1].Kernels, func(k Kernel) bool { return k.Scale != 0 }) {
		notes = append(notes, "Attention over more than 1 GiB a layer is scaled up from that much.")
	}
	if r.TensorParallel > 1 {
		notes = append(notes, "The collectives are not simulated: they are a best-case estimate from the links' published rate.")
	}
	return append(notes, "--json gives the command that explains each kernel.")
}

// Plot draws throughput against the time of a step, with a point for each batch.
func (r *Report) Plot(path string, size vg.Point) error {
	p, legend := figure.New("", "time of a step (ms)", "tokens a second"), figure.NewLegend()
	figure.AddGrid(p)
	var all plotter.XYLabels
	groups := map[string]plotter.XYs{}
	kinds := []string{"HBM busier", "matrix units busier", "does not fit"}
	for _, s := range r.rising() {
		point, kind := plotter.XY{X: s.StepUS / 1e3, Y: s.TokensPerSecond}, kinds[0]
		if !s.Fits {
			kind = kinds[2]
		} else if !s.memoryBound() {
			kind = kinds[1]
		}
		all.XYs, all.Labels, groups[kind] = append(all.XYs, point), append(all.Labels, fmt.Sprint("batch ", s.Batch)), append(groups[kind], point)
	}
	line, lineErr := plotter.NewLine(all.XYs)
	labels, labelErr := plotter.NewLabels(all)
	if err := cmp.Or(lineErr, labelErr); err != nil {
		return err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i] = figure.Label(8)
		labels.TextStyle[i].XAlign, labels.TextStyle[i].YAlign = text.XLeft, text.YTop
	}
	labels.Offset, line.Width = vg.Point{X: 4, Y: -2}, 0.5
	p.Add(line, labels)
	for i, kind := range kinds {
		if len(groups[kind]) > 0 {
			legend.AddSeries(p, i, kind, groups[kind], false, true)
		}
	}
	// Batches double, so a logarithmic scale spaces them evenly.
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1.15*p.X.Max, p.Y.Min/1.5, 1.5*p.Y.Max
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(figure.LogTicks)
	return figure.SaveScaled(path, vg.Point{X: 7 * vg.Inch, Y: 4 * vg.Inch}, size, func(c draw.Canvas) {
		p.Draw(legend.DrawBeside(figure.Column(figure.Heading(c, r.title()), 0, 1)))
	})
}
