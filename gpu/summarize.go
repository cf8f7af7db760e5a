package gpu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/sampling"
	"github.com/cdnasim/cdnasim/simd"
)

var stallNames = [stats.Stalls + 1]Stall{
	stats.StallMatrix: StallMatrix, stats.StallVALU: StallVALU, stats.StallArbitration: StallArbitration,
	stats.StallVMEMWait: StallVMEMWait, stats.StallLDSWait: StallLDSWait, stats.StallScalarWait: StallScalarWait,
	stats.StallVMEMIssue: StallVMEMIssue, stats.StallLDSIssue: StallLDSIssue, stats.StallBarrier: StallBarrier,
	stats.StallFetch: StallFetch, stats.StallNop: StallNop, stats.StallFence: StallFence, stats.StallDrain: StallDrain,
}

// summarize turns a launch's counters into its Result.
func (p *Pending) summarize(out *engine.Outcome, estimate *sampling.Estimate) *Result {
	g, k, c := p.module.gpu, p.launch.Kernel, &out.Counters
	r := &Result{
		GPU: g.device.Name, Kernel: p.kernel.DisplayName(), StartUS: float64(out.StartPicos) / 1e6, Cycles: out.Cycles, ClockMHz: g.machine.ClockMHz,
		PeakTFLOPS: g.peakTFLOPS(c, k.Program),
		Workgroups: c[stats.Workgroups], Waves: c[stats.Waves], MeanWaveCycles: ratio(c[stats.WaveCycles], c[stats.Waves]),
		Instructions: Instructions{
			Total: c.Instructions(), VALU: c[stats.VALU], MFMA: c[stats.MFMA], SALU: c[stats.SALU], SMEM: c[stats.SMEM],
			VMEM: c[stats.VMEM], LDS: c[stats.LDS], Branch: c[stats.Branch],
		},
		Occupancy:       Occupancy{k.Occupancy.WavesPerSIMD, string(k.Occupancy.Limiter)},
		MFMAUtilization: min(ratio(c[stats.MatrixCycles], device.SIMDs*c[stats.OccupiedCycles]), 1), MFMABusyCycles: c[stats.MatrixCycles],
		Utilization: g.utilization(out),
		WaveCycles:  c[stats.WaveCycles], IssueCycles: simd.Slot * c.Instructions(), Stalls: map[Stall]int64{},
		LDS: LDSCounters{ConflictCycles: c[stats.LDSConflictCycles], ActiveCycles: c[stats.LDSCycles], Bytes: c[stats.LDSBytes]},
		Latency: Latencies{
			VMEM: ratio(c[stats.VMEMLatency], c[stats.VMEM]), LDS: ratio(c[stats.LDSLatency], c[stats.LDS]),
			FabricRead: ratio(c[stats.FabricReadLatency], c[stats.FabricReads]),
		},
	}
	if r.ClockMHz == 0 {
		r.ClockMHz = min(1e6*ratio(out.Cycles, out.Picos), g.device.BoostMHz)
	}
	if g.options.Lift&LaunchOverhead == 0 {
		r.OverheadUS = out.OverheadUS
	}
	r.TimeUS = float64(out.Picos)/1e6 + r.OverheadUS
	r.setFLOPs(float64(c[stats.MatrixFLOPs] + c[stats.VectorFLOPs]))
	if l := p.description; l != nil {
		if r.Kernel = cmp.Or(l.Name, r.Kernel); l.FLOPs > 0 {
			r.setFLOPs(l.FLOPs)
		}
	}
	for cause := range stats.Stalls {
		r.Stalls[stallNames[cause]] = c[cause]
	}
	r.setMemory(c)
	r.Unmeasured = g.unmeasured(r, k)
	if s := estimate; s != nil {
		r.Sampled, r.Sampling = true, &Sampling{Simulated: s.Simulated, ExpectedError: s.ExpectedError}
	}
	r.Stragglers = findStragglers(out.Last, r)
	if warning := p.droppedLanes(); warning != "" {
		r.Warnings = append(r.Warnings, warning)
	}
	if out.LDSOverrun != nil {
		f := p.newFault(out.LDSOverrun)
		r.Warnings = append(r.Warnings, fmt.Sprintf("the kernel uses LDS that it was not given, %s: %s. Such reads give zero and such writes are lost; pass dynamic LDS with --lds", f.place(), f.Detail))
	}
	if r.Output = p.dispatch.Output(); len(r.Output) > 0 {
		r.Warnings = append(r.Warnings, "the kernel prints, and the simulated host takes no time over that: remove printf before reading its time")
	}
	r.Profile = newProfile(k.Program, out.Profile, p.buffers)
	if t := g.options.Trace; t != nil {
		r.Trace = newTrace(t, k.Program, out)
	}
	return r
}

