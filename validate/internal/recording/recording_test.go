package recording

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

func TestSchema1StillOpens(t *testing.T) {
	f, err := Read("testdata/schema1.json")
	require.NoError(t, err)
	assert.Contains(t, f.Device.String(), "SIMULATED")
	row := f.Row("latency-l1")
	require.NotNil(t, row)
	assert.True(t, row.Verified)
	assert.Equal(t, "chase", row.Micro.Kernel)
	assert.Len(t, row.Launch.CodeSHA256, 64)
	assert.Len(t, row.Timings[0].SamplesUS, 3)
}

func TestDamageIsNamed(t *testing.T) {
	data, err := os.ReadFile("testdata/schema1.json")
	require.NoError(t, err)
	good := string(data)
	for text, want := range map[string]string{
		good[:len(good)/2]:      "cut short",
		`{"extends": "mi300x"}`: "not a recording",
		strings.Replace(good, `"schema": 1`, `"schema": 3`, 1):                   "schema 3",
		strings.Replace(good, `"schema": 1`, `"schema": "1"`, 1):                 "is damaged",
		strings.Replace(good, `"rows": [`, `"rows": [null,`, 1):                  "row 1: it has no name",
		strings.Replace(good, `"samples_us": [`, `"samples_us": [0,0,0,0,0,`, 1): "cannot be right",
	} {
		_, err := parse([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestOneOutlierMovesNeitherMedianNorSpread(t *testing.T) {
	timing := Timing{SamplesUS: []float64{900, 10, 9, 11, 10}}
	assert.InDelta(t, 10, timing.MedianUS(), 1e-12)
	assert.InDelta(t, 0.1, timing.Spread(), 1e-12)
}

func TestModelMatchesOnlyLikeHardware(t *testing.T) {
	for _, c := range []struct {
		hardware     Device
		chosen, want string
	}{
		{Device{Name: "AMD Instinct MI300X VF", Arch: "gfx942", CUs: 304, MemoryBytes: 205822885888}, "", "MI300X"},
		{Device{Name: "AMD Radeon Graphics", Arch: "gfx942", CUs: 304, MemoryBytes: 274542362624}, "", "MI325X"},
		{Device{Arch: "gfx950", CUs: 256, MaxClockMHz: 2400}, "", "MI355X"},
		{Device{Arch: "gfx950", CUs: 256, MaxClockMHz: 2200}, "", "MI350X"},
		{Device{Name: "AMD Instinct MI300A", Arch: "gfx942", CUs: 228}, "", "MI300A"},
		{Device{Name: "AMD Instinct MI300A", Arch: "gfx942", CUs: 76, MemoryBytes: 1 << 39}, "", "MI300A (TPX, NPS1)"},
		{Device{Name: "AMD Instinct MI308X", Arch: "gfx942", CUs: 80}, "", "80 CUs, not 304"},
		{Device{Name: "MI300X", Arch: "gfx942", CUs: 38, ComputePartition: "CPX"}, "", "MI300X (CPX, NPS1)"},
		{Device{Arch: "gfx942", CUs: 38, MemoryBytes: 32 << 30, ComputePartition: "CPX", MemoryPartition: "NPS4"}, "", "MI325X (CPX, NPS4)"},
		{Device{Name: "MI355X VF", Arch: "gfx950", CUs: 128, ComputePartition: "SPX", MemoryPartition: "NPS2"}, "mi355x", "MI355X (DPX, NPS2)"},
		{Device{Name: "MI300X", Arch: "gfx942", CUs: 38, MemoryPartition: "NPS4"}, "mi325x", "it is an MI300X"},
		{Device{Name: "MI300X", Arch: "gfx942", CUs: 304, ComputePartition: "SPX", MemoryPartition: "NPS4"}, "", "mode NPS4"},
		{Device{Name: "MI250X", Arch: "gfx90a", CUs: 110}, "", "only gfx942 and gfx950"},
		{Device{Name: "AMD Instinct MI355X", Arch: "gfx950", CUs: 256}, "mi350x", "it is an MI355X"},
		{Device{Name: "AMD Instinct MI355X", Arch: "gfx950", CUs: 256}, "mi300x", "gfx950, not gfx942"},
	} {
		chosen, _ := device.Load(c.chosen) // nil for no name
		model, err := c.hardware.Model(chosen)
		if strings.HasPrefix(c.want, "MI") {
			require.NoError(t, err)
			assert.Equal(t, c.want, model.Name)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}
