package sweep

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

// Table is a sweep's rows. Its JSON form is that of "cdnasim sweep --json".
type Table struct {
	Schema int `json:"schema"`
	// Varied names the params that differ between rows.
	Varied []string `json:"varied"`
	Rows   []*Row   `json:"rows"`

	// settings names all params.
	settings []string
}

// Finished returns the rows that have a result.
func (t *Table) Finished() []*Row {
	return slices.DeleteFunc(slices.Clone(t.Rows), func(r *Row) bool { return r.Result == nil })
}

// metric finds a metric by name. For "" or "auto", it picks the one that users of these kernels look at first.
func (t *Table) metric(name string) (metric, error) {
	if name != "" && name != "auto" {
		return findMetric(name)
	}
	rows := t.Finished()
	all := func(has func(*Row) bool) bool {
		return !slices.ContainsFunc(rows, func(r *Row) bool { return !has(r) })
	}
	switch {
	case all(func(r *Row) bool { return r.LatencyCycles > 0 }):
		return findMetric("latency_cycles")
	case all(func(r *Row) bool { return r.MFMAUtilization > 0 && r.FLOPs == rows[0].FLOPs }),
		all(func(r *Row) bool { return r.MFMAUtilization > 0 && r.BandwidthGBps > 0 }):
		return findMetric("tflops")
	case all(func(r *Row) bool { return r.BandwidthGBps > 0 }):
		return findMetric("bandwidth_gbps")
	}
	// TFLOPS would count a kernel's wasted operations in its favour, so rank by time.
	return findMetric("time_us")
}

// Sorted returns the table with the best row first by one of [Metrics], or by "auto".
func (t *Table) Sorted(by string) (*Table, error) {
	m, err := t.metric(by)
	if err != nil {
		return nil, err
	}
	sorted := *t
	sorted.Rows = slices.Clone(t.Rows)
	slices.SortStableFunc(sorted.Rows, m.compare)
	return &sorted, nil
}

// WriteJSONLines writes one row a line, as a journal holds them.
func (t *Table) WriteJSONLines(w io.Writer) error { return writeJSONLines(w, t.Rows) }

// WriteCSV writes every setting and figure, in a form that is safe to open in a spreadsheet.
func (t *Table) WriteCSV(w io.Writer) error {
	header := slices.Concat(t.settings, Metrics(), []string{"bottleneck", "sampled", "error"})
	records := [][]string{header}
	for _, row := range t.Rows {
		record := row.values(t.settings)
		if row.Result != nil {
			for _, m := range metrics {
				record = append(record, strconv.FormatFloat(m.of(row.Result), 'f', -1, 64))
			}
			record = append(record, row.Bottleneck, strconv.FormatBool(row.Sampled))
		}
		record = append(record, make([]string, len(header)-1-len(record))...)
		records = append(records, append(record, row.reason()))
	}
	return textfile.WriteCSV(w, records)
}

func (r *Row) values(names []string) (values []string) {
	for _, name := range names {
		values = append(values, plain.Line(r.Params[name]))
	}
	return values
}

func (r *Row) reason() string { return plain.Line(strings.ReplaceAll(r.Error, "\n", ". ")) }

// Label names a row by some of its params, such as "size 1024, tile 128x128".
func (r *Row) Label(names []string) string {
	values := r.values(names)
	for i, name := range names {
		if name != targetAxis {
			values[i] = name + " " + values[i]
		}
	}
	return strings.Join(values, ", ")
}

// WriteText writes the varied settings and the figures that some row has.
func (t *Table) WriteText(w io.Writer) error {
	names, finished := t.Varied, t.Finished()
	if len(names) == 0 {
		names = []string{targetAxis}
	}
	header := slices.Clone(names)
	var shown []metric
	for _, m := range metrics {
		if slices.Contains([]string{"time_us", "tflops", "bandwidth_gbps", "latency_cycles", "mfma_utilization", "l2_hit_rate", "llc_hit_rate"}, m.key) &&
			slices.ContainsFunc(finished, func(r *Row) bool { return m.shown(r) > 0 }) {
			shown, header = append(shown, m), append(header, m.label)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(header, "\t")+"\tbottleneck")
	for _, row := range t.Rows {
		cells := row.values(names)
		for _, m := range shown {
			cells = append(cells, m.cell(row))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t")+"\t"+row.outcome())
	}
	return table.Flush()
}

func (m metric) cell(r *Row) string {
	switch {
	case r.Result == nil:
		return "-"
	case m.scale == 100:
		return fmt.Sprintf("%.1f", m.shown(r))
	}
	return plain.Number(m.shown(r))
}

func (r *Row) outcome() string {
	switch {
	case r.Fault:
		return "fault: " + r.reason()
	case r.Result == nil:
		return "invalid: " + r.reason()
	}
	return plain.Line(r.Bottleneck) + plain.Extrapolated(r.Sampled)
}
