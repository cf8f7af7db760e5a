package rocprof

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

// parse takes a long file (a row for each dispatch and counter), a wide one (a column for each counter),
// a kernel trace or a sysinfo.csv. Columns are found by name, since they change between releases.
func (p *Profile) parse(path string, text []byte) error {
	table, err := textfile.ParseTable(text, "Kernel_Name")
	if err != nil {
		if system, other := textfile.ParseTable(text, "gpu_arch", "cu_per_gpu"); other == nil && len(system.Rows) > 0 {
			return p.readSystem(system)
		}
		return fmt.Errorf("cannot be read as a CSV file of rocprofv3 or rocprof-compute: %w", err)
	}
	f := newFile(table)
	f.path = path
	if f.name < 0 != (f.value < 0) {
		return errors.New("the columns Counter_Name and Counter_Value must come together")
	}
	for _, row := range table.Rows {
		if err := f.add(row); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	slices.SortStableFunc(f.dispatches, func(a, b *Dispatch) int { return cmp.Compare(a.ID, b.ID) })
	p.Dispatches = append(p.Dispatches, f.dispatches...)
	return nil
}

func (p *Profile) readSystem(table *textfile.Table) error {
	f, row := newFile(table), table.Rows[0]
	text := func(column string) string { return row.Cell(table.Column(column)) }
	cus, cusErr := f.count(row, table.Column("cu_per_gpu"))
	xcds, xcdsErr := f.count(row, table.Column("num_xcd"))
	p.System = &System{
		Model: text("gpu_model"), Arch: strings.ToLower(text("gpu_arch")), ROCm: text("rocm_version"), CUs: int(cus), XCDs: int(xcds),
		ComputePartition: strings.ToUpper(text("compute_partition")), MemoryPartition: strings.ToUpper(text("memory_partition")),
	}
	return cmp.Or(cusErr, xcdsErr)
}

// file gathers the rows of one table into dispatches.
type file struct {
	*textfile.Table
	path string
	// These are column numbers, or -1.
	process, id, kernel, start, end, name, value int
	// counters lists the columns of a wide file that hold a counter of the whole device.
	counters []int

	dispatches []*Dispatch
	byKey      map[string]*Dispatch
	timed      map[string]bool
}

func newFile(t *textfile.Table) *file {
	f := &file{
		Table: t, process: t.Column("Guid", "Process_Id", "pid"), id: t.Column("Dispatch_Id", "Index", "Correlation_Id"),
		kernel: t.Column("Kernel_Name"), start: t.Column("Start_Timestamp", "BeginNs"), end: t.Column("End_Timestamp", "EndNs"),
		name: t.Column("Counter_Name"), value: t.Column("Counter_Value"), byKey: map[string]*Dispatch{}, timed: map[string]bool{},
	}
	for i, name := range t.Header {
		if _, known := slots[block(counterKey(name))]; known && !strings.Contains(name, "[") {
			f.counters = append(f.counters, i)
		}
	}
	return f
}

func (f *file) add(row textfile.Row) error {
	key := row.Cell(f.process) + "/" + row.Cell(f.id) + "/" + strings.Join(strings.Fields(row.Cell(f.kernel)), "")
	switch {
	case row.Cell(f.id) != "":
	case f.name < 0:
		key += fmt.Sprint("/", row.Line) // Each row of a wide file or a trace is a dispatch.
	default:
		// With no number to go by, at least the launches of different sizes must stay apart.
		shape, err := f.newDispatch(row)
		if err != nil {
			return err
		}
		key += fmt.Sprint("/", shape.Items, "/", shape.Threads)
	}
	d := f.byKey[key]
	if d == nil {
		var err error
		if d, err = f.newDispatch(row); err != nil {
			return err
		}
		f.byKey[key], f.dispatches = d, append(f.dispatches, d)
	}
	f.addTime(d, key, row)
	if f.name >= 0 {
		return f.set(d, row, row.Cell(f.name), f.value)
	}
	for _, column := range f.counters {
		if err := f.set(d, row, f.Header[column], column); err != nil {
			return err
		}
	}
	return nil
}

// addTime takes one time from each pass. A long file repeats the timestamps of a pass for each of its counters.
func (f *file) addTime(d *Dispatch, key string, row textfile.Row) {
	first, last := row.Cell(f.start), row.Cell(f.end)
	pass := key + "/" + first + "/" + last
	if f.start < 0 && f.end < 0 || f.timed[pass] {
		return
	}
	start, startErr := timestamp(first)
	end, endErr := timestamp(last)
	if startErr != nil || endErr != nil || end <= start {
		d.Gaps = append(d.Gaps, Gap{File: f.path, Line: row.Line, Cells: fmt.Sprintf("%.40q to %.40q", first, last)})
		return
	}
	f.timed[pass] = true
	d.TimesUS = append(d.TimesUS, float64(end-start)/1e3)
}

var (
	zeroFraction = regexp.MustCompile(`[.,](0{1,2}|0{4,})$`)
	separators   = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
)

// timestamp reads whole nanoseconds, which are too many for a float. One that a spreadsheet has rounded to 8.1097E+14 is an error.
func timestamp(cell string) (uint64, error) {
	return strconv.ParseUint(separators.Replace(zeroFraction.ReplaceAllString(cell, "")), 10, 64)
}

func (f *file) newDispatch(row textfile.Row) (*Dispatch, error) {
	d := &Dispatch{Kernel: row.Cell(f.kernel), Counters: map[string]float64{}}
	if d.Kernel == "" {
		return nil, errors.New("the kernel's name is empty")
	}
	var errs [3]error
	d.ID, errs[0] = f.count(row, f.id)
	d.Items, errs[1] = f.size(row, "Grid_Size")
	d.Threads, errs[2] = f.size(row, "Workgroup_Size")
	return d, cmp.Or(errs[:]...)
}

// count reads a whole number; a missing one is 0.
func (f *file) count(row textfile.Row, column int) (int64, error) {
	cell := row.Cell(column)
	if cell == "" {
		return 0, nil
	}
	value, err := f.Float(cell)
	if err != nil || value < 0 || value > 1<<53 || value != float64(int64(value)) {
		return 0, fmt.Errorf("%s is %.40q; expected a whole number", f.Header[column], cell)
	}
	return int64(value), nil
}

// size reads a column that is either whole or split into X, Y and Z.
func (f *file) size(row textfile.Row, column string) (int64, error) {
	if f.Column(column+"_X") < 0 {
		return f.count(row, f.Column(column))
	}
	product := int64(1)
	for _, axis := range []string{"_X", "_Y", "_Z"} {
		n, err := f.count(row, f.Column(column+axis))
		if err != nil {
			return 0, err
		}
		product *= max(n, 1)
	}
	return product, nil
}

// noValue lists what profilers and spreadsheets write for a value that they lack.
var noValue = []string{"", "n/a", "#n/a", "na", "nan"}

func (f *file) set(d *Dispatch, row textfile.Row, name string, column int) error {
	cell, key := row.Cell(column), counterKey(name)
	if slices.Contains(noValue, strings.ToLower(cell)) {
		if IsCompared(name) {
			d.Gaps = append(d.Gaps, Gap{File: f.path, Line: row.Line, Counter: name, Cells: fmt.Sprintf("%q", cell)})
		}
		return nil
	}
	value, err := f.Float(cell)
	if err != nil {
		return fmt.Errorf("%.60s: %w", name, err)
	}
	if earlier, ok := d.Counters[key]; ok {
		if d.Earlier == nil {
			d.Earlier = map[string][]float64{}
		}
		d.Earlier[key] = append(d.Earlier[key], earlier)
	}
	d.Counters[key] = value
	return nil
}
