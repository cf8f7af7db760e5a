package cu

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

const (
	scalarLineBytes = 64
	scalarWays      = 16
	codeWays        = 8
	noLine          = math.MaxUint64
)

// frontCaches are the instruction cache and the scalar cache, which two compute units share.
type frontCaches struct {
	// collected is the end of the last quantum in which the units took in the answers for the scalar cache.
	collected int64
	// newest is the scalar line that hit last, if its time is known, and newestFilled is that time. Most waves read the same arguments.
	newest             uint64
	newestFilled       fabric.Time
	code, data         cache.Array
	codeSets, dataSets uint64
	// filled is when the line in each slot of data passed L2.
	filled []fabric.Time
	stale  staleLines
}

func newFrontCaches(d *device.Device) *frontCaches {
	dataSets, codeSets := d.Scalar.Bytes/scalarLineBytes/scalarWays, d.ICache.Bytes/kernel.CodeLineBytes/codeWays
	f := &frontCaches{
		data: cache.NewArray(dataSets, scalarWays), dataSets: uint64(dataSets), filled: make([]fabric.Time, dataSets*scalarWays),
		codeSets: uint64(codeSets), newest: noLine,
	}
	f.stale = staleLines{
		holds:     func(offset uint64) bool { return f.data.Find(f.split(offset)) >= 0 },
		lineBytes: scalarLineBytes, capacity: dataSets * scalarWays,
	}
	return f
}

// split returns the set and tag of an address in the scalar cache.
func (f *frontCaches) split(addr uint64) (set int, tag uint32) {
	line := hbm.Offset(addr) / scalarLineBytes
	return int(line & (f.dataSets - 1)), uint32(line/f.dataSets) | 1<<31
}

// invalidate empties the scalar cache.
func (f *frontCaches) invalidate() {
	f.data.Clear()
	f.newest = noLine
	clear(f.stale.copies)
}

// beginLaunch leaves the caches as a launch finds them: scalar data is invalidated, but the start of the code is there.
// Only kernels that do not fit the instruction cache look their code up in it.
func (f *frontCaches) beginLaunch(k *kernel.Kernel) {
	if f.invalidate(); !k.Fetches {
		return
	}
	f.code = cache.NewArray(int(f.codeSets), codeWays)
	for offset := 0; offset < k.Device.ICache.Bytes; offset += kernel.CodeLineBytes {
		f.holdsCode(k.Address(k.Entry()) + uint64(offset))
	}
}

func (f *frontCaches) holdsCode(pc uint64) bool {
	tag := uint32(pc/kernel.CodeLineBytes) | 1<<31
	_, previous := f.code.Access(int(pc/kernel.CodeLineBytes&(f.codeSets-1)), tag)
	return previous == tag
}
