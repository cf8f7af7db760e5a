package launch

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

func TestSchema1StillOpens(t *testing.T) {
	const path = "testdata/schema1.jsonl"
	entries, err := ReadEntries(path)
	require.NoError(t, err)
	assert.Equal(t, Entry{
		Name: "copy", Target: "copy.hsaco", Kernel: "copy", Grid: [3]int{4, 1, 1}, Block: [3]int{256, 1, 1}, LDS: 128,
		Args: []string{"buf:@in.npy", "buf:f64:1024", "i32:1000"}, FLOPs: 1000, Bytes: 16000, Line: 2,
	}, entries[1])
	var written bytes.Buffer
	require.NoError(t, WriteEntries(&written, entries...))
	sample, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(sample), written.String())
}

func TestLaunchFilesAsPeopleWriteThem(t *testing.T) {
	want := []Entry{{Target: "k.s", Grid: [3]int{4, 2, 1}, LDS: 64, Line: 2}}
	for _, text := range []string{
		"\ufeff# mine\r\n{\"target\": \"k.s\", \"grid\": \"4,2\", \"lds\": \"64\"}\r\n\r\n",
		"{\"version\": 1}\n{\"Target\": \"k.s\", \"grid\": [4.0, 2], \"lds\": 64.0, \"flops\": null}",
		"[\n{\n\"target\": \"k.s\",\n\"grid\": \"4x2\", \"lds\": 64}\n]",
	} {
		entries, err := ReadEntries(testtool.File(t, "l.jsonl", []byte(text)))
		require.NoError(t, err, text)
		assert.Equal(t, want, entries)
	}
}

func TestLaunchFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "holds no launch",
		"\n{\"target\": \"gemm\"":        "l.jsonl:2: each line must be a JSON object",
		`{"target": "k", "gird": 4}`:     `did you mean "grid"`,
		`{"schema": 2, "novelty": 1}`:    "schema 2",
		"\n\n{\n\"target\": k}":          "unexpected 'k' at line 4, column 11",
		`{"name": "x"}`:                  `no "target"`,
		`{"target": "k", "grid": [0]}`:   "grid: ",
		`{"target": "k", "flops": -1}`:   "not negative",
		`{"target": "k", "args": "a b"}`: "args: expected a list",
	} {
		_, err := ReadEntries(testtool.File(t, "l.jsonl", []byte(text)))
		require.ErrorContains(t, err, want)
	}
}
