package sweep

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const (
	maxJournalBytes = 1 << 30
	// rowStart is how every row begins. It tells a row that was cut short from text that no sweep wrote.
	rowStart = `{"schema":1,"key":"`
)

// Journal keeps rows in a JSON Lines file as they finish. The zero value keeps them only in memory.
type Journal struct {
	path   string
	mutex  sync.Mutex
	file   *os.File
	unlock func()
	// rows are those of the file. byKey also has those that Borrow read from other files.
	rows  []*Row
	byKey map[string]*Row
}

// OpenJournal reads the rows that a file already has, if it exists, and prepares to append to it.
// It refuses a file that holds anything else, and one that another sweep has open.
func OpenJournal(path string) (_ *Journal, err error) {
	j := &Journal{path: path}
	if j.unlock, err = lockJournal(path); err != nil {
		return nil, err
	}
	if err := j.open(); err != nil {
		j.unlock()
		return nil, err
	}
	return j, nil
}

func (j *Journal) open() (err error) {
	if j.rows, err = readRows(j.path); err != nil {
		return err
	}
	j.remember(j.rows)
	// Writing the rows anew drops one that was cut short.
	if err := j.rewrite(); err != nil {
		return err
	}
	j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func readRows(path string) (rows []*Row, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := textfile.ReadRaw(path, maxJournalBytes)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(textfile.Decode(data), []byte("\n"))
	for i, line := range lines {
		var row Row
		// After a power cut a file may end in zeros.
		line = bytes.Trim(line, " \t\x00")
		err := textfile.DecodeJSON(line, &row)
		shared := min(len(line), len(rowStart))
		switch {
		case len(line) == 0, err != nil && i == len(lines)-1 && string(line[:shared]) == rowStart[:shared]:
		case row.Schema > schema:
			return nil, fmt.Errorf("%s:%d has schema %d, but this release of cdnasim reads only %d", path, i+1, row.Schema, schema)
		case err != nil || row.Key == "" || (row.Result == nil) == (row.Error == ""):
			return nil, fmt.Errorf("%s:%d is not a row of a sweep (%w), so the file is left alone: choose another name for the results",
				path, i+1, cmp.Or(err, errors.New(`it needs a "key", and either figures or an "error"`)))
		default:
			rows = append(rows, &row)
		}
	}
	return rows, nil
}

func (j *Journal) remember(rows []*Row) {
	if j.byKey == nil {
		j.byKey = map[string]*Row{}
	}
	for _, row := range rows {
		j.byKey[row.Key] = row
	}
}

// Borrow takes the rows of other journals' files as done. Files that do not exist are skipped.
func (j *Journal) Borrow(paths ...string) error {
	for _, path := range paths {
		rows, err := readRows(path)
		if err != nil {
			return err
		}
		j.remember(rows)
	}
	return nil
}

func (j *Journal) add(row *Row) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.rows = append(j.rows, row)
	if j.remember([]*Row{row}); j.file == nil {
		return nil
	}
	if err := writeJSONLines(j.file, []*Row{row}); err != nil {
		return err
	}
	return j.file.Sync()
}

// Close rewrites the file with a table's rows in their order, so that its bytes are the same however the sweep was resumed or split.
// Rows of other configurations follow them, except those that the table's rows have replaced. With nil, the file stays as it is.
func (j *Journal) Close(t *Table) error {
	if j.file == nil {
		return nil
	}
	defer j.unlock()
	err := j.file.Close()
	if j.file = nil; err != nil || t == nil {
		return err
	}
	current := map[string]bool{}
	for _, row := range t.Rows {
		current[fmt.Sprintf("%q", row.Params)] = true
	}
	j.rows = slices.Concat(t.Rows, slices.DeleteFunc(j.rows, func(row *Row) bool { return current[fmt.Sprintf("%q", row.Params)] }))
	return j.rewrite()
}

func (j *Journal) rewrite() error {
	return atomicfile.Write(j.path, func(w io.Writer) error { return writeJSONLines(w, j.rows) })
}

func writeJSONLines(w io.Writer, rows []*Row) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}
