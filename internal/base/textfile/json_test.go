package textfile

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

type sampleRun struct {
	Cycles int64
	Time   *float64
	Done   bool
	Params map[string]string
}

type sampleFile struct {
	sampleRun
	Runs []*sampleRun
}

var badJSON = map[string]string{
	`{"cycles": "12"}`: `"cycles" must be a whole number, not the text "12"`,
	`{"cycles": 1.5}`:  `"cycles" must be a whole number in digits alone, below 2^63, not 1.5`,
	`{"runs": {}}`:     `"runs" must be a list, not an object`,
	`{"x": [[], {"y": 1}], "runs": [{}, {"time": [1]}]}`: `"runs[1].time" must be a number, not a list`,
	`{"time": 1e999 }`:                 `"time" must be a finite number, not 1e999`,
	`{"runs": [7]}`:                    `"runs[0]" must be an object, not 7`,
	`{"params": {"a": "", "b": true}}`: `"params.b" must be text in quotes, not true`,
	`{"done": 1}`:                      `"done" must be true or false, not 1`,
	` []`:                              `the JSON must be an object, not a list`,
	"\n":                               "it is empty, where JSON was expected",
	`{"runs": [`:                       "the JSON is cut short: a closing bracket or quote is missing",
	"{\n\"done\": true,\n}":            "the JSON has an unexpected '}' at line 3, column 1: remove the comma before it",
	`{“done”: true}`:                   "the JSON has an unexpected '“' at column 2: put keys and text in straight double quotes",
	`{} {}`:                            "the JSON has an unexpected '{' at column 4: the file must hold one JSON value and nothing else",
}

func TestJSONErrorsNameTheKeyAndWhatWasExpected(t *testing.T) {
	for text, want := range badJSON {
		require.EqualError(t, DecodeJSON([]byte(text), new(sampleFile)), want)
	}
}

func FuzzDecodeJSON(f *testing.F) {
	for text := range badJSON {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		require.Equal(t, json.Unmarshal(text, new(sampleFile)) == nil, DecodeJSON(text, new(sampleFile)) == nil)
	})
}
