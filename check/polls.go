package check

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
)

// pollReach is the most instructions in a loop that counts as waiting for a flag.
const pollReach = 64

// markPolls finds the loads that wait for a flag in LDS. An atomic load compiles to a plain read,
// so they are known by their shape: a short loop with no barrier reads one address, and leaves by what it read.
func markPolls(steps []*step) {
	markVolatilePolls(steps)
	for end, branch := range steps {
		start := int(branch.Target)
		if start < 0 || start > end || end-start > pollReach {
			continue
		}
		loop := steps[start : end+1]
		if slices.ContainsFunc(loop, func(st *step) bool { return st.Class == program.Barrier }) {
			continue
		}
		markInvalidatingPolls(loop, start)
		for i, st := range loop {
			if readsLDSWord(st) && keepsAddress(loop, st) && decidesExit(loop, start, i) {
				st.polls = true
				markPeeledPoll(steps[max(start-pollReach/2, 0):start], st)
			}
		}
	}
}

func readsLDSWord(st *step) bool {
	return st.Mem != nil && (st.Mem.Space == memop.LDS || st.Mem.Space == memop.Flat) &&
		(st.Mem.Action == memop.Load || st.Mem.Action == memop.Atomic) && !st.dst.empty() && st.Mem.Bytes <= 8 && !st.Mem.TwoAddresses
}

// markPeeledPoll marks the copy of a poll that compilers put before the loop, and the read that seeds a compare-and-swap loop.
func markPeeledPoll(before []*step, poll *step) {
	for _, st := range slices.Backward(before) {
		if st.Class == program.Barrier {
			return
		}
		if readsLDSWord(st) && st.Offset == poll.Offset && st.Mem.Bytes == poll.Mem.Bytes {
			st.polls = true
			return
		}
	}
}

func overlap(a, b []span) bool {
	return slices.ContainsFunc(a, func(x span) bool {
		return slices.ContainsFunc(b, func(y span) bool { return x.first < y.end && y.first < x.end })
	})
}

// keepsAddress allows the loop to set the address again, but only from values that the loop leaves alone.
func keepsAddress(loop []*step, load *step) bool {
	var varying []span
	for _, st := range loop {
		for _, regs := range st.writes {
			if regs != execPair {
				varying = append(varying, regs)
			}
		}
	}
	at := slices.Index(loop, load)
	for back := 1; back <= len(loop); back++ {
		if st := loop[(at-back+len(loop))%len(loop)]; overlap(st.writes, load.address) {
			return st.Mem == nil && !overlap(st.reads, varying)
		}
	}
	return true
}

// decidesExit follows the loaded value once round the loop, to a branch that repeats or leaves it.
func decidesExit(loop []*step, start, load int) bool {
	holders := []span{loop[load].dst}
	for i := 1; i < len(loop); i++ {
		st := loop[(load+i)%len(loop)]
		if !overlap(st.reads, holders) {
			holders = slices.DeleteFunc(holders, func(regs span) bool { return slices.Contains(st.writes, regs) })
			continue
		}
		if st.Target >= 0 && (int(st.Target) <= start || int(st.Target) >= start+len(loop)) {
			return true
		}
		holders = append(holders, st.writes...)
	}
	return false
}
