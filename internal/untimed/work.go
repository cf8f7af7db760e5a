package untimed

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
)

// Feature names one measure of what waves ask of the GPU.
type Feature uint8

// The features.
const (
	Instructions Feature = iota
	Waves
	// LeastCycles is the time that the waves need even if nothing holds them up.
	LeastCycles
	MatrixCycles
	VALUCycles
	// LDSCycles includes bank conflicts, and AddressCycles those of L1's sets.
	LDSCycles
	AddressCycles
	// Accesses counts scalar and vector memory instructions.
	Accesses
	// Fences counts those of them that write back or invalidate L2.
	Fences
	// LoadedLines and StoredLines count the cache lines of each access. Atomics count as stores.
	LoadedLines
	StoredLines
	// HottestAtomics counts the atomic operands that went to the busiest of a few groups of lines.
	HottestAtomics
	// DistinctLines estimates, from a sample, how many different lines there were.
	DistinctLines
	// code and the features after it split the instructions by where in the kernel they lie.
	code

	// Features is the number of features.
	Features = code + 1<<codeBits
	codeBits = 3
)

// Work holds the amount of each Feature.
type Work [Features]float64

// Add adds a multiple of other to w.
func (w *Work) Add(other *Work, times float64) {
	for i, n := range other {
		w[i] += float64(n * times)
	}
}

// Code returns the instructions by where in the kernel they lie.
func (w *Work) Code() []float64 { return w[code:] }

// Touch is a sampled access, which stands for Lines lines. Key is the same wherever the same data is accessed.
type Touch struct {
	Key   uint32
	Lines int32
}

// SampledAccesses returns one in how many accesses is followed to count distinct lines. A larger GPU has more of them at once.
func SampledAccesses(d *device.Device) int { return max(d.CUs()/16, 1) }

// tally gathers the part of a Work that depends on addresses.
type tally struct {
	waves, ldsCycles, addressCycles, loaded, stored int64
	atomics                                         [128]int64
	hasAtomics                                      bool
	// touches lists the sampled accesses whose keys are new since the last TakeWork.
	touches []Touch
}

const seenKeys = 1 << 15

// seenKey says in which period between two calls of TakeWork a key was last met.
type seenKey struct{ key, period uint32 }

// chosenAccess is the hash of the first line of an access that is followed, with its number of lines.
type chosenAccess struct {
	hash  uint64
	lines int
}

// sample follows an access that starts at an address, if its hash is among the chosen ones.
// The host cannot predict that, so the access is put in a queue without a branch.
func (e *Executor) sample(addr uint64, lines int) {
	hash := (addr >> cache.LineShift) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xbf58476d1ce4e5b9
	_, passedOver := bits.Sub64(e.sampledBelow, hash, 0)
	e.chosen[e.queued] = chosenAccess{hash, lines}
	if e.queued += 1 - int(passedOver); e.queued == len(e.chosen) {
		e.followChosen()
	}
}

func (e *Executor) followChosen() {
	for _, a := range e.chosen[:e.queued] {
		now := seenKey{uint32(a.hash>>24) ^ uint32(a.hash>>56), e.period}
		if seen := &e.seen[now.key%seenKeys]; *seen != now {
			*seen, e.touches = now, append(e.touches, Touch{now.key, int32(a.lines * e.sampled)})
		}
	}
	e.queued = 0
}

func (e *Executor) countAtomic(p *address.Pattern, shift uint64) {
	e.lines, e.hasAtomics = p.AppendLines(e.lines[:0], shift), true
	for _, line := range e.lines {
		e.atomics[line.Number()*0x9e3779b97f4a7c15>>32%uint64(len(e.atomics))] += max(int64(p.Lanes)/int64(len(e.lines)), 1)
	}
}

// TakeWork returns what the waves have done since the last call, with the distinct ones of its sampled accesses.
// Those are valid until the executor runs again. If executions is not nil, it adds to each instruction's count there.
func (e *Executor) TakeWork(executions []int64) (w Work, touches []Touch) {
	e.followChosen()
	for _, b := range e.ran {
		w.Add(&b.work, float64(b.runs))
		for i := b.first; executions != nil && i <= b.last.Index; i++ {
			executions[i] += b.runs
		}
		b.runs = 0
	}
	for _, part := range e.parts {
		w[Instructions] += float64(part.end - part.first)
		for i := part.first; executions != nil && i < part.end; i++ {
			executions[i]++
		}
	}
	w[Waves], w[LDSCycles], w[AddressCycles] = float64(e.waves), float64(e.ldsCycles), float64(e.addressCycles)
	if w[LoadedLines], w[StoredLines] = float64(e.loaded), float64(e.stored); e.hasAtomics {
		w[HottestAtomics] = float64(slices.Max(e.atomics[:]))
	}
	for _, t := range e.touches {
		w[DistinctLines] += float64(t.Lines)
	}
	touches = e.touches
	e.tally, e.ran, e.parts = tally{touches: touches[:0]}, e.ran[:0], e.parts[:0]
	e.period++
	return w, touches
}

// Length is a rough measure of how long waves take for some work, in cycles. It serves only to compare waves.
func (w *Work) Length() float64 {
	return w[LeastCycles] + w[LDSCycles] + float64(lineCycles*(w[LoadedLines]+w[StoredLines]))
}

// lineCycles is about what a cache line takes of a CU's share of the fabric.
const lineCycles = 8
