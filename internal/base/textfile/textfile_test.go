package textfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	for _, saved := range []string{
		"abµ\n", "\xef\xbb\xbfabµ\r\n", "abµ\r",
		"\xff\xfea\x00b\x00\xb5\x00\r\x00\n\x00", "\xfe\xff\x00a\x00b\x00\xb5\x00\n",
	} {
		assert.Equal(t, "abµ\n", string(Decode([]byte(saved))), "%q", saved)
	}
	assert.Equal(t, "ab\ufffd\n", string(Decode([]byte("ab\xb5\r\n"))))
}

func TestReadRefuses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("\x7fELF\x00\x00"), 0o600))
	_, err := Read(path, 5)
	require.ErrorContains(t, err, "limit of 5 bytes")
	_, err = Read(path, 6)
	require.ErrorContains(t, err, "not a text file")
}

func TestTableVariants(t *testing.T) {
	for _, saved := range []string{
		"name,time_us\n\"a, b\",1234.5\n",
		"My run, Tuesday\n\nNAME;Time US;\n;;\na, b;1234,5;\n",
		"sep=;\r\nname;time_us\r\na, b;1.234,5\r\n",
		"# note\nname\ttime-us\n a, b \t1,234.5\nname\ttime-us\n",
	} {
		for _, required := range [][]string{{"name", "time_us"}, {"name"}} {
			table, err := ParseTable([]byte(saved), required...)
			require.NoError(t, err, saved)
			require.Len(t, table.Rows, 1, saved)
			assert.Equal(t, "a, b", table.Rows[0].Cell(table.Column("name")))
			value, err := table.Float(table.Rows[0].Cell(table.Column("duration", "time_us")))
			require.NoError(t, err)
			assert.InDelta(t, 1234.5, value, 0)
		}
	}
}

func TestTheSeparatorSettlesThousands(t *testing.T) {
	for cell, want := range map[string][2]float64{
		"65.536": {65.536, 65536}, "65,536": {65536, 65.536}, "0.536": {0.536, 0.536}, "8.000000": {8, 8}, "1\u00a0234\u202f567": {1234567, 1234567}, "1234,5": {1234.5, 1234.5},
	} {
		for i, separator := range ",;" {
			got, err := (&Table{separator: separator}).Float(cell)
			require.NoError(t, err)
			assert.InDelta(t, want[i], got, 0, "%s between %c", cell, separator)
		}
	}
}

func TestTableErrors(t *testing.T) {
	for saved, want := range map[string]string{"": "empty", "a,b\n": `no column "name"`, "name,b\n1,2,3\n": "line 2 has 3 cells"} {
		_, err := ParseTable([]byte(saved), "name")
		require.ErrorContains(t, err, want)
	}
}

func TestWriteCSVKeepsTextAsText(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, WriteCSV(&out, [][]string{{"name", "value"}, {"=1+1", "-2.5"}}))
	assert.Equal(t, "name,value\n'=1+1,-2.5\n", out.String())
	table, err := ParseTable(out.Bytes(), "name")
	require.NoError(t, err)
	assert.Equal(t, []Row{{Line: 2, Cells: []string{"=1+1", "-2.5"}}}, table.Rows)
}
