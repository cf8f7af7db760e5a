package textfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// headerSearch is how many rows of titles and notes may stand above a header.
const headerSearch = 20

// Table is a CSV file's header and the rows under it.
type Table struct {
	Header    []string
	Rows      []Row
	separator rune
}

// Row is one record, with as many cells as the header. Line is its place in the file, from 1.
type Row struct {
	Line  int
	Cells []string
}

// ParseTable reads cells separated by commas, semicolons or tabs. The header is the first row that has all required columns.
// Cells are trimmed. Rows above the header, blank rows, lines that start with # and repeats of the header are skipped.
func ParseTable(data []byte, required ...string) (*Table, error) {
	text := Decode(data)
	table, line := findHeader(text, required)
	if table == nil {
		return nil, errors.New("the table is empty")
	}
	for _, name := range required {
		if table.Column(name) < 0 {
			return nil, fmt.Errorf("there is no column %q: the header on line %d has %.200q", name, line, strings.Join(table.Header, ", "))
		}
	}
	rows, err := readRows(text, table.separator, math.MaxInt)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row.Line <= line || slices.Equal(row.Cells, table.Header) {
			continue
		}
		if len(row.Cells) > len(table.Header) {
			return nil, fmt.Errorf("line %d has %d cells but the header has %d: put quotes around a cell that holds %q",
				row.Line, len(row.Cells), len(table.Header), table.separator)
		}
		row.Cells = append(row.Cells, make([]string, len(table.Header)-len(row.Cells))...)
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

// Column returns the index of the first of names that the header has, or -1.
// Letter case, spaces, hyphens and underscores do not count.
func (t *Table) Column(names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(t.Header, func(cell string) bool { return Key(cell) == Key(name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// Cell returns the row's text in a column, or "" for column -1.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

var (
	groupedByCommas = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	groupedByPoints = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`)
	punctuation     = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")
)

// Float reads a cell as a finite number. Spreadsheets separate cells by semicolons where the comma is the decimal mark,
// so there "1,234" is a fraction and "1.234" is 1234. Elsewhere it is the reverse. Spaces may group thousands anywhere.
func (t *Table) Float(cell string) (float64, error) {
	text, grouped, thousands := strings.Join(strings.Fields(cell), ""), groupedByCommas, ","
	if t.separator == ';' {
		grouped, thousands = groupedByPoints, "."
	}
	if grouped.MatchString(text) {
		text = strings.ReplaceAll(text, thousands, "")
	}
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%.40q is not a number: save it without units or thousands separators", cell)
	}
	return value, nil
}

// Key reduces a column or key name to the form in which names are compared.
func Key(name string) string {
	return strings.ToLower(punctuation.Replace(name))
}

// findHeader returns the first row that has all required columns. Failing that it returns the row with the most, for the message.
func findHeader(text []byte, required []string) (best *Table, line int) {
	bestFound := -1
	for _, separator := range ",;\t" {
		rows, _ := readRows(text, separator, headerSearch) // A wrong separator may well fail.
		for _, row := range rows {
			table, found := &Table{Header: row.Cells, separator: separator}, 0
			for _, name := range required {
				if table.Column(name) >= 0 {
					found++
				}
			}
			if found > bestFound {
				best, line, bestFound = table, row.Line, found
			}
		}
	}
	return best, line
}

// readRows returns up to limit rows that are not blank, without their trailing empty cells.
func readRows(text []byte, separator rune, limit int) ([]Row, error) {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	var rows []Row
	for len(rows) < limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		width := 0
		for i, cell := range cells {
			if cells[i] = dropApostrophe(strings.TrimSpace(cell)); cells[i] != "" {
				width = i + 1
			}
		}
		if line, _ := reader.FieldPos(0); width > 0 {
			rows = append(rows, Row{Line: line, Cells: cells[:width]})
		}
	}
	return rows, nil
}

// WriteCSV writes rows so that a spreadsheet runs none of their text as a formula.
// ParseTable removes the apostrophe that this puts before such a cell.
func WriteCSV(w io.Writer, rows [][]string) error {
	writer := csv.NewWriter(w)
	for _, row := range rows {
		row = slices.Clone(row)
		for i, cell := range row {
			if needsApostrophe(cell) {
				row[i] = "'" + cell
			}
		}
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// needsApostrophe reports whether a spreadsheet would run a cell as a formula, or ParseTable would take it for a comment.
func needsApostrophe(cell string) bool {
	cell = strings.TrimLeft(cell, " ")
	_, notNumber := strconv.ParseFloat(cell, 64)
	return cell != "" && strings.IndexByte("=+-@#\t\r", cell[0]) >= 0 && notNumber != nil
}

func dropApostrophe(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && needsApostrophe(rest) {
		return rest
	}
	return cell
}
