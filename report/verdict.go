package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

const (
	// saturated is the busy share from which a unit counts as the limit.
	saturated = 0.7
	// throttled is the share of the boost clock below which the power limit is worth naming.
	throttled = 0.95
	// uneven is the share of the CUs' time below which idle CUs are worth naming.
	uneven = 0.9
	// straggling is the part of an even spread's CU time below which some workgroups must outlast the others.
	straggling = 0.5
)

// share is a labelled fraction.
type share struct {
	Key, Label string
	Value      float64
}

func largestFirst(shares []share) []share {
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.Value, a.Value) })
	return shares
}

// units lists how busy each unit is, from the SIMDs outward.
func (r *Run) units() []share {
	u := r.Utilization
	return []share{
		{"matrix", "matrix units", r.MFMAUtilization}, {"valu", "vector ALUs", u.VALU}, {"lds", "LDS", u.LDS}, {"l1", "L1 path", u.VMEM},
		{"l2", "L2", u.L2}, {"fabric", "fabric", u.Fabric}, {"hbm", "HBM", u.HBM}, {"dispatch", "dispatch", u.Dispatch},
		{"atomics", "atomics", u.Atomics},
	}
}

const issuing = "issue"

var stallLabels = []share{
	{Key: string(gpu.StallMatrix), Label: "matrix unit busy"},
	{Key: string(gpu.StallVALU), Label: "vector ALU busy"},
	{Key: string(gpu.StallArbitration), Label: "lost issue slot"},
	{Key: string(gpu.StallVMEMWait), Label: "wait for memory"},
	{Key: string(gpu.StallLDSWait), Label: "wait for LDS"},
	{Key: string(gpu.StallScalarWait), Label: "wait for scalars"},
	{Key: string(gpu.StallVMEMIssue), Label: "memory queue"},
	{Key: string(gpu.StallLDSIssue), Label: "LDS queue"},
	{Key: string(gpu.StallBarrier), Label: "barrier"},
	{Key: string(gpu.StallFetch), Label: "branch and fetch"},
	{Key: string(gpu.StallNop), Label: "s_nop, s_sleep"},
	{Key: string(gpu.StallFence), Label: "fences"},
	{Key: string(gpu.StallDrain), Label: "final stores"},
}

func stallLabel(stall gpu.Stall) string {
	if i := slices.IndexFunc(stallLabels, func(s share) bool { return s.Key == string(stall) }); i >= 0 {
		return stallLabels[i].Label
	}
	return string(stall)
}

// stallShares divides each stall by total, largest first, and leaves out those that never happened.
func stallShares(stalls map[gpu.Stall]int64, total int64) []share {
	var shares []share
	for stall, cycles := range stalls {
		if cycles > 0 {
			shares = append(shares, share{string(stall), stallLabel(stall), ratio(cycles, total)})
		}
	}
	slices.SortFunc(shares, func(a, b share) int { return cmp.Compare(a.Key, b.Key) })
	return largestFirst(shares)
}

// waveTime splits the waves' lifetimes into issuing and stalls, largest first.
func (r *Run) waveTime() []share {
	return largestFirst(append(stallShares(r.Stalls, r.WaveCycles), share{issuing, "issuing", ratio(r.IssueCycles, r.WaveCycles)}))
}

func (r *Run) stalled(stalls ...gpu.Stall) float64 {
	var cycles int64
	for _, stall := range stalls {
		cycles += r.Stalls[stall]
	}
	return ratio(cycles, r.WaveCycles)
}

// diagnose names the bottleneck. It looks in turn at fixed costs, the shared memory system, idle CUs,
// the units of a CU, and last at what the waves wait for while no unit is saturated.
func (r *Run) diagnose() (key, sentence string) {
	units := r.units()
	local, shared := largestFirst(units[:4])[0], largestFirst(units[4:])[0]
	switch {
	case r.OverheadUS > r.TimeUS/2:
		return "launch", fmt.Sprintf("Launch overhead is the bottleneck: the kernel is so short that starting and ending it take %s of its %s.",
			plain.Time(r.OverheadUS), plain.Time(r.TimeUS))
	case shared.Value >= saturated && shared.Value >= local.Value*r.Utilization.CU:
		return shared.Key, r.saturation(shared) + "."
	case r.Stragglers != nil && r.Stragglers.Share > 0.5, r.Utilization.CU < 0.5 && r.launch.DependentLoads == 0:
		return "grid", "The grid is the bottleneck: " + r.idleCUs() + "."
	case local.Value >= saturated:
		key, sentence = local.Key, r.saturation(local)
	default:
		key, sentence = r.waiting(largestFirst([]share{local, shared})[0])
	}
	if r.Stragglers != nil || r.Utilization.CU < uneven && r.launch.DependentLoads == 0 {
		sentence += "; also, " + r.idleCUs()
	}
	return key, sentence + "."
}

