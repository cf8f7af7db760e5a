// Package address works out where a wave's memory instructions go: the cache lines that they touch, the time that
// their lanes take in the address unit or the LDS banks, and whether they stay in bounds.
//
// It keeps no time of its own, so a compute unit and the untimed executor get the same answers from it.
package address

import (
	"slices"

	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Ideal names the limits that are lifted, to see what they cost.
type Ideal struct{ Banks, Coalescing bool }

// Unit serves the waves of one launch. One host thread uses it at a time.
type Unit struct {
	// Fault is the first thing that stopped a wave.
	Fault *kernel.Fault
	// LDSOverrun is the first access past the workgroup's LDS, which the hardware ignores.
	LDSOverrun *kernel.Fault
	// Read and Written hold the starts of the buffers that needed loads have read, and that stores and atomics have gone to.
	Read, Written []uint64
	// Access holds the lanes of the instruction that was located last.
	Access memop.Access

	kernel *kernel.Kernel
	memory *hbm.Memory
	l1     l1.Geometry
	ideal  Ideal
	// regions remembers the buffer that each memory instruction last touched.
	regions []hbm.Region
	// pattern serves the instructions whose patterns are not kept.
	pattern   Pattern
	offsets   wave.Vec
	bankCosts [256]knownCost
	temp      wave.Temp
}

// NewUnit returns a unit for a launch.
func NewUnit(k *kernel.Kernel, memory *hbm.Memory, ideal Ideal) *Unit {
	return &Unit{kernel: k, memory: memory, l1: l1.NewGeometry(k.Device), ideal: ideal, regions: make([]hbm.Region, k.MemoryOps)}
}

// Fail notes that a wave has stopped at an instruction, unless another did so first.
func (u *Unit) Fail(w *Wave, index int32, kind kernel.FaultKind, err error) {
	if u.Fault == nil {
		u.Fault = w.FaultAt(index, kind, err)
	}
}

// Execute moves the data of the instruction that was located last, and reports whether that worked.
func (u *Unit) Execute(w *Wave, m *kernel.MemoryOp, memory memop.Memory) bool {
	err := m.Execute(&w.State, &u.Access, memory)
	if err != nil {
		u.Fail(w, m.Index, kernel.MemoryFault, err)
	}
	return err == nil
}

// Touched reports whether a buffer is the one that some instruction used last.
func (u *Unit) Touched(buffer uint64) bool {
	return slices.ContainsFunc(u.regions, func(r hbm.Region) bool { return r.Start == buffer })
}
