package address

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Wave is a wave's registers, with the patterns that have been worked out from them.
type Wave struct {
	// valid has a bit for each entry of patterns that still holds.
	valid    uint64
	patterns []Pattern
	// runs is the first storage of the patterns' runs.
	runs []run
	// Workgroup is a flat id, and Index the wave's place in that workgroup.
	Workgroup int64
	Index     int
	State     wave.State
	// scratchOffset is where the wave's scratch lies among that of all waves.
	scratchOffset uint64
}

// Pattern is what has been worked out from the lanes of an address register. Most accesses are
// a fixed pattern plus a scalar, so it is kept until the register or EXEC changes.
type Pattern struct {
	exec uint64
	id   int32
	// Cycles is the time in the LDS banks or the address unit, of which Conflicts is lost to collisions.
	Cycles, Conflicts int32
	// DataCycles is the time that returning the data takes.
	DataCycles int32
	// Lanes counts those that reach device memory, and Unmerged the requests of a store that go where another of its own does.
	Lanes, Unmerged int32
	// lines is the last count of Extent, whose shift lay countedAt-1 bytes into a line.
	lines     uint16
	countedAt uint8
	// reach is how far the lanes extend past the scalar part of the address, which was base when the runs were found.
	reach int64
	base  uint64
	runs  []run
}

// NewWave returns the storage of a wave, which Start can use again and again.
func (u *Unit) NewWave() Wave {
	k := u.kernel
	w := Wave{patterns: make([]Pattern, k.PatternSlots), State: wave.State{VGPR: make([]wave.Vec, k.Program.Layout.Registers), Temp: u.temp}}
	const usualRuns = 8
	w.runs = make([]run, usualRuns*bits.OnesCount64(k.VectorSlots))
	for i, slots := 0, k.VectorSlots; slots != 0; i, slots = i+usualRuns, slots&(slots-1) {
		w.patterns[bits.TrailingZeros64(slots)].runs = w.runs[i : i : i+usualRuns]
	}
	if k.Slice.Scratch {
		w.State.Scratch = make([]byte, wave.Lanes*k.ScratchBytes)
	}
	return w
}

// Place is the hardware slot in which a wave of some launch runs.
type Place struct {
	Die, CU, SIMD, Slot int
	Owner               stats.Owner
}

// Place sets what depends on a wave's slot: the ids that s_getreg_b32 reads, and where its scratch lies.
func (w *Wave) Place(d *device.Device, p Place, scratchBytes int) {
	// Launches that run together have their scratch 128 GiB apart.
	const ownerShift = 37
	engines := d.EnginesPerXCD
	w.State.XCD, w.State.HardwareID = uint32(p.Die), uint32(p.Slot|p.SIMD<<4|p.CU/engines%16<<8|p.CU%engines%8<<13)
	slot := ((p.Die*d.CUsPerXCD+p.CU)*device.SIMDs+p.SIMD)*d.CU.WaveSlots + p.Slot
	w.scratchOffset = uint64(p.Owner)<<ownerShift + uint64(slot*scratchBytes*wave.Lanes)
}

// CopyFrom makes the wave a copy of another, but for its LDS and for the vector registers that are not listed.
func (w *Wave) CopyFrom(other *Wave, vgprs []int) {
	to, from := &w.State, &other.State
	to.SGPR, to.SCC, to.Mode, to.XCD, to.HardwareID = from.SGPR, from.SCC, from.Mode, from.XCD, from.HardwareID
	for _, reg := range vgprs {
		to.VGPR[reg] = from.VGPR[reg]
	}
	copy(to.Scratch, from.Scratch)
	w.valid, w.Workgroup, w.Index, w.scratchOffset = 0, other.Workgroup, other.Index, other.scratchOffset
}

// NewLDS returns the storage of a workgroup's LDS, or nil if its contents are not needed.
func (u *Unit) NewLDS() []byte {
	if !u.kernel.Slice.LDS {
		return nil
	}
	// Hardware allocates whole granules, and kernels do reach into the slack.
	return make([]byte, u.kernel.Occupancy.Allocation.LDS)
}

// Start gives a wave the registers with which it begins.
func (u *Unit) Start(w *Wave, workgroup int64, index int, lds []byte) {
	for _, reg := range u.kernel.Slice.Uninitialized {
		w.State.VGPR[reg] = wave.Vec{}
	}
	clear(w.State.Scratch)
	w.valid, w.Workgroup, w.Index, w.State.LDS = 0, workgroup, index, lds
	u.kernel.InitWave(&w.State, workgroup, index)
}

// Invalidate forgets the patterns whose registers an instruction has written, given as its Clobbers.
func (w *Wave) Invalidate(slots uint64) { w.valid &^= slots }

// PrefetchPatterns prepares the host for the wave's next accesses.
func (w *Wave) PrefetchPatterns() {
	const usual = 16
	hostcpu.Prefetch(w.patterns[:min(len(w.patterns), usual)])
	hostcpu.Prefetch(w.runs[:min(len(w.runs), 2*usual)])
}

// FaultAt returns a fault of the wave at an instruction.
func (w *Wave) FaultAt(index int32, kind kernel.FaultKind, err error) *kernel.Fault {
	return &kernel.Fault{Kind: kind, Index: index, Workgroup: w.Workgroup, Wave: w.Index, Err: err}
}

// Kept returns an instruction's pattern if the wave has it, and otherwise nil.
func (w *Wave) Kept(m *kernel.MemoryOp) *Pattern {
	if w.valid>>(m.Slot&63)&1 != 0 {
		if p := &w.patterns[m.Slot]; p.id == m.Pattern && p.exec == w.State.Exec() {
			return p
		}
	}
	return nil
}

// patternFor returns where an instruction's pattern is kept, and whether the caller has to fill it.
func (u *Unit) patternFor(w *Wave, m *kernel.MemoryOp) (p *Pattern, fresh bool) {
	if m.Pattern == 0 {
		return &u.pattern, true
	}
	if p = w.Kept(m); p != nil {
		return p, false
	}
	p, bit := &w.patterns[m.Slot], uint64(1)<<(m.Slot&63)
	w.valid, p.id, p.exec = w.valid|bit, m.Pattern, w.State.Exec()
	if w.State.Mode&alu.IndexesVectors != 0 {
		// Any vector instruction may now write the address register.
		w.valid &^= bit
	}
	return p, true
}
