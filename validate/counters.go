package validate

import (
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// addCounters compares the counters that were measured. One that is zero on both sides says nothing, and is left out.
func (c *Comparison) addCounters(name string, measured map[string]float64, result *gpu.Result) {
	simulated := rocprof.Simulated(result)
	for _, counter := range rocprof.Compared {
		if value, ok := measured[counter]; ok && value+simulated[counter] > 0 {
			c.Counts = append(c.Counts, score.Point{Name: name, Metric: counter, Unit: score.Count, Measured: value, Simulated: simulated[counter]}.Scored())
		}
	}
	for _, rate := range []struct {
		group string
		needs []string
		of    func(counters map[string]float64) (part, whole float64)
	}{
		// No counter counts the lines that loads ask of L1. Their number follows from the addresses, so the simulator's serves both sides.
		{"L1 read hit rate", []string{rocprof.L1Reads}, func(v map[string]float64) (float64, float64) {
			return float64(result.L1.Reads) - v[rocprof.L1Reads], float64(result.L1.Reads)
		}},
		{"L2 hit rate", []string{rocprof.L2Hits, rocprof.L2Misses}, func(v map[string]float64) (float64, float64) {
			return v[rocprof.L2Hits], v[rocprof.L2Hits] + v[rocprof.L2Misses]
		}},
		{"LDS conflict share", []string{rocprof.LDSConflicts, rocprof.LDSActive}, func(v map[string]float64) (float64, float64) {
			return v[rocprof.LDSConflicts], v[rocprof.LDSActive]
		}},
	} {
		part, whole := rate.of(measured)
		for _, counter := range rate.needs {
			if _, ok := measured[counter]; !ok {
				whole = 0
			}
		}
		if whole > 0 {
			c.Rates = append(c.Rates, score.Point{
				Name: name, Metric: rate.group, Group: rate.group, Unit: score.Rate, Measured: share(part, whole), Simulated: share(rate.of(simulated)),
			}.Scored())
		}
	}
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(part/whole, 0), 1)
}

func llcReadHitRate(r *gpu.Result) float64 {
	return share(float64(r.Fabric.ReadBytes-r.HBM.ReadBytes), float64(r.Fabric.ReadBytes))
}

// fabricLoad returns the mean latency of a row's reads past L2, and how many it makes in a microsecond.
func fabricLoad(row *recording.Row) (latency, perUS float64, ok bool) {
	if row == nil || len(row.Timings) == 0 || row.Counters[rocprof.FabricReads] == 0 || row.Counters[rocprof.FabricWaiting] == 0 {
		return 0, 0, false
	}
	reads := row.Counters[rocprof.FabricReads]
	return row.Counters[rocprof.FabricWaiting] / reads, reads / row.Timings[0].MedianUS(), true
}

// estimateLLC places a kernel's fabric latency between that of a run that always hits and one that always misses.
// Queues add latency too, so the pair is chosen by load: two streams, or two pointer chases.
func estimateLLC(file *recording.File, row *recording.Row) (rate float64, ok bool) {
	latency, load, ok := fabricLoad(row)
	if !ok || row.Micro != nil {
		return 0, false
	}
	hits, misses := bench.LatencyLLC, bench.LatencyHBM
	if _, full, ok := fabricLoad(file.Row(bench.ReadHBM)); ok && load > full/2 {
		hits, misses = bench.ReadLLC, bench.ReadHBM
	}
	hit, _, hitOK := fabricLoad(file.Row(hits))
	miss, _, missOK := fabricLoad(file.Row(misses))
	// Past these bounds queues, not misses, set the latency.
	const leastContrast, slack = 1.1, 1.1
	return share(miss-latency, miss-hit), hitOK && missOK && miss > leastContrast*hit && latency < slack*miss
}
