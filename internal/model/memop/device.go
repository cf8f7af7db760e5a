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

// run returns the first lane of a mask and how many lanes from it on touch consecutive bytes.
func run(a *Access, lanes uint64, bytes int) (lane, count int) {
	lane = first(lanes)
	end := lane + bits.TrailingZeros64(^(lanes >> lane))
	next, want := lane+1, a.Addr[lane]+uint64(bytes)
	for next < end && a.Addr[next&63] == want {
		next++
		want += uint64(bytes)
	}
	return lane, next - lane
}

// fetch reads the access's device bytes into data, lane after lane. What a range check removed is zero.
func fetch(a *Access, mem Memory, data []byte, bytes int) error {
	for lanes := a.Global &^ a.Dropped; lanes != 0; {
		lane, count := run(a, lanes, bytes)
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
	for lanes := a.Global; lanes != 0; {
		lane, count := first(lanes), 1
		size := int(a.Bytes[lane])
		if a.Dropped>>lane&1 == 0 {
			lane, count = run(a, lanes&^a.Dropped, bytes)
			size = count * bytes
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
