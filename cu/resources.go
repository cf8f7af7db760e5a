package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

// resources is what a compute unit has free. A wave reserves a slot and registers of one SIMD, and frees them when it
// ends. A workgroup reserves LDS and a barrier, and frees them with its last wave.
//
// A wave's end is often known before its time has come, so what it frees waits in a list of releases until then.
type resources struct {
	simdFree [device.SIMDs]simdResources
	// lds is in bytes. groupReleases is in order of time.
	lds, barriers int
	groupReleases []groupRelease
	// fitsAt is the last answer of FitsAt, which holds for the kernel fitsFor.
	fitsAt  int64
	fitsFor *kernel.Kernel
}

type simdResources struct {
	vector, scalar int
	// slots lists the free ones, in the order in which they came free. releases is in order of time.
	slots    []uint8
	releases []waveRelease
}

type waveRelease struct {
	at             int64
	vector, scalar int32
	slot           uint8
}

type groupRelease struct {
	at            int64
	lds, barriers int32
}

// always is the time since which everything has been free on a unit that has just restarted.
const always = -Never

func (r *resources) reset(d *device.Device) {
	*r = resources{lds: d.LDS.Bytes, barriers: d.CU.Barriers}
	slots := make([]uint8, device.SIMDs*d.CU.WaveSlots)
	for i := range slots {
		slots[i] = uint8(i % d.CU.WaveSlots)
	}
	for i := range r.simdFree {
		r.simdFree[i] = simdResources{vector: d.CU.VectorRegisters, scalar: d.CU.ScalarRegisters, slots: slots[i*d.CU.WaveSlots:][:d.CU.WaveSlots]}
	}
}

// FitsAt returns the time from which a workgroup of a kernel is known to fit, or Never.
// Its waves must spread evenly over the SIMDs.
func (r *resources) FitsAt(k *kernel.Kernel) int64 {
	if r.fitsFor != k {
		r.fitsAt, r.fitsFor = r.findFit(&k.Occupancy.Allocation, k.WavesPerGroup), k
	}
	return r.fitsAt
}

func (r *resources) findFit(need *device.Allocation, waves int) int64 {
	at, lds, barriers := int64(always), r.lds, r.barriers
	for i := 0; lds < need.LDS || barriers < need.Barriers; i++ {
		if i == len(r.groupReleases) {
			return Never
		}
		next := r.groupReleases[i]
		at, lds, barriers = next.at, lds+int(next.lds), barriers+int(next.barriers)
	}
	each, extra := waves/device.SIMDs, waves%device.SIMDs
	for i := 0; each > 0 && i < device.SIMDs && at != Never; i++ {
		at = max(at, r.simdFree[i].fitsAt(need, each))
	}
	if extra == 0 || at == Never {
		return at
	}
	var oneMore [device.SIMDs]int64
	for i := range oneMore {
		oneMore[i] = r.simdFree[i].fitsAt(need, each+1)
	}
	slices.Sort(oneMore[:])
	return max(at, oneMore[extra-1])
}

// fitsAt returns the time from which a SIMD has the slots and registers for some waves, or Never.
func (s *simdResources) fitsAt(need *device.Allocation, waves int) int64 {
	at, slots, vector, scalar := int64(always), len(s.slots), s.vector, s.scalar
	for i := 0; slots < waves || vector < waves*need.VectorRegisters || scalar < waves*need.ScalarRegisters; i++ {
		if i == len(s.releases) {
			return Never
		}
		next := &s.releases[i]
		at, slots, vector, scalar = next.at, slots+1, vector+int(next.vector), scalar+int(next.scalar)
	}
	return at
}

// reserveGroup takes the LDS and barrier of a workgroup that fits at a time. It returns the SIMDs in the order in which
// they take its waves: first those with room for the most, and among equals from the SIMD first on.
func (r *resources) reserveGroup(need *device.Allocation, at int64, first int) (order [device.SIMDs]int) {
	due := 0
	for ; due < len(r.groupReleases) && r.groupReleases[due].at <= at; due++ {
		r.lds, r.barriers = r.lds+int(r.groupReleases[due].lds), r.barriers+int(r.groupReleases[due].barriers)
	}
	r.groupReleases = r.groupReleases[:copy(r.groupReleases, r.groupReleases[due:])]
	r.lds, r.barriers, r.fitsFor = r.lds-need.LDS, r.barriers-need.Barriers, nil
	var waves [device.SIMDs]int
	for i := range order {
		s := (first + i) % device.SIMDs
		waves[s] = r.simdFree[s].capacity(need, at)
		j := i
		for ; j > 0 && waves[order[j-1]] < waves[s]; j-- {
			order[j] = order[j-1]
		}
		order[j] = s
	}
	return order
}

// capacity takes back what has been released by a time, and returns how many waves then fit.
func (s *simdResources) capacity(need *device.Allocation, at int64) int {
	due := 0
	for ; due < len(s.releases) && s.releases[due].at <= at; due++ {
		next := &s.releases[due]
		s.slots, s.vector, s.scalar = append(s.slots, next.slot), s.vector+int(next.vector), s.scalar+int(next.scalar)
	}
	s.releases = s.releases[:copy(s.releases, s.releases[due:])]
	waves := len(s.slots)
	for waves*need.VectorRegisters > s.vector || waves*need.ScalarRegisters > s.scalar {
		waves--
	}
	return waves
}

// reserveWave takes a wave's registers and the slot that has been free for longest. A kernel keeps to as many
// of the lowest slots as it can fill, where it has the choice, so that its scratch stays in one place.
func (s *simdResources) reserveWave(o *device.Occupancy) uint8 {
	i := max(slices.IndexFunc(s.slots, func(slot uint8) bool { return int(slot) < o.SlotsPerSIMD }), 0)
	slot := s.slots[i]
	s.slots = s.slots[:i+copy(s.slots[i:], s.slots[i+1:])]
	s.vector, s.scalar = s.vector-o.Allocation.VectorRegisters, s.scalar-o.Allocation.ScalarRegisters
	return slot
}

func (r *resources) releaseWave(simd, slot uint8, held *device.Allocation, at int64) {
	list := r.simdFree[simd].releases
	list = append(list, waveRelease{at, int32(held.VectorRegisters), int32(held.ScalarRegisters), slot})
	for i := len(list) - 1; i > 0 && list[i-1].at > at; i-- {
		list[i], list[i-1] = list[i-1], list[i]
	}
	r.simdFree[simd].releases, r.fitsFor = list, nil
}

func (r *resources) releaseGroup(held *device.Allocation, at int64) {
	list := r.groupReleases
	list = append(list, groupRelease{at, int32(held.LDS), int32(held.Barriers)})
	for i := len(list) - 1; i > 0 && list[i-1].at > at; i-- {
		list[i], list[i-1] = list[i-1], list[i]
	}
	r.groupReleases, r.fitsFor = list, nil
}
