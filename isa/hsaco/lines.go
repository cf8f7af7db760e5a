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
	// outermost says that the call is in the function itself, and not in code that was inlined into it.
	outermost bool
}

// Position returns the source line of the instruction at an address, from DWARF. For code inlined from a library it is
// the line of the innermost call in the user's own files: those in the folder of the compiled file, or of the kernel's.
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

// debugData returns the DWARF, or nil if there is none that can be read.
func (f *file) debugData() *dwarf.Data {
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
	return data
}

// readLines treats damaged DWARF as absent: the kernel runs without it.
func (f *file) readLines() (rows []lineRow) {
	defer func() {
		if recover() != nil {
			rows = nil
		}
	}()
	data := f.debugData()
	if data == nil {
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
	// In DWARF 5, debug/dwarf leaves a relative include directory as it is.
	dir, _ := unit.Val(dwarf.AttrCompDir).(string)
	absolute := func(file string) string {
		if path.IsAbs(dir) && file != "" && !path.IsAbs(file) {
			return path.Join(dir, file)
		}
		return file
	}
	for i := range rows {
		rows[i].File = absolute(rows[i].File)
	}
	if unit.Children {
		sites := readInlineSites(data, entries, lines.Files())
		for i := range sites {
			sites[i].call.File = absolute(sites[i].call.File)
		}
		compiled, _ := unit.Val(dwarf.AttrName).(string)
		slices.SortStableFunc(rows, func(a, b lineRow) int { return cmp.Compare(a.addr, b.addr) })
		liftToCallers(rows, sites, folderOf(absolute(compiled)))
	}
	return rows
}

func folderOf(file string) string { return path.Dir(strings.ReplaceAll(file, `\`, "/")) }

func readInlineSites(data *dwarf.Data, entries *dwarf.Reader, files []*dwarf.LineFile) []inlineSite {
	var sites []inlineSite
	// inlinedAt is the depth of the outermost site that is still open, or 0.
	for depth, inlinedAt := 1, 0; depth > 0; {
		entry, err := entries.Next()
		if err != nil || entry == nil {
			break
		}
		if depth <= inlinedAt {
			inlinedAt = 0
		}
		outermost := inlinedAt == 0 && entry.Tag == dwarf.TagInlinedSubroutine
		if outermost {
			inlinedAt = depth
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
			sites = append(sites, inlineSite{r[0], r[1], Position{File: files[file].Name, Line: int(line)}, outermost})
		}
	}
	return sites
}

// liftToCallers moves rows in library code to the innermost call that the user wrote. No list of folders could name
// every library, so the user's files are taken to be those beside the compiled file or beside the function's own.
func liftToCallers(rows []lineRow, sites []inlineSite, compiledFolder string) {
	folders := map[string]string{}
	folder := func(file string) string {
		if folders[file] == "" {
			folders[file] = folderOf(file)
		}
		return folders[file]
	}
	within := func(site inlineSite, visit func(row int)) {
		first := sort.Search(len(rows), func(i int) bool { return rows[i].addr >= site.start })
		for i := first; i < len(rows) && rows[i].addr < site.end; i++ {
			visit(i)
		}
	}
	functionFolders := make([]string, len(rows))
	for _, site := range sites {
		if site.outermost {
			within(site, func(row int) { functionFolders[row] = folder(site.call.File) })
		}
	}
	for _, site := range slices.Backward(sites) {
		within(site, func(row int) {
			own := func(file string) bool { return folder(file) == compiledFolder || folder(file) == functionFolders[row] }
			if r := &rows[row]; r.File != "" && (r.Line == 0 || !own(r.File)) && own(site.call.File) {
				r.Position = site.call
			}
		})
	}
}
