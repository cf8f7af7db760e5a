package published

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
)

//go:embed measurements.csv
var measurements string

// row is one published figure.
type row struct {
	id, gpu, workload string
	params            params
	metric            string
	value             float64
	unit, source      string
	// code is set for a row that runs published code from the user's folder.
	code *timedCode
}

// params is a row's conditions, as key=value pairs between semicolons.
type params string

func (p params) text(key string) string {
	for pair := range strings.SplitSeq(string(p), ";") {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value
		}
	}
	return ""
}

// number returns 0 for a key that is absent.
func (p params) number(key string) int {
	n, _ := strconv.Atoi(p.text(key))
	return n
}

// options turns the named parameters into a library kernel's options.
func (p params) options(keys ...string) map[string]string {
	options := map[string]string{}
	for _, key := range keys {
		if value := p.text(key); value != "" {
			options[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	return options
}

func readRows() ([]row, error) {
	records, err := csv.NewReader(strings.NewReader(measurements)).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, r := range records[1:] {
		value, err := strconv.ParseFloat(r[5], 64)
		if err != nil {
			return nil, fmt.Errorf("measurement %s: %w", r[0], err)
		}
		rows = append(rows, row{r[0], r[1], r[2], params(r[3]), r[4], value, r[6], r[7], nil})
	}
	more, err := readLaunchRows()
	return append(rows, more...), err
}

// board returns the built-in GPU that stands for the row's. Rows that name none are about one CU, or are AITER's.
func (r *row) board() string {
	switch r.gpu {
	case "gfx942", "MI308X":
		return "mi300x"
	case "gfx950":
		return "mi355x"
	}
	return strings.ToLower(r.gpu)
}

// The families in which errors are reported.
const (
	cycleCounts = "cycles and latencies"
	bandwidths  = "bandwidths"
	counters    = "counters"
	clocks      = "sustained clocks"
	loops       = "sustained throughput"
	hitRates    = "hit rates"
	library     = "HipKittens kernels"
	binaries    = "AITER binaries"
	fittedAI    = "attention, split-K and assembly GEMMs"
	fittedHIP   = "ordinary HIP kernels"
	lifetimes   = "wave lifetimes"
	// The model was frozen before these were first run.
	unseenAI  = "unseen attention, MoE and split-K"
	unseenHIP = "unseen HIP kernels"
)

// families lists them in order, each with the error that counts as close.
var families = []struct {
	name      string
	tolerance float64
}{
	{cycleCounts, 0.05}, {bandwidths, 0.10}, {counters, 0.05}, {hitRates, 0.05},
	{clocks, 0.08}, {loops, 0.10}, {library, 0.20}, {binaries, 0.15},
	{fittedAI, 0.15}, {fittedHIP, 0.15}, {lifetimes, 0.10},
	{unseenAI, 0.15}, {unseenHIP, 0.15},
}

func isUnseen(family string) bool { return family == unseenAI || family == unseenHIP }

func (r *row) family() string {
	switch prefix, _, _ := strings.Cut(r.id, "."); {
	case r.metric == "wave_cycles":
		return lifetimes
	case prefix == "ai-fit":
		return fittedAI
	case prefix == "hip-fit":
		return fittedHIP
	case prefix == "ai-test":
		return unseenAI
	case prefix == "hip-test":
		return unseenHIP
	case prefix == "veccopy" || prefix == "counters":
		return counters
	case prefix == "aiter":
		return binaries
	case r.unit == "cycles":
		return cycleCounts
	case r.unit == "GB/s":
		return bandwidths
	case r.unit == "MHz":
		return clocks
	case r.unit == "%":
		return hitRates
	case prefix == "hk":
		return library
	}
	return loops
}
