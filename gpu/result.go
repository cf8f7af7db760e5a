package gpu

import "github.com/cdnasim/cdnasim/internal/engine/hostcall"

// Message is the Text of one printf in a kernel. Stderr is set for that of a failed assertion.
type Message = hostcall.Message

// Result is the outcome of one launch.
type Result struct {
	GPU    string `json:"gpu"`
	Kernel string `json:"kernel"`
	// Cycles runs from the first wave's start to the last wave's end.
	Cycles int64 `json:"cycles"`
	// TimeUS adds launch and teardown, as a profiler shows it. OverheadUS is their share.
	TimeUS     float64 `json:"time_us"`
	OverheadUS float64 `json:"overhead_us"`
	// StartUS is when the first wave started, counted from the GPU's first launch. It tells how launches overlap.
	StartUS float64 `json:"-"`
	// ClockMHz is the mean shader clock.
	ClockMHz float64 `json:"clock_mhz"`
	// FLOPs is the launch's stated operation count, or else the count executed.
	FLOPs  float64 `json:"flops"`
	TFLOPS float64 `json:"tflops"`
	// PeakTFLOPS is the device's rate at its boost clock for the launch's mix of arithmetic.
	PeakTFLOPS float64 `json:"peak_tflops"`

	Workgroups     int64   `json:"workgroups"`
	Waves          int64   `json:"waves"`
	MeanWaveCycles float64 `json:"mean_wave_cycles"`
	// Sampled says that part of the launch was extrapolated; Sampling then says how much.
	Sampled  bool      `json:"sampled"`
	Sampling *Sampling `json:"sampling,omitempty"`
	// Reused says that the launch was not simulated, and has the result of an earlier one like it.
	Reused bool `json:"-"`

	// Stragglers is set if a few long workgroups take much of the time.
	Stragglers *Stragglers `json:"stragglers,omitempty"`

	Instructions Instructions `json:"instructions"`
	Occupancy    Occupancy    `json:"occupancy"`
	// MFMAUtilization is the matrix units' busy share of the time in which their CU holds a workgroup.
	MFMAUtilization float64 `json:"mfma_utilization"`
	MFMABusyCycles  int64   `json:"mfma_busy_cycles"`
	// Utilization gives the other units' busy shares.
	Utilization Utilization `json:"utilization"`

	// WaveCycles, the sum of all wave lifetimes, equals IssueCycles plus all Stalls.
	WaveCycles  int64           `json:"wave_cycles"`
	IssueCycles int64           `json:"issue_cycles"`
	Stalls      map[Stall]int64 `json:"stalls"`

	LDS     LDSCounters    `json:"lds"`
	L1      CacheCounters  `json:"l1"`
	L2      CacheCounters  `json:"l2"`
	LLC     CacheCounters  `json:"llc"`
	Fabric  FabricCounters `json:"fabric"`
	HBM     Traffic        `json:"hbm"`
	Latency Latencies      `json:"latency"`

	// Unmeasured names what the time depends on that no published measurement covers.
	Unmeasured []string `json:"unmeasured,omitempty"`
	// Warnings name likely mistakes that did not stop the launch.
	Warnings []string `json:"warnings,omitempty"`
	// Sequence holds the result of each launch, if the kernel takes several. The other fields are then their totals.
	Sequence []*Result `json:"-"`
	// Output is what the kernel printed.
	Output []Message `json:"-"`
	// Profile lists the executed instructions in address order.
	Profile []InstructionProfile `json:"-"`
	Trace   *Trace               `json:"-"`
}

// Sampling describes an extrapolated launch.
type Sampling struct {
	// Simulated is the fraction of the instructions that were simulated in detail.
	Simulated float64 `json:"simulated"`
	// ExpectedError estimates the relative error of the time against an exact run.
	ExpectedError float64 `json:"expected_error"`
}

// Stragglers are workgroups that last far longer than the mean one, and run on after all others have ended.
type Stragglers struct {
	// Workgroups holds their flat ids, with x running fastest. The last to end is first.
	Workgroups []int64 `json:"workgroups"`
	// Share is the part of the launch's cycles in which only they run.
	Share float64 `json:"share"`
}

