package gpu

import (
	"reflect"

	"github.com/cdnasim/cdnasim/launch"
)

// total is the result of a whole sequence. Counts add up, and other figures are means weighted by time,
// or by what they are a mean of. The occupancy, the profile and the trace are the main launch's.
func total(l *launch.Launch, parts []*Result) *Result {
	main := parts[len(l.Before)]
	r := &Result{GPU: main.GPU, Kernel: l.Name, Stalls: map[Stall]int64{}, Sequence: parts, Profile: main.Profile, Trace: main.Trace}
	sum := func(of func(*Result) float64) (total float64) {
		for _, p := range parts {
			total += of(p)
		}
		return total
	}
	mean := func(of, weight func(*Result) float64) float64 {
		return sum(func(p *Result) float64 { return float64(of(p) * weight(p)) }) / max(sum(weight), 1e-30)
	}
	running, time := sum(func(p *Result) float64 { return p.TimeUS - p.OverheadUS }), func(p *Result) float64 { return p.TimeUS }
	for _, p := range parts {
		accumulate(reflect.ValueOf(r).Elem(), reflect.ValueOf(p).Elem(), (p.TimeUS-p.OverheadUS)/max(running, 1e-30))
		for cause, cycles := range p.Stalls {
			r.Stalls[cause] += cycles
		}
		r.Sampled, r.Warnings, r.Output = r.Sampled || p.Sampled, append(r.Warnings, p.Warnings...), append(r.Output, p.Output...)
	}
	r.TimeUS, r.OverheadUS = sum(time), sum(func(p *Result) float64 { return p.OverheadUS })
	r.StartUS, r.Occupancy, r.PeakTFLOPS, r.MeanWaveCycles = parts[0].StartUS, main.Occupancy, main.PeakTFLOPS, ratio(r.WaveCycles, r.Waves)
	if r.setFLOPs(sum(func(p *Result) float64 { return p.FLOPs })); l.FLOPs > 0 {
		r.setFLOPs(l.FLOPs)
	}
	for _, c := range []*CacheCounters{&r.L1, &r.L2, &r.LLC} {
		c.HitRate = ratio(c.Hits, c.Requests)
	}
	r.Latency.VMEM = mean(func(p *Result) float64 { return p.Latency.VMEM }, func(p *Result) float64 { return float64(p.Instructions.VMEM) })
	r.Latency.LDS = mean(func(p *Result) float64 { return p.Latency.LDS }, func(p *Result) float64 { return float64(p.Instructions.LDS) })
	r.Latency.FabricRead = mean(func(p *Result) float64 { return p.Latency.FabricRead }, func(p *Result) float64 { return float64(p.Fabric.Reads) })
	if sampling := func(p *Result) Sampling {
		if p.Sampling == nil {
			return Sampling{Simulated: 1}
		}
		return *p.Sampling
	}; r.Sampled {
		r.Sampling = &Sampling{
			Simulated:     mean(func(p *Result) float64 { return sampling(p).Simulated }, func(p *Result) float64 { return float64(p.Instructions.Total) }),
			ExpectedError: mean(func(p *Result) float64 { return sampling(p).ExpectedError }, time),
		}
	}
	return r
}

// accumulate adds every count in part to sum, and every other figure times a weight.
// It walks the fields so that a new counter cannot be forgotten here.
func accumulate(sum, part reflect.Value, weight float64) {
	switch sum.Kind() {
	case reflect.Int64:
		sum.SetInt(sum.Int() + part.Int())
	case reflect.Float64:
		sum.SetFloat(sum.Float() + float64(part.Float()*weight))
	case reflect.Struct:
		for i := range sum.NumField() {
			if sum.Field(i).CanSet() {
				accumulate(sum.Field(i), part.Field(i), weight)
			}
		}
	default:
	}
}
