package bench

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Reader returns the buffer of an argument.
type Reader = func(arg int) ([]byte, error)

// expect compares every word of a buffer.
func expect(read Reader, arg int, want func(word int64) int64) error {
	data, err := read(arg)
	for i := 0; i < len(data)/4 && err == nil; i++ {
		if got, right := binary.LittleEndian.Uint32(data[4*i:]), uint32(want(int64(i))); got != right {
			err = fmt.Errorf("word %d of argument %d is %d, not %d", i, arg, got, right)
		}
	}
	return err
}

func (m Micro) verifyChase(read Reader) error {
	var end int64
	for range m.Steps {
		end = m.next(end)
	}
	return expect(read, outArg, func(int64) int64 { return end })
}

func (m Micro) verifyRead(read Reader) error {
	chunk := int64(m.Steps-1) * int64(m.Stride) & m.mask()
	return expect(read, outArg, func(thread int64) int64 {
		return (chunk*m.chunkBytes() + thread/64*4096 + thread%64*16 + 3072 + 12) / 4
	})
}

// visits counts how often the workgroups come to each chunk of the data.
func (m Micro) visits() []int64 {
	counts, dies := make([]int64, m.footprint()/m.chunkBytes()), int64(max(m.Dies, 1))
	for group := range int64(m.Groups) {
		if die := group % dies; die == 0 || !m.OneDie {
			for step := range int64(m.Steps) {
				counts[die*(m.mask()+1)+(group/dies+step*int64(m.Stride))&m.mask()]++
			}
		}
	}
	return counts
}

func (m Micro) verifyWrite(read Reader) error {
	visits, shift := m.visits(), bits.TrailingZeros64(uint64(m.chunkBytes()/4))
	return expect(read, 0, func(word int64) int64 {
		if visits[word>>shift] == 0 {
			return 0
		}
		word &= 1<<shift - 1
		return word/1024*64 + word%256/4 + 1
	})
}

func (m Micro) verifyAdd(read Reader) error {
	visits := m.visits()
	return expect(read, 0, func(word int64) int64 { return visits[word/int64(m.Threads)] })
}

func verifyLitmus(read Reader) error {
	_, err := StaleShare(read)
	return err
}

// StaleShare returns the share of the lines in which the readers of a Litmus still saw the old value.
func StaleShare(read Reader) (float64, error) {
	const stale, fresh = 1, 2
	data, err := read(outArg)
	if err != nil {
		return 0, err
	}
	counts := map[uint32]int{}
	for word := range slices.Chunk(data, 4) {
		counts[binary.LittleEndian.Uint32(word)]++
	}
	if lines := len(data) / 4; lines == 0 || counts[stale]+counts[fresh] != lines {
		return 0, errors.New("a reader gave up waiting for its writer, as it does if another program holds some of the CUs")
	}
	return float64(counts[stale]) / float64(len(data)/4), nil
}

// ReadingBytes is the size of what a workgroup of Clock or Load stores: a count of shader cycles, and one of the wall clock's ticks.
const ReadingBytes = 8

// Reading is how far the two clocks ran during a workgroup.
type Reading struct{ Cycles, Ticks uint32 }

// Readings returns those in which the wall clock ran.
func Readings(data []byte) (readings []Reading) {
	for pair := range slices.Chunk(data, ReadingBytes) {
		if r := (Reading{binary.LittleEndian.Uint32(pair), binary.LittleEndian.Uint32(pair[4:])}); r.Ticks > 0 {
			readings = append(readings, r)
		}
	}
	return readings
}

// Longest returns the reading of the workgroup that lasted longest, which alone spans the launch and sets its time. There must be one.
func Longest(readings []Reading) Reading {
	return slices.MaxFunc(readings, func(a, b Reading) int { return cmp.Compare(a.Ticks, b.Ticks) })
}
