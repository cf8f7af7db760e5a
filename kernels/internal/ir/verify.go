package ir

import (
	"fmt"
	"slices"
)

// verifyAllocation checks that no two live values share a register. It takes what each instruction read and
// wrote before allocation, and compares that with the code as it is now.
//
// The allocator works backward from reads to find lifetimes. So that a mistake there is not repeated here, this
// works forward: it follows which value each physical register holds, and fails at a read of a value that
// another has overwritten on some path.
func verifyAllocation(p *Program, virtual []effect) error {
	v := verifier{Program: p, virtual: virtual, physical: effectsOf(p.Code)}
	blocks := flowGraph(p.Code)
	entry := make([]*contents, len(blocks))
	entry[0] = &contents{lost: newBitset(p.slots())}
	// The registers that the code names directly, such as v0, start with their own values.
	for register := range entry[0].holds {
		entry[0].holds[register] = []int{register}
	}
	for changed := true; changed; {
		changed = false
		for b, block := range blocks {
			if entry[b] == nil {
				continue
			}
			state := entry[b].clone()
			for i := block.start; i < block.end; i++ {
				if err := v.step(state, i); err != nil {
					return err
				}
			}
			for _, next := range block.next {
				if entry[next] == nil {
					entry[next], changed = state.clone(), true
				} else if entry[next].merge(state) {
					changed = true
				}
			}
		}
	}
	return nil
}

// contents is what the registers may hold at one place in the code. Values are named by their slots before allocation.
type contents struct {
	// holds lists, for each physical register, the value that each path has left in it. Copies share the lists.
	holds [firstVirtual][]int
	// lost marks the values that another has overwritten.
	lost bitset
}

func (c *contents) clone() *contents { return &contents{c.holds, slices.Clone(c.lost)} }

func (c *contents) merge(other *contents) (changed bool) {
	for register, values := range other.holds {
		for _, value := range values {
			if !slices.Contains(c.holds[register], value) {
				c.holds[register], changed = append(slices.Clip(c.holds[register]), value), true
			}
		}
	}
	return c.lost.merge(other.lost) || changed
}

type verifier struct {
	*Program
	virtual, physical []effect
}

// step checks the sources of instruction i, and records its results.
func (v *verifier) step(state *contents, i int) error {
	if err := v.checkSources(state, i); err != nil {
		return err
	}
	for n, values := range v.virtual[i].writes {
		// A masked write leaves some lanes as they were, so it does not bring a lost value back.
		if !v.Code[i].Masked {
			state.lost.removeSpans([]span{values})
		}
		for offset := range values.end - values.start {
			value, register := values.start+offset, v.physical[i].writes[n].start+offset
			for _, old := range state.holds[register] {
				if old != value {
					state.lost.add(old)
				}
			}
			state.holds[register] = []int{value}
		}
	}
	// Loads and MFMAs may read their sources after they begin to write, so a result must not replace one either.
	return v.checkSources(state, i)
}

func (v *verifier) checkSources(state *contents, i int) error {
	for n, values := range v.virtual[i].reads {
		for value := values.start; value < values.end; value++ {
			if !state.lost.has(value) {
				continue
			}
			register, name := v.physical[i].reads[n].start+value-values.start, "a value that the code names by its register"
			if value >= firstVirtual {
				name = v.owners[value-firstVirtual].Name
			}
			return &Error{v.Code[i].Source, fmt.Sprintf(
				"%c%d was given to another value while it held %s: this is a fault in the register allocator, please report it",
				"vas"[register/fileSize], register%fileSize, name)}
		}
	}
	return nil
}
