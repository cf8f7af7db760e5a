package memop

import (
	"math/bits"
	"unsafe"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// widest is the most bytes that one lane moves.
const widest = 16

// packed[n] holds the offsets of lanes that lie n bytes apart.
var packed = func() (table [widest + 1][wave.Lanes]uint32) {
	for bytes := range table {
		for lane := range wave.Lanes {
			table[bytes][lane] = uint32(lane * bytes)
		}
	}
	return table
}()

// staging returns room for every lane's bytes on their way to or from device memory.
// A local array would escape through the Memory interface.
func staging(s *wave.State, bytes int) []byte {
	return (*[wave.Lanes * widest]byte)(unsafe.Pointer(&s.Temp.Vec))[:wave.Lanes*bytes]
}

// bytesOf returns a register as it would lie in memory, since every supported host is little-endian.
func bytesOf(register *wave.Vec) []byte { return (*[4 * wave.Lanes]byte)(unsafe.Pointer(register))[:] }

// run returns the first lane of a mask and how many lanes from it on touch consecutive bytes, given their RunStarts.
func run(lanes, starts uint64) (lane, count int) {
	lane = first(lanes)
	return lane, min(1+bits.TrailingZeros64(starts>>lane>>1), wave.Lanes-lane)
}

// fetch reads the access's device bytes into data, lane after lane. What a range check removed is zero.
func fetch(a *Access, mem Memory, data []byte, bytes int) error {
	const fewRuns = 4
	lanes := a.Global &^ a.Dropped
	starts := a.RunStarts(lanes, bytes)
	if bits.OnesCount64(lanes&starts) > fewRuns {
		if backed, ok := mem.(Backed); ok {
			lanes = fetchScattered(a, backed, lanes, data, bytes)
			starts |= ^lanes
		}
	}
	for lanes != 0 {
		lane, count := run(lanes, starts)
		lanes &= allLanes << (lane + count)
		dst := data[lane*bytes : (lane+count)*bytes]
		if err := mem.Read(a.Addr[lane], dst); err != nil {
			return err
		}
		for ; lanes != 0 && a.Addr[first(lanes)] == a.Addr[lane]; lanes &= lanes - 1 {
			copy(data[first(lanes)*bytes:], dst[:bytes])
		}
	}
	for lanes := a.Dropped; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		dst := data[lane*bytes:][:bytes]
		clear(dst)
		if kept := a.Bytes[lane]; kept > 0 {
			if err := mem.Read(a.Addr[lane], dst[:kept]); err != nil {
				return err
			}
		}
	}
	return nil
}

// send writes data, lane after lane, to the access's device addresses.
func send(a *Access, mem Memory, data []byte, bytes int) error {
	starts := a.RunStarts(a.Global&^a.Dropped, bytes)
	for lanes := a.Global; lanes != 0; {
		lane, count := run(lanes, starts)
		size := count * bytes
		if a.Dropped>>lane&1 != 0 {
			size = int(a.Bytes[lane])
		}
		lanes &= allLanes << (lane + count)
		if err := mem.Write(a.Addr[lane], data[lane*bytes:][:size]); err != nil {
			return err
		}
	}
	return nil
}

// transport carries the lanes' bytes to or from device memory, as fetch and send do.
type transport func(s *wave.State, a *Access, mem Memory, data []byte, bytes int) error

func fetchLinear(_ *wave.State, a *Access, mem Memory, data []byte, bytes int) error {
	return fetch(a, mem, data, bytes)
}

func sendLinear(_ *wave.State, a *Access, mem Memory, data []byte, bytes int) error {
	return send(a, mem, data, bytes)
}
