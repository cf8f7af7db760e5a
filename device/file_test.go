package device_test

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

func load(t *testing.T, nameOrFile string) *device.Device {
	t.Helper()
	d, err := device.Load(nameOrFile)
	require.NoError(t, err)
	return d
}

func fileOf(t *testing.T, text string) string { return testtool.File(t, "mine.json", []byte(text)) }

func TestBuiltinGPUsSourceEveryNumberAndSurviveAFile(t *testing.T) {
	units := map[string]int{}
	for _, d := range device.Builtin() {
		units[d.Name] = d.CUs()
		for _, p := range d.Parameters() {
			assert.Contains(t, []device.Basis{device.Documented, device.Measured, device.Inferred, device.Fitted}, p.Basis, "%s %s", d.Name, p.Key)
			assert.NotContains(t, []string{"", "device file"}, p.Source, "%s %s", d.Name, p.Key)
		}
		text, err := d.MarshalFile()
		require.NoError(t, err)
		assert.Equal(t, d, load(t, fileOf(t, string(text))))
		assert.Equal(t, d, load(t, d.Name))
	}
	assert.Equal(t, map[string]int{"MI300X": 304, "MI325X": 304, "MI350X": 256, "MI355X": 256, "MI300A": 228}, units)
}

func TestSchema1HoweverItIsSaved(t *testing.T) {
	const sample = "testdata/schema1.json"
	want, err := load(t, "mi300x").With("power.limit_w", 600, device.User, "device file")
	require.NoError(t, err)
	want, err = want.With("l2.latency_cycles", 208, device.Measured, "pointer chase")
	require.NoError(t, err)
	want.Name = "MI300X, 600 W"
	assert.Equal(t, want, load(t, sample))

	data, err := os.ReadFile(sample)
	require.NoError(t, err)
	text := string(data)
	wide := func(order binary.AppendByteOrder) string {
		var encoded []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return string(encoded)
	}
	for name, variant := range map[string]string{
		"BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
		"letter case":     strings.NewReplacer("extends", "Extends", "mi300x", "MI300X", "power.limit_w", "Power.Limit_W", "value", "VALUE", "measured", "Measured").Replace(text),
		"a quoted number": strings.Replace(text, ": 600", `: "6e2"`, 1),
	} {
		assert.Equal(t, want, load(t, fileOf(t, variant)), name)
	}
}

func TestAFileWithOnlyAnArchitectureStartsFromItsGPU(t *testing.T) {
	d := load(t, fileOf(t, `{"arch": "gfx950", "parameters": {"xcds": 1}}`))
	assert.Equal(t, "mine", d.Name)
	assert.Equal(t, 32, d.CUs())
}

func TestBadFilesNameTheCause(t *testing.T) {
	with := func(parameters string) string { return `{"extends": "mi300x", "parameters": {` + parameters + "}}" }
	for text, want := range map[string]string{
		"":                               "it is empty",
		"{\n\"extends\": \"mi300x\",\n}": "line 3, column 1",
		"[]":                             "must be an object",
		"{}":                             `add "extends"`,
		`{"schema": 2}`:                  "upgrade cdnasim",
		`{"extend": "mi300x"}`:           "extends",
		`{"extends": "mi300"}`:           "mi300x",
		`{"extends": 300}`:               "must be text in quotes, not 300",
		`{"extends": "mi300x", "arch": "gfx950"}`: `remove "arch"`,
		`{"extends": "mi300x", "xcds": 1}`:        `inside "parameters"`,

		with(`"l2.latency_cycle": 200`):                "l2.latency_cycles",
		with(`"l2": {"bytes": 1}`):                     `device parameter "l2"`,
		with(`"xcds": 1, "XCDs": 2`):                   `"XCDs" a second time`,
		with(`"xcds": 17`):                             "from 1 to 16",
		with(`"xcds": 1.5`):                            "whole number",
		with(`"xcds": null`):                           "no value",
		with(`"boost_mhz": "2,100"`):                   "not a number",
		with(`"xcds": {"value": 1, "basis": "fited"}`): "fitted",
		with(`"l2.bytes": 3145728`):                    "power of two",
		with(`"l2.latency_cycles": 100`):               "includes l1.latency_cycles",
		with(`"power.limit_w": 10`):                    "leaves nothing",
		with(`"hbm.peak_gbps": 10`):                    "each channel",
		with(strings.Repeat(" ", 1<<20)):               "limit",
	} {
		_, err := device.Load(fileOf(t, text))
		assert.ErrorContains(t, err, want, "%.80s", text)
		assert.ErrorContains(t, err, "mine.json")
	}
	_, err := device.Load("mi355")
	assert.ErrorContains(t, err, "mi355x")
}

func TestWithChecksItsCopyAndLeavesTheOriginal(t *testing.T) {
	d := load(t, "mi300x")
	changed, err := d.With("xcds", 2, device.User, "")
	require.NoError(t, err)
	assert.Equal(t, 76, changed.CUs())
	assert.Equal(t, load(t, "mi300x"), d)
	_, err = d.With("boost_mhz", math.NaN(), device.User, "")
	assert.ErrorContains(t, err, "give a value from")
}