// stragglers names the few workgroups that run on after the others.
func (r *Run) stragglers() string {
	const listed = 4
	ids, alone := r.Stragglers.Workgroups, plain.Percent(r.Stragglers.Share)
	if len(ids) == 1 {
		return fmt.Sprintf("workgroup %d runs much longer than the rest, and has the GPU to itself for %s of the launch", ids[0], alone)
	}
	var names []string
	for _, id := range ids[:min(len(ids), listed)] {
		names = append(names, fmt.Sprint(id))
	}
	if len(ids) > listed {
		names = append(names, fmt.Sprintf("%d more", len(ids)-listed))
	}
	return fmt.Sprintf("workgroups %s run much longer than the rest, and have the GPU to themselves for %s of the launch", joinWithAnd(names), alone)
}

func (r *Run) idleCUs() string {
	if r.Stragglers != nil {
		return r.stragglers()
	}
	if cus := r.dev.CUs(); r.Workgroups < int64(cus) {
		return fmt.Sprintf("with %s, %d of the %d CUs have no work", plain.Plural(r.Workgroups, "workgroup"), int64(cus)-r.Workgroups, cus)
	}
	idle := fmt.Sprintf("the CUs hold no workgroup for %s of the launch", plain.Percent(1-r.Utilization.CU))
	// Whole workgroups of equal length leave at most this much idle, in a last round that is nearly empty.
	cus := int64(r.dev.CUs())
	if even := ratio(r.Workgroups, (r.Workgroups+cus-1)/cus*cus); r.Utilization.CU < even*straggling && r.Utilization.Dispatch < even*straggling/2 {
		idle += ", because a few run much longer than the rest"
	}
	return idle
}

func (r *Run) powerLimited() bool {
	return r.Setup.PinnedMHz == 0 && r.ClockMHz < throttled*r.dev.BoostMHz
}

func (r *Run) saturation(unit share) string {
	busy := "busy " + plain.Percent(unit.Value) + " of the time"
	switch unit.Key {
	case "matrix", "valu":
		if r.powerLimited() {
			busy += fmt.Sprintf(", at a clock that the power limit holds to %s MHz", plain.Number(r.ClockMHz))
		}
		return fmt.Sprintf("The %s are the bottleneck: they are %s", unit.Label, busy)
	case "lds":
		if conflicts := ratio(r.LDS.ConflictCycles, r.LDS.ActiveCycles); conflicts >= 0.1 {
			return fmt.Sprintf("LDS is the bottleneck: it is %s, and bank conflicts take %s of its cycles", busy, plain.Percent(conflicts))
		}
		return "LDS bandwidth is the bottleneck: it is " + busy
	case "l1":
		return "The L1 path, which takes each CU's loads and stores, is the bottleneck: it is " + busy
	case "l2":
		return fmt.Sprintf("L2 bandwidth is the bottleneck: L2 is %s, moving %s", busy, r.bandwidth(r.L2.Traffic))
	case "fabric":
		return fmt.Sprintf("The fabric behind L2 is the bottleneck: it is %s, carrying %s for the %s of requests that miss L2",
			busy, r.bandwidth(r.Fabric.Traffic), plain.Percent(1-r.L2.HitRate))
	case "hbm":
		return fmt.Sprintf("HBM bandwidth is the bottleneck: HBM is %s, moving %s", busy, r.bandwidth(r.HBM))
	case "atomics":
		return "Atomics are the bottleneck: they keep a memory channel " + busy + ", so combine values before adding them to memory"
	}
	return "Wave dispatch is the bottleneck: waves end as fast as they can be launched, so give each more work"
}

// cause is one thing that can take most of the waves' time. Its sentence takes the share of that time.
type cause struct {
	key, sentence string
	// stalls are what it adds up. The cause "issue" also has the cycles in which waves issue.
	stalls []gpu.Stall
}

