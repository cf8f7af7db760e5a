// Package device describes GPUs as data, every number with its source, and works out occupancy.
package device

import "github.com/cdnasim/cdnasim/isa"

// SIMDs is the number of SIMDs in a compute unit.
const SIMDs = 4

// Device is a GPU. Its fields are for reading: With makes a changed copy that has been checked.
// Each key tag gives the field's name in a device file, and its least and greatest value.
type Device struct {
	Name string
	Arch isa.Arch
	// Partition is set if the parameters are those of one partition of a GPU.
	Partition Partition

	XCDs          int     `key:"xcds,1,16" doc:"accelerator dies, each with its own L2"`
	CUsPerXCD     int     `key:"cus_per_xcd,1,128" doc:"compute units on each die"`
	EnginesPerXCD int     `key:"engines_per_xcd,1,16" doc:"shader engines that share a die's compute units"`
	BoostMHz      float64 `key:"boost_mhz,100,10000" doc:"highest shader clock"`

	CU struct {
		WaveSlots       int `key:"cu.wave_slots,1,16" doc:"waves that a SIMD holds"`
		VectorRegisters int `key:"cu.vector_registers,64,2048" doc:"VGPRs and AGPRs of a SIMD, per lane"`
		ScalarRegisters int `key:"cu.scalar_registers,128,4096" doc:"SGPRs of a SIMD"`
		Barriers        int `key:"cu.barriers,1,64" doc:"workgroups of several waves that a CU holds"`
	}
	Issue struct {
		SimpleCycles            int  `key:"issue.simple_cycles,2,4" doc:"time that the simplest operations hold the VALU"`
		TranscendentalCycles    int  `key:"issue.transcendental_cycles,4,256" doc:"time that a 32-bit transcendental holds the VALU"`
		MFMAClosedCycles        int  `key:"issue.mfma_closed_cycles,4,64" doc:"time that a narrow-input MFMA closes the VALU"`
		WideMFMAExtraCycles     int  `key:"issue.wide_mfma_extra_cycles,0,64" doc:"time that the VALU stays closed after an F32 or F64 MFMA"`
		PackedAfterMFMACycles   int  `key:"issue.packed_after_mfma_cycles,0,64" doc:"wait of packed F32 operations after an MFMA ends"`
		MFMAFirst               bool `key:"issue.mfma_first,0,1" doc:"1 if a waiting MFMA goes before the vector instruction of an older wave"`
		BranchTakenCycles       int  `key:"issue.branch_taken_cycles,4,1000" doc:"cost of a taken branch"`
		BranchNotTakenCycles    int  `key:"issue.branch_not_taken_cycles,4,1000" doc:"cost of a branch that falls through"`
		RefillCycles            int  `key:"issue.refill_cycles,0,128" doc:"from the first 32 bytes of code after a taken branch to the next"`
		ScalarAfterVectorCycles int  `key:"issue.scalar_after_vector_cycles,4,128" doc:"from a vector instruction that writes an SGPR to the wave's next scalar one"`
		MemoryAfterVectorCycles int  `key:"issue.memory_after_vector_cycles,4,128" doc:"from a vector instruction to the wave's next LDS or vector memory one"`
		BarrierCycles           int  `key:"issue.barrier_cycles,0,1000" doc:"from the last arrival at a barrier to its release"`
		StraddleCycles          int  `key:"issue.straddle_cycles,0,64" doc:"delay of an instruction that crosses a 32-byte boundary"`
	}
	ICache struct {
		Bytes      int `key:"icache.bytes,1024,1048576" doc:"instruction cache of two CUs"`
		MissCycles int `key:"icache.miss_cycles,0,10000" doc:"extra cost of an instruction cache miss"`
	}
	Scalar struct {
		Bytes           int `key:"scalar.bytes,1024,1048576" doc:"scalar cache of two CUs"`
		LatencyCycles   int `key:"scalar.latency_cycles,8,10000" doc:"scalar load to use, on a hit"`
		L2LatencyCycles int `key:"scalar.l2_latency_cycles,8,10000" doc:"scalar load to use, from L2"`
	}
	LDS struct {
		Bytes              int     `key:"lds.bytes,1024,262144" doc:"LDS of a CU"`
		GranuleBytes       int     `key:"lds.granule_bytes,4,65536" doc:"unit of LDS allocation"`
		LatencyCycles      int     `key:"lds.latency_cycles,8,10000" doc:"LDS read to use, less the time on the port"`
		ReadBytesPerCycle  float64 `key:"lds.read_bytes_per_cycle,4,1024" doc:"outbound port of a pair of SIMDs"`
		WriteBytesPerCycle float64 `key:"lds.write_bytes_per_cycle,4,1024" doc:"inbound port of a pair of SIMDs, for addresses and data"`
		Queue              int     `key:"lds.queue,1,64" doc:"instructions waiting at the port of a pair of SIMDs"`
	}
	L1 struct {
		Bytes                   int     `key:"l1.bytes,1024,1048576" doc:"vector L1 of a CU"`
		Ways                    int     `key:"l1.ways,1,64" doc:"lines in a set"`
		HashedSets              bool    `key:"l1.hashed_sets,0,1" doc:"1 if a line's set comes from a hash of its address"`
		LatencyCycles           int     `key:"l1.latency_cycles,16,10000" doc:"vector load to use, on a hit"`
		BytesPerCycle           float64 `key:"l1.bytes_per_cycle,4,1024" doc:"width of a CU's vector memory path"`
		Queue                   int     `key:"l1.queue,1,64" doc:"instructions waiting for that path"`
		LinesInFlight           int     `key:"l1.lines_in_flight,1,4096" doc:"lines that wait for data, shared equally among the sets and freed in order"`
		RequestsInFlight        int     `key:"l1.requests_in_flight,1,4096" doc:"requests that a CU may have outstanding at L2"`
		LoadIssueBytesPerCycle  float64 `key:"l1.load_issue_bytes_per_cycle,4,1024" doc:"rate at which a wave issues loads"`
		StoreIssueBytesPerCycle float64 `key:"l1.store_issue_bytes_per_cycle,4,1024" doc:"rate at which a wave issues stores"`
	}
	L2 struct {
		Bytes           int     `key:"l2.bytes,65536,134217728" doc:"L2 of a die"`
		Ways            int     `key:"l2.ways,1,64" doc:"lines in a set"`
		Channels        int     `key:"l2.channels,1,64" doc:"channels, each serving one request a cycle at best"`
		LatencyCycles   int     `key:"l2.latency_cycles,32,10000" doc:"vector load to use, from L2"`
		StoreCycles     int     `key:"l2.store_cycles,32,10000" doc:"vector store to its acknowledgement"`
		ReadEfficiency  float64 `key:"l2.read_efficiency,0.05,1" doc:"share of the peak rate that reads reach"`
		WriteEfficiency float64 `key:"l2.write_efficiency,0.05,1" doc:"share of the peak rate that writes reach"`
		EarlyWriteBack  bool    `key:"l2.early_write_back,0,1" doc:"1 if a line that stores have allocated and filled is written back at once"`
		KeepsFlushed    bool    `key:"l2.keeps_flushed_lines,0,1" doc:"1 if a line stays after a fence or the end of a launch has written it back"`
		DirtyShare      float64 `key:"l2.dirty_share,0.05,1" doc:"share of a set that is dirty when its oldest dirty line is written back"`
		FenceNS         float64 `key:"l2.fence_ns,0,100000" doc:"time that L2 takes for each buffer_wbl2 or buffer_inv, one at a time"`
	}
	TLB struct {
		ReachBytes int     `key:"tlb.reach_bytes,1048576,4294967296" doc:"memory that a die translates without a miss"`
		EntryBytes int     `key:"tlb.entry_bytes,4096,1048576" doc:"memory that one miss translates"`
		MissNS     float64 `key:"tlb.miss_ns,0,10000" doc:"cost of a miss"`
	}
	Fabric struct {
		ReadGBps      float64 `key:"fabric.read_gbps,10,100000" doc:"a die's share of reads from the Infinity Cache"`
		WriteGBps     float64 `key:"fabric.write_gbps,10,100000" doc:"a die's share of writes to the Infinity Cache"`
		LinkFactor    float64 `key:"fabric.link_factor,1,16" doc:"a die's own link, which reads and writes share, against its share of reads"`
		PairWriteGBps float64 `key:"fabric.pair_write_gbps,10,100000" doc:"writes of two neighbouring dies, if fabric.link_factor is above 1"`
	}
	LLC struct {
		Bytes          int     `key:"llc.bytes,262144,2147483648" doc:"Infinity Cache"`
		Ways           int     `key:"llc.ways,1,64" doc:"lines in a set"`
		LatencyNS      float64 `key:"llc.latency_ns,1,10000" doc:"what a hit adds to the L2 latency"`
		AtomicGBps     float64 `key:"llc.atomic_gbps,0.1,10000" doc:"atomics that each channel takes in, at 64 bytes a request"`
		AtomicRepeatNS float64 `key:"llc.atomic_repeat_ns,0,1000" doc:"time between two atomics on one line"`
	}
	HBM struct {
		Bytes             int64   `key:"hbm.bytes,1048576,549755813888" doc:"device memory"`
		Stacks            int     `key:"hbm.stacks,1,16" doc:"stacks, each with its slice of the Infinity Cache"`
		ChannelsPerStack  int     `key:"hbm.channels_per_stack,1,64" doc:"channels of a stack"`
		PeakGBps          float64 `key:"hbm.peak_gbps,10,1000000" doc:"pin bandwidth of all stacks"`
		LatencyNS         float64 `key:"hbm.latency_ns,0,10000" doc:"what an access adds to the Infinity Cache latency"`
		ReadEfficiency    float64 `key:"hbm.read_efficiency,0.05,1" doc:"share of the peak that a stream of reads reaches"`
		WriteEfficiency   float64 `key:"hbm.write_efficiency,0.05,1" doc:"share of the peak that a stream of writes reaches"`
		MixedEfficiency   float64 `key:"hbm.mixed_efficiency,0.05,1" doc:"what is left of those when a channel turns between reads and writes"`
		WriteIntervalNS   float64 `key:"hbm.write_interval_ns,0,20000" doc:"time between a channel's bursts of writes, which hold its reads up"`
		RefreshIntervalNS float64 `key:"hbm.refresh_interval_ns,2000,1000000" doc:"time between a channel's refreshes"`
		RefreshNS         float64 `key:"hbm.refresh_ns,0,1000" doc:"time that a refresh blocks the channel"`
	}
	Dispatch struct {
		WaveCycles       float64 `key:"dispatch.wave_cycles,0.01,1000" doc:"time that a die needs to launch a wave"`
		GroupCycles      float64 `key:"dispatch.group_cycles,0,1000" doc:"further time for each workgroup"`
		LeastGroupCycles float64 `key:"dispatch.least_group_cycles,0,1000" doc:"least time for a workgroup, waves included"`
		TurnoverCycles   int     `key:"dispatch.turnover_cycles,0,100000" doc:"from a slot coming free to its next wave's start"`
	}
	Launch struct {
		StartUS          float64 `key:"launch.start_us,0,1000" doc:"time before the first wave"`
		XCDSkewUS        float64 `key:"launch.xcd_skew_us,0,1000" doc:"delay between dies when the GPU was idle"`
		TailUS           float64 `key:"launch.tail_us,0,1000" doc:"time after the last wave"`
		WritebackUSPerMB float64 `key:"launch.writeback_us_per_mb,0,1000" doc:"time to write back dirty L2 lines at the end"`
		WritebackMaxUS   float64 `key:"launch.writeback_max_us,0,1000" doc:"longest such write-back"`
	}
	Power struct {
		LimitW          float64 `key:"power.limit_w,1,100000" doc:"board power limit"`
		IdleW           float64 `key:"power.idle_w,0,100000" doc:"power that does not depend on the work"`
		ReferenceMHz    float64 `key:"power.reference_mhz,100,10000" doc:"clock at which the energies of the dies hold"`
		WindowCycles    int     `key:"power.window_cycles,512,100000000" doc:"how far back the power that sets the clock is averaged"`
		MFMA16PJPerFLOP float64 `key:"power.mfma16_pj_per_flop,0,100" doc:"energy of BF16 matrix arithmetic"`
		MFMA8PJPerFLOP  float64 `key:"power.mfma8_pj_per_flop,0,100" doc:"energy of FP8 matrix arithmetic"`
		MFMA4PJPerFLOP  float64 `key:"power.mfma4_pj_per_flop,0,100" doc:"energy of FP4 and FP6 matrix arithmetic"`
		Int8PJPerOp     float64 `key:"power.int8_pj_per_op,0,100" doc:"energy of INT8 matrix arithmetic"`
		MFMA32x32Factor float64 `key:"power.mfma_32x32_factor,0,10" doc:"energy of the 32x32 shapes against the 16x16 ones"`
		VALUNJ          float64 `key:"power.valu_nj,0,100" doc:"energy of a vector instruction"`
		LDSPJPerByte    float64 `key:"power.lds_pj_per_byte,0,1000" doc:"energy of LDS traffic"`
		L2PJPerByte     float64 `key:"power.l2_pj_per_byte,0,1000" doc:"energy of L2 traffic"`
		FabricPJPerByte float64 `key:"power.fabric_pj_per_byte,0,1000" doc:"energy of traffic to and from the Infinity Cache"`
		HBMPJPerByte    float64 `key:"power.hbm_pj_per_byte,0,1000" doc:"energy of HBM traffic"`
		HBMBurstShare   float64 `key:"power.hbm_burst_share,0,1" doc:"share of that energy that lowers the clock of a launch from idle"`
		ZeroDataFactor  float64 `key:"power.zero_data_factor,0,1" doc:"share of those energies that is left when the data is zero"`
	}

	origins map[string]origin
}

// DispatchCycles returns the time that a die needs to launch a workgroup of some waves.
func (d *Device) DispatchCycles(waves int) float64 {
	return max(d.Dispatch.GroupCycles+float64(float64(waves)*d.Dispatch.WaveCycles), d.Dispatch.LeastGroupCycles)
}

// LinkGBps returns the rates at which a die's own link reads and writes. One that is no faster than the die's shares stands for them.
func (d *Device) LinkGBps() (read, write float64) {
	f := &d.Fabric
	if f.LinkFactor > 1 {
		return f.ReadGBps * f.LinkFactor, max(f.ReadGBps*f.LinkFactor, f.WriteGBps)
	}
	return f.ReadGBps, f.WriteGBps
}

// CUs returns the number of compute units.
func (d *Device) CUs() int { return d.XCDs * d.CUsPerXCD }

// WakeUS returns what a launch of some workgroups takes longer from idle, when its dies wake one after another.
func (d *Device) WakeUS(workgroups int64) float64 {
	return float64(float64(max(min(int64(d.XCDs), workgroups), 1)-1) * d.Launch.XCDSkewUS)
}
