package check

import (
	"encoding/binary"
	"slices"
)

// typedPointer is an argument that points to structs with padding.
type typedPointer struct {
	addr uint64
	// holdsData has a flag for each byte of a struct.
	holdsData []bool
}

// findTypedPointers reads the types of the arguments from the debug information.
func (c *checker) findTypedPointers() (pointers []typedPointer) {
	args, values := c.kernel.ExplicitArgs(), c.dispatch.Config.Args
	for i, holdsData := range c.module.Object.DataBytes(c.kernel) {
		if at := args[i].Offset; slices.Contains(holdsData, false) && slices.Contains(holdsData, true) && args[i].Size == 8 && at+8 <= len(values) {
			pointers = append(pointers, typedPointer{binary.LittleEndian.Uint64(values[at:]), holdsData})
		}
	}
	return pointers
}

// onlyPadding reports whether all the undefined bytes of a store are padding, in the type of an argument that points into its buffer.
func (c *checker) onlyPadding(addr uint64, taint []byte) bool {
	return slices.ContainsFunc(c.typedPointers(), func(p typedPointer) bool {
		if addr < p.addr || !c.bufferAt(p.addr).extent().holds(addr, 1) {
			return false
		}
		for i, undefined := range taint {
			if undefined != 0 && p.holdsData[(addr-p.addr+uint64(i))%uint64(len(p.holdsData))] {
				return false
			}
		}
		return true
	})
}
