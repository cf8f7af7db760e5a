package ir

import (
	"fmt"
	"slices"
)

// lifetimes holds, for each slot, the instructions during which it needs a register; nil if none.
// An instruction's results overlap its sources, so a load never overwrites its own address.
type lifetimes []bitset

func findLifetimes(p *Program) (lifetimes, error) {
	effects, blocks := effectsOf(p.Code), flowGraph(p.Code)
	written := writtenBefore(blocks, effects, p.slots())
	if err := checkInitialised(p, blocks, effects, written); err != nil {
		return nil, err
	}
	// A masked write keeps the other lanes, so it reads its destination if that holds anything yet.
	for b, block := range blocks {
		known := slices.Clone(written[b])
		for i := block.start; i < block.end; i++ {
			for _, s := range effects[i].writes {
				if p.Code[i].Masked && known.has(s.start) {
					effects[i].reads = append(effects[i].reads, s)
				}
			}
			known.addSpans(effects[i].writes)
		}
	}
	times := make(lifetimes, p.slots())
	for b, live := range liveAfter(blocks, effects, written) {
		for i := blocks[b].end - 1; i >= blocks[b].start; i-- {
			live.addSpans(effects[i].writes)
			live.addSpans(effects[i].reads)
			for slot := range live.all() {
				if times[slot] == nil {
					times[slot] = newBitset(len(p.Code))
				}
				times[slot].add(i)
			}
			effects[i].stepBack(live)
		}
	}
	return times, nil
}

func (e effect) stepBack(live bitset) {
	live.removeSpans(e.writes)
	live.addSpans(e.reads)
}

// writtenBefore returns, for each block, the slots that some path to it has written.
func writtenBefore(blocks []block, effects []effect, slots int) []bitset {
	written := make([]bitset, len(blocks))
	for b := range written {
		written[b] = newBitset(slots)
	}
	written[0].addSpans([]span{{0, firstVirtual}})
	for changed := true; changed; {
		changed = false
		for b, block := range blocks {
			out := slices.Clone(written[b])
			for _, e := range effects[block.start:block.end] {
				out.addSpans(e.writes)
			}
			for _, next := range block.next {
				changed = written[next].merge(out) || changed
			}
		}
	}
	return written
}

// liveAfter returns, for each block, the slots whose values are read after it. A slot that no path
// has written yet holds no value: that keeps a tile which is set in one branch from living since the start.
func liveAfter(blocks []block, effects []effect, written []bitset) []bitset {
	before, after := make([]bitset, len(blocks)), make([]bitset, len(blocks))
	for b := range blocks {
		before[b], after[b] = make(bitset, len(written[b])), make(bitset, len(written[b]))
	}
	for changed := true; changed; {
		changed = false
		for b, block := range slices.Backward(blocks) {
			known := slices.Clone(written[b])
			for _, e := range effects[block.start:block.end] {
				known.addSpans(e.writes)
			}
			for _, next := range block.next {
				after[b].merge(before[next])
			}
			for i := range known {
				after[b][i] &= known[i]
			}
			live := slices.Clone(after[b])
			for _, e := range slices.Backward(effects[block.start:block.end]) {
				e.stepBack(live)
			}
			changed = before[b].merge(live) || changed
		}
	}
	return after
}

// checkInitialised rejects a read of a register that nothing can have written.
func checkInitialised(p *Program, blocks []block, effects []effect, written []bitset) error {
	for b, block := range blocks {
		known := slices.Clone(written[b])
		for i := block.start; i < block.end; i++ {
			for _, s := range effects[i].reads {
				// An instruction that fills part of its destination also counts as reading it.
				dst, _ := spanOf(p.Code[i].Dst)
				if !known.has(s.start) && (s != dst || p.Code[i].Src[2] == p.Code[i].Dst) {
					name := p.owners[s.start-firstVirtual].Name
					return &Error{p.Code[i].Source, fmt.Sprintf("%s is read before anything is written to it: load or zero it first", name)}
				}
			}
			known.addSpans(effects[i].writes)
		}
	}
	return nil
}
