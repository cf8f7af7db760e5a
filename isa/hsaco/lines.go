package hsaco

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"
)

const maxDebugBytes = 1 << 30

// lineTable maps addresses to source positions. It is read from DWARF on first use.
type lineTable struct {
	once sync.Once
	rows []lineRow
}

// A lineRow holds from its address to the next row's. A zero line means no position.
type lineRow struct {
	addr uint64
	Position
}

// inlineSite is a range of code that was inlined at a position. Outer sites come before the ones inside them.
type inlineSite struct {
	start, end uint64
	call       Position
}

// Position returns the source line of the instruction at an address, from DWARF. For code inlined from a
// system or library header it is the line of the innermost call in the user's own files.
func (o *Object) Position(addr uint64) (Position, bool) {
	if o.lines == nil {
		return Position{}, false
	}
	o.lines.once.Do(func() { o.lines.rows = o.file.readLines() })
	rows := o.lines.rows
	i := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr }) - 1
	if i < 0 || rows[i].Line == 0 {
		return Position{}, false
	}
	return rows[i].Position, true
}

// readLines treats damaged DWARF as absent: the kernel runs without it.
func (f *file) readLines() (rows []lineRow) {
	defer func() {
		if recover() != nil {
			rows = nil
		}
	}()
	var size uint64
	for _, s := range f.Sections {
		if strings.HasPrefix(s.Name, ".debug_") {
			size += min(s.Size, maxDebugBytes)
		}
	}
	if size == 0 || size >= maxDebugBytes {
		return nil
	}
	data, err := f.DWARF()
	if err != nil {
		return nil
	}
	for entries := data.Reader(); ; {
		unit, err := entries.Next()
		if err != nil || unit == nil {
			break
		}
		if unit.Tag == dwarf.TagCompileUnit {
			rows = append(rows, readUnit(data, entries, unit)...)
		}
	}
	slices.SortStableFunc(rows, func(a, b lineRow) int {
		// One sequence may start where another ends.
		return cmp.Or(cmp.Compare(a.addr, b.addr), cmp.Compare(min(len(a.File), 1), min(len(b.File), 1)))
	})
	return rows
}

func readUnit(data *dwarf.Data, entries *dwarf.Reader, unit *dwarf.Entry) []lineRow {
	lines, err := data.LineReader(unit)
	if err != nil || lines == nil {
		return nil
	}
	var rows []lineRow
	for entry := (dwarf.LineEntry{}); lines.Next(&entry) == nil; {
		row := lineRow{addr: entry.Address}
		if !entry.EndSequence && entry.File != nil {
			row.Position = Position{File: entry.File.Name, Line: entry.Line}
		}
		if last := len(rows) - 1; last >= 0 && rows[last].addr == row.addr && rows[last].File != "" {
			rows = rows[:last]
		}
		rows = append(rows, row)
	}
	if unit.Children {
		slices.SortStableFunc(rows, func(a, b lineRow) int { return cmp.Compare(a.addr, b.addr) })
		liftToCallers(rows, readInlineSites(data, entries, lines.Files()))
	}
	// In DWARF 5, debug/dwarf leaves a relative include directory as it is.
	dir, _ := unit.Val(dwarf.AttrCompDir).(string)
	for i, row := range rows {
		if path.IsAbs(dir) && row.File != "" && !path.IsAbs(row.File) {
			rows[i].File = path.Join(dir, row.File)
		}
	}
	return rows
}

func readInlineSites(data *dwarf.Data, entries *dwarf.Reader, files []*dwarf.LineFile) []inlineSite {
	var sites []inlineSite
	for depth := 1; depth > 0; {
		entry, err := entries.Next()
		if err != nil || entry == nil {
			break
		}
		if entry.Tag == 0 {
			depth--
		} else if entry.Children {
			depth++
		}
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		line, _ := entry.Val(dwarf.AttrCallLine).(int64)
		if entry.Tag != dwarf.TagInlinedSubroutine || line <= 0 || uint64(file) >= uint64(len(files)) || files[file] == nil {
			continue
		}
		ranges, _ := data.Ranges(entry)
		for _, r := range ranges {
			sites = append(sites, inlineSite{r[0], r[1], Position{File: files[file].Name, Line: int(line)}})
		}
	}
	return sites
}

// liftToCallers moves rows in library code to the innermost call that the user wrote.
func liftToCallers(rows []lineRow, sites []inlineSite) {
	known := map[string]bool{}
	library := func(file string) bool {
		if _, ok := known[file]; !ok {
			known[file] = isLibraryFile(file)
		}
		return known[file]
	}
	for _, site := range slices.Backward(sites) {
		if library(site.call.File) {
			continue
		}
		first := sort.Search(len(rows), func(i int) bool { return rows[i].addr >= site.start })
		for i := first; i < len(rows) && rows[i].addr < site.end; i++ {
			if rows[i].File != "" && (rows[i].Line == 0 || library(rows[i].File)) {
				rows[i].Position = site.call
			}
		}
	}
}

// isLibraryFile recognises the headers of compilers, ROCm, Triton and installed packages.
func isLibraryFile(path string) bool {
	path = "/" + strings.ReplaceAll(path, `\`, "/")
	return slices.ContainsFunc([]string{
		"/usr/include/", "/usr/local/include/", "/usr/lib/", "/opt/rocm", "/lib/clang/", "/include/c++/",
		"/include/hip/", "/include/ck/", "/include/ck_tile/", "/include/rocwmma/", "/include/rocprim/",
		"/include/hipcub/", "/include/thrust/", "/include/torch/", "/include/ATen/", "/include/c10/",
		"/triton/language/", "/device-libs/", "Kittens/include/", "kittens/include/",
	}, func(part string) bool { return strings.Contains(path, part) })
}