// Instructions counts wave instructions. VALU leaves out MFMA; Total also has waits, barriers and no-ops.
type Instructions struct {
	Total  int64 `json:"total"`
	VALU   int64 `json:"valu"`
	MFMA   int64 `json:"mfma"`
	SALU   int64 `json:"salu"`
	SMEM   int64 `json:"smem"`
	VMEM   int64 `json:"vmem"`
	LDS    int64 `json:"lds"`
	Branch int64 `json:"branch"`
}

// Occupancy is how many waves fit on a SIMD, and the resource that limits them.
type Occupancy struct {
	WavesPerSIMD int    `json:"waves_per_simd"`
	Limiter      string `json:"limiter"`
}

// Utilization holds busy shares. VALU, LDS and VMEM are of the time in which their CU holds a workgroup; the rest are of the whole launch.
type Utilization struct {
	// CU is the share of the CUs' time in which they hold a workgroup.
	CU   float64 `json:"cu"`
	VALU float64 `json:"valu"`
	LDS  float64 `json:"lds"`
	// VMEM is the CU's vector memory path.
	VMEM   float64 `json:"vmem"`
	L2     float64 `json:"l2"`
	Fabric float64 `json:"fabric"`
	HBM    float64 `json:"hbm"`
	// Atomics is the atomic unit of the busiest memory channel.
	Atomics float64 `json:"atomics"`
	// Dispatch is the rate of wave launches against its limit.
	Dispatch float64 `json:"dispatch"`
}

// Stall is a reason why a wave did not issue.
type Stall string

// The stall causes.
const (
	// StallMatrix and StallVALU wait for the matrix unit and the vector ALU.
	StallMatrix Stall = "matrix_pipe"
	StallVALU   Stall = "valu_pipe"
	// StallArbitration lost the issue slot to another wave.
	StallArbitration Stall = "arbitration"
	// StallVMEMWait, StallLDSWait and StallScalarWait sit at an s_waitcnt.
	StallVMEMWait   Stall = "vmem_wait"
	StallLDSWait    Stall = "lds_wait"
	StallScalarWait Stall = "scalar_wait"
	// StallVMEMIssue and StallLDSIssue wait for a memory path to take the instruction.
	StallVMEMIssue Stall = "vmem_issue"
	StallLDSIssue  Stall = "lds_issue"
	StallBarrier   Stall = "barrier"
	// StallFetch covers branches, misaligned instructions and instruction cache misses.
	StallFetch Stall = "fetch"
	// StallNop covers s_nop and s_sleep.
	StallNop Stall = "nop"
	// StallFence waits for a buffer_wbl2 or a buffer_inv.
	StallFence Stall = "fence"
	// StallDrain waits at s_endpgm for outstanding memory operations.
	StallDrain Stall = "drain"
)

// LDSCounters count cycles of the LDS arrays. ActiveCycles includes ConflictCycles.
type LDSCounters struct {
	ConflictCycles int64 `json:"conflict_cycles"`
	ActiveCycles   int64 `json:"active_cycles"`
	Bytes          int64 `json:"bytes"`
}

// CacheCounters count the requests that reach a cache level.
type CacheCounters struct {
	Requests int64   `json:"requests"`
	Hits     int64   `json:"hits"`
	Misses   int64   `json:"misses"`
	HitRate  float64 `json:"hit_rate"`
	Reads    int64   `json:"reads"`
	Writes   int64   `json:"writes"`
	Traffic
}

// FabricCounters count what passes between the L2s and the Infinity Cache.
type FabricCounters struct {
	Reads  int64 `json:"reads"`
	Writes int64 `json:"writes"`
	Traffic
}

// Traffic is the data that a level moved.
type Traffic struct {
	ReadBytes  int64 `json:"read_bytes"`
	WriteBytes int64 `json:"write_bytes"`
}

// Latencies are means, in cycles.
type Latencies struct {
	VMEM       float64 `json:"vmem"`
	LDS        float64 `json:"lds"`
	FabricRead float64 `json:"fabric_read"`
}
