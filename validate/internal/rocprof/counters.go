package rocprof

import "github.com/cdnasim/cdnasim/gpu"

// The counters in use. gfx942 and gfx950 both define all of them.
const (
	Waves         = "SQ_WAVES"
	VALU          = "SQ_INSTS_VALU"
	SALU          = "SQ_INSTS_SALU"
	SMEM          = "SQ_INSTS_SMEM"
	VMEM          = "SQ_INSTS_VMEM"
	MFMA          = "SQ_INSTS_MFMA"
	MFMABusy      = "SQ_VALU_MFMA_BUSY_CYCLES"
	LDSConflicts  = "SQ_LDS_BANK_CONFLICT"
	LDSActive     = "SQ_LDS_IDX_ACTIVE"
	L1Reads       = "TCP_TCC_READ_REQ_sum"
	L1Writes      = "TCP_TCC_WRITE_REQ_sum"
	L2Hits        = "TCC_HIT_sum"
	L2Misses      = "TCC_MISS_sum"
	FabricReads   = "TCC_EA0_RDREQ_sum"
	FabricWaiting = "TCC_EA0_RDREQ_LEVEL_sum"
	FabricWrites  = "TCC_EA0_WRREQ_sum"
)

// collected is in an order that keeps both halves of each ratio in one pass.
var collected = []string{Waves, VALU, MFMA, MFMABusy, LDSConflicts, LDSActive, L1Reads, L1Writes, L2Hits, L2Misses, FabricReads, FabricWaiting, FabricWrites}

// Compared lists the counters that have a counterpart in the simulator.
var Compared = []string{Waves, VALU, SALU, SMEM, VMEM, MFMA, MFMABusy, LDSConflicts, LDSActive, L1Reads, L1Writes, L2Hits, L2Misses, FabricReads, FabricWrites}

// Simulated returns what the counters would read after a simulated launch.
func Simulated(r *gpu.Result) map[string]float64 {
	n := r.Instructions
	counters := map[string]float64{}
	for name, count := range map[string]int64{
		Waves: r.Waves, VALU: n.VALU + n.MFMA, SALU: n.SALU, SMEM: n.SMEM, VMEM: n.VMEM, MFMA: n.MFMA, MFMABusy: r.MFMABusyCycles,
		LDSConflicts: r.LDS.ConflictCycles, LDSActive: r.LDS.ActiveCycles, L1Reads: r.L1.Reads - r.L1.Hits, L1Writes: r.L2.Writes,
		L2Hits: r.L2.Hits, L2Misses: r.L2.Misses, FabricReads: r.Fabric.Reads, FabricWrites: r.Fabric.Writes,
	} {
		counters[name] = float64(count)
	}
	return counters
}
