// Package recording is the file that measurements on a GPU are kept in.
package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
)

const (
	format       = "cdnasim-recording"
	schema       = 2
	maxFileBytes = 2 * MaxDataBytes
)

// File is a recording.
type File struct {
	Format string `json:"format"`
	Schema int    `json:"schema"`
	// Version is the release of cdnasim that started the file.
	Version string `json:"version"`
	Quick   bool   `json:"quick"`
	Device  Device `json:"device"`
	// CountersError says why counters are missing.
	CountersError string `json:"counters_error,omitempty"`
	Rows          []*Row `json:"rows"`
	// Data holds the code objects and buffer contents of the rows, each compressed with gzip and under its SHA-256.
	Data map[string][]byte `json:"data"`
}

// Row is the measurement of one case. A row without Timings and Error has not been reached yet.
type Row struct {
	bench.Case
	Launch Launch `json:"launch"`
	Measurement
	Counters map[string]float64 `json:"counters,omitempty"`
	Error    string             `json:"error,omitempty"`
}

// Measurement is what one run of a case yields.
type Measurement struct {
	Timings []Timing `json:"timings,omitempty"`
	// FromStartEvent marks the times of release 0.1.0, which were taken between the two events of each launch.
	FromStartEvent bool `json:"from_start_event,omitempty"`
	// Verified says that the values matched the kernel's reference; Mismatch says how they did not.
	Verified bool   `json:"verified,omitempty"`
	Mismatch string `json:"mismatch,omitempty"`
	// BufferSHA256 holds, by argument, the hash of each buffer after one launch of a kernel that has no reference.
	BufferSHA256 map[int]string `json:"buffer_sha256,omitempty"`
	// Stale is the share of the lines that the readers of a litmus test saw with their old value.
	Stale *float64 `json:"stale,omitempty"`
}

// Timing is the repeated launches in one state of the caches.
type Timing struct {
	Caches    bench.Caches `json:"caches"`
	SamplesUS []float64    `json:"samples_us"`
	// ClockMHz is the median shader clock, read by a kernel between the launches, or by a load from within.
	ClockMHz float64 `json:"clock_mhz"`
}

// MedianUS is the typical time.
func (t Timing) MedianUS() float64 { return Median(t.SamplesUS) }

// Spread is the median distance of a sample from the median, as a fraction of the median.
func (t Timing) Spread() float64 {
	median := t.MedianUS()
	var distances []float64
	for _, sample := range t.SamplesUS {
		distances = append(distances, math.Abs(sample-median)/median)
	}
	return Median(distances)
}

// Median is 0 for no values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// New returns an empty recording.
func New(device Device, quick bool) *File {
	return &File{Format: format, Schema: schema, Version: version.Version, Quick: quick, Device: device, Data: map[string][]byte{}}
}

// Row returns the row of a name, or nil.
func (f *File) Row(name string) *Row {
	if i := slices.IndexFunc(f.Rows, func(r *Row) bool { return r.Name == name }); i >= 0 {
		return f.Rows[i]
	}
	return nil
}

// Write replaces the file at path in one step. It drops the data that no row needs any more.
func (f *File) Write(path string) error {
	needed := map[string]bool{}
	for _, row := range f.Rows {
		for _, key := range row.Launch.keys() {
			needed[key] = true
		}
	}
	maps.DeleteFunc(f.Data, func(key string, _ []byte) bool { return !needed[key] })
	data, err := json.MarshalIndent(f, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, append(data, '\n'))
}

// Read reads and checks a recording of any schema so far, and returns it in the current one.
func Read(path string) (*File, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	f, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func parse(text []byte) (*File, error) {
	var head struct {
		Format string
		Schema int
	}
	err := textfile.DecodeJSON(text, &head)
	if err != nil && bytes.Contains(text, []byte(format)) {
		return nil, fmt.Errorf("the recording is damaged: %w", err)
	}
	if head.Format != format {
		return nil, errors.New("this is not a recording; cdnasim validate --record writes one")
	}
	if head.Schema < 1 || head.Schema > schema {
		return nil, fmt.Errorf("the recording has schema %d, and this release reads 1 to %d: use the release that wrote it", head.Schema, schema)
	}
	f := &File{}
	if err := textfile.DecodeJSON(text, f); err != nil {
		return nil, fmt.Errorf("the recording is damaged: %w", err)
	}
	for i, row := range f.Rows {
		if err := row.validate(); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	if f.Data == nil {
		f.Data = map[string][]byte{}
	}
	if f.Schema == 1 {
		return f, f.migrate()
	}
	return f, nil
}

func (r *Row) validate() error {
	if r == nil || r.Name == "" {
		return errors.New("it has no name")
	}
	return r.Validate()
}

// Validate refuses times that no launch can take.
func (m *Measurement) Validate() error {
	const shortestUS, longestUS = 1e-3, 1e12
	if m.Stale != nil && (*m.Stale < 0 || *m.Stale > 1) {
		return fmt.Errorf("its share of stale lines is %g, which is not from 0 to 1", *m.Stale)
	}
	for _, t := range m.Timings {
		if !slices.Contains([]bench.Caches{bench.Cold, bench.Warm, bench.ColdL2, bench.Sustained}, t.Caches) {
			return fmt.Errorf("%.40q is not a state of the caches", t.Caches)
		}
		if median := t.MedianUS(); !(median >= shortestUS && median <= longestUS) {
			return fmt.Errorf("its %s launches took %g us, which cannot be right", t.Caches, median)
		}
	}
	return nil
}
