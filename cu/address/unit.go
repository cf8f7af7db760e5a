// Package address works out where a wave's memory instructions go: the cache lines that they touch, the time that
// their lanes take in the address unit or the LDS banks, and whether they stay in bounds.
//
// It keeps no time of its own, so a compute unit and the untimed executor get the same answers from it.
package address

import (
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
	// Strict has the unit note in Slack an access past the end of a buffer that stays within its last page, and so does not fault.
	Strict bool
	Slack  *kernel.Fault
	// Read and Written hold the starts of the buffers that needed loads have read, and that stores and atomics have gone to.
	Read, Written []uint64
	// Access holds the lanes of the instruction that was located last.
	Access memop.Access

	kernel *kernel.Kernel
	memory *hbm.Memory
	l1     l1.Geometry
	ideal  Ideal
	// targets has an entry for each memory instruction.
	targets []target
	// pattern serves the instructions whose patterns are not kept.
	pattern   Pattern
	gathered  []run
	offsets   wave.Vec
	bankCosts [256]knownCost
	// temp is allocated apart, which aligns it for the host's vector instructions.
	temp *wave.Temp
}

// target is the buffer that a memory instruction last touched, with the lanes of all its executions.
type target struct {
	hbm.Region
	Lanes
	// descriptor is the base of the last buffer descriptor whose range check dropped lanes.
	descriptor uint64
}

// Lanes counts the active lanes that reached memory, and those that a buffer descriptor's range check dropped whole.
type Lanes struct{ Reached, Dropped int64 }

// AddLanes adds the lanes of the vector memory instructions so far to counts that are kept by the start of their buffer.
// Those of a descriptor that points into no buffer are counted at 0.
func (u *Unit) AddLanes(byBuffer map[uint64]Lanes) {
	for _, t := range u.targets {
		if t.Start == 0 {
			t.Region, _ = u.memory.Find(t.descriptor)
		}
		byBuffer[t.Start] = Lanes{byBuffer[t.Start].Reached + t.Reached, byBuffer[t.Start].Dropped + t.Dropped}
	}
}

// BufferOf returns the start of the buffer that an instruction touched last, or 0.
func (u *Unit) BufferOf(m *kernel.MemoryOp) uint64 { return u.targets[m.Number].Start }

// NewUnit returns a unit for a launch.
func NewUnit(k *kernel.Kernel, memory *hbm.Memory, ideal Ideal) *Unit {
	return &Unit{kernel: k, memory: memory, l1: l1.NewGeometry(k.Device), ideal: ideal, targets: make([]target, k.MemoryOps), temp: new(wave.Temp)}
}

// Reset prepares the unit for another launch of its kernel, whose buffers may be others.
func (u *Unit) Reset() {
	u.Fault, u.LDSOverrun, u.Slack, u.Read, u.Written = nil, nil, nil, u.Read[:0], u.Written[:0]
	clear(u.targets)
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
