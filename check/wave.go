package check

import (
	"cmp"
	"fmt"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/model/hazard"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// turnLength is how many instructions a wave runs before the next one has a turn.
const turnLength = 512

// waveRun is a running wave.
type waveRun struct {
	checker  *checker
	group    *group
	index    int
	state    wave.State
	taint    taint
	hazards  *hazard.Tracker
	queues   [2]counterQueue
	loop     loopDetector
	polls    map[pollSite]poll
	pointers pointerTags
	wraps    wrapLosses
	waveProgress
}

// waveProgress is the part of a wave that starts as zeros.
type waveProgress struct {
	next   int32
	cycles int64
	// delays counts the rounds for which its next flag has been held back.
	delays int
	// advancesSeen is pass.advances at the end of its last turn.
	advancesSeen int64
	// barrier is the one that the wave waits at.
	barrier *step
	ended   bool
	// yields ends the turn early, and polled says that the reason was a load that saw no change.
	yields, polled bool
	// sawNoChange is like polled, but lasts until the next barrier or a load that sees a change.
	sawNoChange bool

	// loading counts the open loads into each register.
	loading [registerCount]uint16
	stamp   uint64
	known   *ldsClock

	// time and view order the wave's accesses to device memory.
	time uint32
	view *view
	// scalarStores wait in the scalar cache for an s_dcache_wb.
	scalarStores []*event

	lastLoop, lastLoad *step
	tripsSinceLoad     int

	// badAddress and bytesPastEnd describe the running instruction: its address is already a finding,
	// or it is a scalar load with that many bytes past its buffer.
	badAddress   bool
	bytesPastEnd int
}

func newWave(g *group, index int) *waveRun {
	c, d := g.checker, g.checker.dispatch
	memories := func(lds []byte) wave.State {
		return wave.State{VGPR: make([]wave.Vec, d.Layout.Registers), LDS: lds, Scratch: make([]byte, d.ScratchBytes*wave.Lanes), Temp: c.temp}
	}
	return &waveRun{
		checker: c, group: g, index: index, state: memories(g.lds), taint: taint{shadow: memories(g.ldsTaint)},
		hazards: hazard.New(d.Layout.Arch, c.module.Object.XNACK), polls: map[pollSite]poll{}, wraps: wrapLosses{},
	}
}

func (w *waveRun) reset() {
	c := w.checker
	w.waveProgress = waveProgress{next: c.code.Entry, known: &zeroClock, view: &emptyView}
	clear(w.state.VGPR)
	clear(w.state.Scratch)
	clear(w.polls)
	c.dispatch.InitWave(&w.state, w.group.number, w.index)
	w.state.XCD = uint32(w.group.history.xcd)
	clear(w.wraps)
	resetRegisters(&w.pointers.lanes, len(w.state.VGPR), 0)
	w.tagPointers(scalars(0, c.dispatch.InitialSGPRs), allLanes)
	w.taint.reset(c.dispatch.InitialSGPRs)
	w.hazards.Reset()
	w.loop = loopDetector{snapshot: w.loop.snapshot}
	for i := range w.queues {
		w.queues[i] = counterQueue{open: w.queues[i].open[:0], waits: 1}
	}
}

// turn runs the wave for a while. An error means that it met an instruction that cannot be executed.
func (w *waveRun) turn() error {
	c := w.checker
	w.yields, w.polled = false, false
	cycles := w.cycles
	var st *step
	for n := 0; n < turnLength && !w.yields; n++ {
		if st = c.code.steps[w.next]; w.givesWayBefore(st) {
			w.polled = w.sawNoChange
			break
		}
		switch st.Class {
		case program.Invalid:
			return fmt.Errorf("kernel %s, at 0x%x: %w", c.kernel.DisplayName(), st.PC, st.Err)
		case program.Trap:
			w.fault(st, cmp.Or(c.dispatch.Host.Assertion(), st.Err.Error()), "follow the branch that leads here")
		default:
			w.execute(c.code.resolve(st, &w.state))
		}
	}
	// How long a wave waits for workgroups that are running or can still start depends on the order in which they are checked, so it is not counted.
	if w.polled && (w.advancesSeen != c.advances || c.mayAdmit()) {
		w.cycles = cycles
	}
	if w.advancesSeen = c.advances; !c.stopped {
		w.checkCycleLimit(st)
	}
	return nil
}

func (w *waveRun) execute(st *step) {
	c, exec := w.checker, w.state.Exec()
	w.cycles, c.work, c.instructions = w.cycles+st.cycles, c.work+st.work, c.instructions+1
	if w.state.Mode&alu.SkipsVectors != 0 && st.isVector() {
		w.hazards.Skip(1)
		w.next = st.Next
		return
	}
	if h := w.hazards.Step(st.hazards, uint64(w.next)); h != nil && !h.Advisory {
		w.reportHazard(st, h)
	}
	w.badAddress = w.checkWaits(st, exec)
	w.next = st.Next
	switch st.Class {
	case program.SALU, program.VALU, program.MFMA:
		w.followPointers(st, exec)
		if c.mayWrap {
			w.followWraps(st, exec)
		}
		w.compute(st, exec)
	case program.SMEM, program.VMEM, program.LDS:
		w.access(st)
	case program.Branch:
		w.branch(st)
	case program.Wait:
		w.wait(isa.DecodeWait(st.Imm))
	case program.Barrier:
		w.barrier, w.yields = st, true
		w.group.arrived++
	case program.End:
		w.wait(isa.Wait{})
		w.ended, w.yields = true, true
		w.group.live--
	}
}

func (w *waveRun) branch(st *step) {
	w.checkBranchTaint(st)
	next, taken, err := w.checker.code.Branch(st.Inst, &w.state)
	if err != nil {
		w.fault(st, err.Error(), "correct the function pointer or the return address")
		return
	}
	w.next = next
	for _, link := range st.writes {
		w.taint.define(link, allLanes)
	}
	w.pointers.clear(st.writes, allLanes)
	if taken && w.checker.code.steps[next].PC <= st.PC {
		w.detectEndlessLoop(st)
	}
}

// fault ends the check, as it would end the launch.
func (w *waveRun) fault(st *step, problem, fix string) {
	if !w.badAddress || st.Mem == nil {
		w.report(Fault, st, nil, "The wave stops here: "+problem, fix)
	}
	w.checker.stopped, w.yields = true, true
}

func (w *waveRun) reportHazard(st *step, h *hazard.Hazard) {
	c := w.checker
	producer := c.code.steps[h.ID]
	if !c.isNew(WaitStates, producer, nil) {
		return
	}
	const longestNop = 16
	fix := fmt.Sprintf("s_nop %d", h.WaitStates-1)
	if h.WaitStates > longestNop {
		fix = fmt.Sprintf("s_nop %d and s_nop %d", longestNop-1, h.WaitStates-longestNop-1)
	}
	w.report(WaitStates, st, c.site(producer, w.index),
		fmt.Sprintf("The hardware does not wait when %s: that needs %s, and this path has %d", h.Rule, plain.Plural(h.Required, "wait state"), h.Required-h.WaitStates),
		fmt.Sprintf("put %s before this instruction, or move %s between the two", fix, plain.Plural(h.WaitStates, "independent instruction")))
}
