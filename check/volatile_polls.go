package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// unoptimisedPollReach is pollReach for code built with -O0, which saves and restores its masks around every branch.
const unoptimisedPollReach = 384

// markVolatilePolls finds the polls of unoptimised code, which reads a volatile flag with a flat load and builds its address on every trip.
func markVolatilePolls(steps []*step) {
	for _, st := range steps {
		if st.scoped && !st.atomic && readsLDSWord(st) {
			trip := tripTo(steps, st)
			st.polls = trip != nil && rebuildsAddress(trip) && decidesRepeat(trip)
		}
	}
}

func (st *step) is(name string) bool { return st.Op != nil && st.Op.Name == name }

// tripTo returns what runs after a load, up to and including its next execution. It returns nil unless the load is in a short
// loop with no barrier. Unoptimised code does not keep a loop's blocks together, but some lanes run each of them in turn.
func tripTo(steps []*step, load *step) (trip []*step) {
	for st := load; len(trip) < unoptimisedPollReach; {
		next := st.Next
		// An inner loop is followed only once.
		if st.Target >= 0 && (st.is("s_branch") || st.is("s_cbranch_execnz") && !slices.Contains(trip, steps[st.Target])) {
			next = st.Target
		}
		if next < 0 || st.Class == program.Barrier || st.Class >= program.End || st.is("s_setpc_b64") {
			return nil
		}
		st = steps[next]
		if trip = append(trip, st); st == load {
			return trip
		}
	}
	return nil
}

// decidesRepeat reports whether the value that the last instruction of a trip loads reaches the branch that repeats the loop.
func decidesRepeat(trip []*step) bool {
	var holders places
	eachRegister(trip[len(trip)-1].writes, holders.registers.add)
	// open counts the if statements and loops within which EXEC depends on the value.
	open, execDepends := 0, false
	for i, st := range trip[:len(trip)-1] {
		reads, restored := st.reads, savedLane(st, "v_readlane_b32")
		saved := savedLane(st, "v_writelane_b32")
		if saved != 0 {
			reads = st.sources[:1]
		}
		depends := holders.lanes&restored != 0 || execDepends && slices.Contains(reads, execPair) && st.Class == program.SALU
		eachRegister(reads, func(r register) { depends = depends || holders.registers.has(r) })
		switch {
		case st.is("s_cbranch_execnz") && trip[i+1].index == int(st.Target):
			return execDepends
		case st.is("s_cbranch_execnz") || st.is("s_cbranch_execz"):
			if execDepends {
				open++
			}
		case st.is("s_or_b64") && st.result == execPair:
			// The end of a statement brings back the lanes that ran before it.
			open = max(open-1, 0)
			execDepends = open > 0
		case saved != 0:
			if holders.lanes &^= saved; depends {
				holders.lanes |= saved
			}
		default:
			if st.is("s_or_saveexec_b64") && !st.sources[0].empty() {
				open = max(open-1, 0) // This is an else, whose own branch follows.
			}
			if slices.Contains(st.writes, execPair) {
				execDepends = depends
			}
			if eachRegister(st.writes, holders.registers.remove); depends {
				eachRegister(st.writes, holders.registers.add)
			}
		}
	}
	return false
}

// places is a set of registers, and of the lanes of a VGPR in which the compiler has saved scalars.
type places struct {
	registers registerSet
	lanes     uint64
}

func eachRegister(spans []span, do func(register)) {
	for _, s := range spans {
		for r := s.first; r < s.end && s != execPair; r++ {
			do(r)
		}
	}
}

// savedLane returns the lane that a v_readlane_b32 or v_writelane_b32 names with a constant, as a mask, or else 0.
func savedLane(st *step, name string) uint64 {
	if !st.is(name) || st.Src[1].Kind != isa.Const {
		return 0
	}
	return 1 << (st.Src[1].Value % wave.Lanes)
}

func (in *places) writtenBy(st *step) (written bool) {
	eachRegister(st.writes, func(r register) { written = written || in.registers.has(r) })
	return written || in.lanes&savedLane(st, "v_writelane_b32") != 0
}

// rebuildsAddress reports whether a trip gives its last instruction the same address every time.
// It may use constants, and registers and local variables that the loop leaves alone. A call could change any of those.
func rebuildsAddress(loop []*step) bool {
	calls := slices.ContainsFunc(loop, func(st *step) bool { return st.is("s_swappc_b64") || st.is("s_call_b64") })
	load := len(loop) - 1
	var in places
	eachRegister(loop[load].address, in.registers.add)
	for i, st := range slices.Backward(loop[:load]) {
		switch saved, restored := savedLane(st, "v_writelane_b32"), savedLane(st, "v_readlane_b32"); {
		case !in.writtenBy(st):
		case st.Mem != nil && (calls || st.Mem.Action != memop.Load || st.scoped || mayBeStored(loop, i)):
			return false
		case saved != 0:
			in.lanes &^= saved
			eachRegister(st.sources[:1], in.registers.add)
		case restored != 0:
			in.lanes |= restored
			eachRegister(st.writes, in.registers.remove)
		default:
			eachRegister(st.writes, in.registers.remove)
			eachRegister(st.reads, in.registers.add)
		}
	}
	return in == places{} || !calls && !slices.ContainsFunc(loop, in.writtenBy)
}

// mayBeStored reports whether a loop may write what one of its loads reads.
func mayBeStored(loop []*step, load int) bool {
	read := localVariable(loop, load)
	for i, st := range loop {
		if st.Mem == nil || st.Mem.Action != memop.Store && st.Mem.Action != memop.Atomic {
			continue
		}
		if written := localVariable(loop, i); read == "" || written == "" || written == read {
			return true
		}
	}
	return false
}

// localVariable names the variable that an access of unoptimised code reaches, by the place where the compiler keeps
// its address. It returns "" if the address is computed.
func localVariable(loop []*step, access int) string {
	st := loop[access]
	if strings.HasPrefix(st.Op.Name, "scratch_") && st.Addr.Kind == isa.None {
		return "spilled registers"
	} else if st.Mem.Space != memop.Flat || st.pointerPair.empty() {
		return ""
	}
	r := st.pointerPair.first
	for _, st := range slices.Backward(loop[:access]) {
		switch lane := savedLane(st, "v_readlane_b32"); {
		case !overlap(st.writes, []span{{r, r + 1}}):
		case lane != 0:
			return fmt.Sprint("lane ", lane)
		case strings.HasPrefix(st.Op.Name[1:], "_mov_b") && !st.sources[0].empty():
			r = st.sources[0].first + r - st.result.first
		default:
			return ""
		}
	}
	return ""
}