// partsOf returns the bars of wave time that a cause adds up, largest first.
func (r *Run) partsOf(c cause) []share {
	return slices.DeleteFunc(r.waveTime(), func(s share) bool {
		if s.Key == issuing {
			return c.key != issuing
		}
		return !slices.Contains(c.stalls, gpu.Stall(s.Key))
	})
}

func (r *Run) shareOf(c cause) float64 {
	if c.key == issuing {
		return ratio(r.IssueCycles, r.WaveCycles) + r.stalled(c.stalls...)
	}
	return r.stalled(c.stalls...)
}

// mainCause is what takes most of the waves' time. Barriers are mostly the echo of another wave's stall, so they count half.
func (r *Run) mainCause() cause {
	weight := func(c cause) float64 {
		if c.key == "barrier" {
			return r.shareOf(c) / 2
		}
		return r.shareOf(c)
	}
	return slices.MaxFunc([]cause{
		r.memoryCause(),
		{"lds_latency", "LDS latency is the bottleneck: " + r.unhidden("LDS"), []gpu.Stall{gpu.StallLDSWait, gpu.StallLDSIssue}},
		{"scalar_latency", "Scalar load latency is the bottleneck: " + r.unhidden("scalar loads"), []gpu.Stall{gpu.StallScalarWait}},
		{"barrier", "Barriers are the bottleneck: waves wait for each other %s of their time", []gpu.Stall{gpu.StallBarrier}},
		{"fence", "Fences are the bottleneck: waves wait for L2 to write back or invalidate %s of their time", []gpu.Stall{gpu.StallFence}},
		{"overlap", "Too little overlap is the bottleneck: waves queue for the matrix unit %s of their time, yet leave it idle in between", []gpu.Stall{gpu.StallMatrix}},
		{"sleep", "Idling is the bottleneck: waves spend %s of their time in s_sleep or s_nop, waiting for a flag or padding between instructions", []gpu.Stall{gpu.StallNop}},
		{issuing, "Instruction issue is the bottleneck: issuing, branching and waiting to issue take %s of the waves' time",
			[]gpu.Stall{gpu.StallVALU, gpu.StallArbitration, gpu.StallFetch}},
	}, func(a, b cause) int { return cmp.Compare(weight(a), weight(b)) })
}

// waiting is the verdict while no unit is saturated.
func (r *Run) waiting(busiest share) (key, sentence string) {
	top := r.mainCause()
	sentence = fmt.Sprintf(top.sentence, plain.Percent(r.shareOf(top)))
	if busiest.Value >= 0.3 {
		sentence += fmt.Sprintf(" (busiest unit: %s, %s)", busiest.Label, plain.Percent(busiest.Value))
	}
	return top.key, sentence
}

// memoryCause weighs all waiting on global memory together, and names its larger part.
func (r *Run) memoryCause() cause {
	all := []gpu.Stall{gpu.StallVMEMWait, gpu.StallDrain, gpu.StallVMEMIssue}
	switch {
	case r.launch.DependentLoads > 0:
		return cause{"memory_latency", "Memory latency is the bottleneck: a chain of dependent loads takes %s of the time", all}
	case r.stalled(gpu.StallVMEMIssue) > r.stalled(gpu.StallVMEMWait, gpu.StallDrain):
		return cause{"memory_queue", "The CUs' memory queues are the bottleneck: waves spend %s of their time on global memory, mostly waiting to issue", all}
	}
	return cause{"memory_latency", "Memory latency is the bottleneck: " + r.unhidden("global memory"), all}
}

func (r *Run) unhidden(what string) string {
	return "waves wait for " + what + " %s of their time, which " + plain.Plural(r.residentWaves(), "wave") + " per SIMD cannot hide"
}

// residentWaves is the occupancy, or less if the grid has too few workgroups to reach it.
func (r *Run) residentWaves() int {
	cus := int64(r.dev.CUs())
	perCU := (r.Workgroups + cus - 1) / cus * (r.Waves / max(r.Workgroups, 1))
	return min(r.Occupancy.WavesPerSIMD, int((perCU+device.SIMDs-1)/device.SIMDs))
}

// bandwidth is traffic over the time in which waves run.
func (r *Run) bandwidth(t gpu.Traffic) string {
	return plain.Bytes(1e6*ratio(float64(t.ReadBytes+t.WriteBytes), r.TimeUS-r.OverheadUS)) + "/s"
}