// findStragglers looks for them among the workgroups that ended last.
func findStragglers(last []stats.Span, r *Result) *Stragglers {
	const longer, leastShare = 4, 0.2
	n := 0
	for n < len(last)-1 && float64(last[n].End-last[n].Start) >= longer*r.MeanWaveCycles {
		n++
	}
	if n == 0 || int64(n) > r.Workgroups/4 || ratio(last[0].End-last[n].End, r.Cycles) < leastShare {
		return nil
	}
	// Those that add little to the tail are left out.
	for n > 1 && ratio(last[0].End-last[n-1].End, last[0].End-last[n].End) > 0.9 && ratio(last[0].End-last[n-1].End, r.Cycles) >= leastShare {
		n--
	}
	s := &Stragglers{Share: ratio(last[0].End-last[n].End, r.Cycles)}
	for _, span := range last[:n] {
		s.Workgroups = append(s.Workgroups, span.ID)
	}
	return s
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func (r *Result) setFLOPs(flops float64) { r.FLOPs, r.TFLOPS = flops, flops/r.TimeUS/1e6 }

func (r *Result) setMemory(c *stats.Counters) {
	level := func(level stats.Level) CacheCounters {
		l := c.At(level)
		return CacheCounters{l.Requests, l.Requests - l.Misses, l.Misses, l.HitRate(), l.Reads, l.Writes, Traffic{l.ReadBytes, l.WriteBytes}}
	}
	r.L1, r.L2, r.LLC, r.HBM = level(stats.L1), level(stats.L2), level(stats.LLC), level(stats.HBM).Traffic
	r.Fabric = FabricCounters{c[stats.FabricReads], c[stats.FabricWrites], r.LLC.Traffic}
}

// utilization compares each resource's work with the most that it can do, as opposed to its paper peak.
func (g *GPU) utilization(out *engine.Outcome) Utilization {
	c, d := &out.Counters, g.device
	count := func(counter stats.Counter) float64 { return float64(c[counter]) }
	share := func(used, available float64) float64 { return min(used/max(available, 1e-9), 1) }
	occupied, dieCycles, nanos := count(stats.OccupiedCycles), float64(int64(d.XCDs)*out.Cycles), float64(out.Picos)/1000
	return Utilization{
		CU:       share(occupied, dieCycles*float64(d.CUsPerXCD)),
		VALU:     share(count(stats.VALUCycles), device.SIMDs*occupied),
		LDS:      share(count(stats.LDSCycles), occupied),
		VMEM:     share(count(stats.VMEMCycles), occupied),
		L2:       share(count(stats.L2Reads)/d.L2.ReadEfficiency+count(stats.L2Writes)/d.L2.WriteEfficiency, dieCycles*float64(d.L2.Channels)),
		Fabric:   share(c.FabricPicos(d)/1000, nanos*float64(d.XCDs)),
		HBM:      share(c.HBMPicos(d)/1000, nanos),
		Atomics:  share(count(stats.AtomicPicos)/1000, nanos),
		Dispatch: share(count(stats.Workgroups)*d.DispatchCycles(int(ratio(c[stats.Waves], c[stats.Workgroups])+0.5)), dieCycles),
	}
}

// peakTFLOPS is the rate of the matrix instructions that ran, or else of the vector ALUs.
func (g *GPU) peakTFLOPS(c *stats.Counters, p *program.Program) float64 {
	const packedF32, f64 = 64, 32
	perSIMDCycle := ratio(c[stats.MatrixFLOPs], c[stats.MatrixCycles])
	if perSIMDCycle == 0 {
		perSIMDCycle = packedF32
		for i := range p.Insts {
			if inst := &p.Insts[i]; inst.Class == program.VALU && strings.HasSuffix(inst.Op.Name, "_f64") {
				perSIMDCycle = f64
			}
		}
	}
	return perSIMDCycle * float64(device.SIMDs*g.device.CUs()) * g.device.BoostMHz / 1e6
}
