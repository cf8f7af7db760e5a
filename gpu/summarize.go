package gpu

import (
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd"
)

const (
	line     = cache.LineBytes
	halfLine = line / 2
)

var stallNames = [stats.Stalls + 1]Stall{
	stats.StallMatrix: StallMatrix, stats.StallVALU: StallVALU, stats.StallArbitration: StallArbitration,
	stats.StallVMEMWait: StallVMEMWait, stats.StallLDSWait: StallLDSWait, stats.StallScalarWait: StallScalarWait,
	stats.StallVMEMIssue: StallVMEMIssue, stats.StallLDSIssue: StallLDSIssue, stats.StallBarrier: StallBarrier,
	stats.StallFetch: StallFetch, stats.StallNop: StallNop, stats.StallDrain: StallDrain,
}

// result turns a launch's counters into its Result.
func (g *GPU) result(k *hsaco.Kernel, kernel *cu.Kernel, out *engine.Outcome) *Result {
	c := &out.Counters
	r := &Result{
		GPU: g.device.Name, Kernel: k.DisplayName(), Cycles: out.Cycles, ClockMHz: g.settings().ClockMHz,
		PeakTFLOPS: g.peakTFLOPS(c, kernel.Program),
		Workgroups: c[stats.Workgroups], Waves: c[stats.Waves], MeanWaveCycles: ratio(c[stats.WaveCycles], c[stats.Waves]),
		Instructions: Instructions{
			Total: c.Instructions(), VALU: c[stats.VALU], MFMA: c[stats.MFMA], SALU: c[stats.SALU], SMEM: c[stats.SMEM],
			VMEM: c[stats.VMEM], LDS: c[stats.LDS], Branch: c[stats.Branch],
		},
		Occupancy:       Occupancy{kernel.Occupancy.WavesPerSIMD, string(kernel.Occupancy.Limiter)},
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
	for cause := range stats.Stalls {
		r.Stalls[stallNames[cause]] = c[cause]
	}
	r.setMemory(c)
	if s := out.Sampling; s != nil {
		r.Sampled, r.Sampling = true, &Sampling{Simulated: s.Simulated, ExpectedError: s.ExpectedError}
	}
	if out.LDSOverrun != nil {
		f := newFault(out.LDSOverrun, kernel)
		r.Warnings = append(r.Warnings, fmt.Sprintf("the kernel uses LDS that it was not given, %s: %s. Such reads give zero and such writes are lost; pass dynamic LDS with --lds", f.place(), f.Detail))
	}
	if r.Output = kernel.Dispatch.Host.Output(); len(r.Output) > 0 {
		r.Warnings = append(r.Warnings, "the kernel prints, and the simulated host answers at once: remove printf before reading its time")
	}
	if kernel.Dispatch.DropsOutput() {
		r.Warnings = append(r.Warnings, "the output of buffered printf is dropped: compile HIP with -mprintf-kind=hostcall to see it")
	}
	r.Profile = newProfile(kernel.Program, out.Profile)
	if t := g.options.Trace; t != nil {
		r.Trace = newTrace(t, kernel.Program, out)
	}
	return r
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func (r *Result) setFLOPs(flops float64) { r.FLOPs, r.TFLOPS = flops, flops/r.TimeUS/1e6 }

func (r *Result) setMemory(c *stats.Counters) {
	level := func(requests, misses, reads, writes int64, traffic Traffic) CacheCounters {
		return CacheCounters{requests, requests - misses, misses, ratio(requests-misses, requests), reads, writes, traffic}
	}
	// L1 allocates nothing on a write, so only loads can hit or miss there.
	l1Reads := c[stats.L1Hits] + c[stats.L1Misses]
	r.L1 = level(l1Reads, c[stats.L1Misses], l1Reads, c[stats.L1Writes], Traffic{c[stats.L1ReadBytes], c[stats.L1WriteBytes]})
	reads, writes := c[stats.L2Reads], c[stats.L2Writes]
	r.L2 = level(reads+writes, c[stats.L2Misses], reads, writes, Traffic{line * reads, c[stats.L1WriteBytes]})
	reads, writes = c[stats.FabricReads], c[stats.FabricWrites]
	r.Fabric = FabricCounters{reads, writes, Traffic{line * reads, halfLine * writes}}
	reads, writes = c[stats.LLCReads], c[stats.LLCWrites]
	r.LLC = level(reads+writes, c[stats.LLCMisses], reads, writes, r.Fabric.Traffic)
	r.HBM = Traffic{line * c[stats.HBMReads], line * c[stats.HBMWrites]}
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
		Atomics:  share(4*count(stats.AtomicDwords)/d.LLC.AtomicGBps, nanos),
		Dispatch: share(float64(count(stats.Waves)*d.Dispatch.WaveCycles)+float64(count(stats.Workgroups)*d.Dispatch.GroupCycles), dieCycles),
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
