// Package storebuf lets the dies run on separate host threads against one memory.
//
// During a quantum a die sees memory as it was at the start, with its own writes on top.
// The writes are logged, and replayed die after die when all have stopped, so no result
// depends on how the threads interleave.
package storebuf

import (
	"encoding/binary"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

const lineBytes = 128

type line = [lineBytes]byte

// Buffer is one die's view of memory. It implements memop.Memory.
type Buffer struct {
	// AfterAtomic, if set, is called as soon as an atomic is committed. That lets the host answer a kernel that rings its doorbell.
	AfterAtomic func(addr uint64) error

	memory *hbm.Memory
	// written indexes lines, the die's copies of what it has written to. filter has a bit set for
	// each of them, which keeps most reads away from the map.
	written map[uint64]int32
	lines   []line
	filter  [1024]uint64
	// The log: each entry is the next bytes of data, or the next of updates if it has no length.
	log     []entry
	data    []byte
	updates []memop.Update
}

type entry struct {
	addr   uint64
	length int
}

// New returns a view with nothing written.
func New(memory *hbm.Memory) *Buffer { return &Buffer{memory: memory, written: map[uint64]int32{}} }

func (b *Buffer) filterBit(number uint64) (word *uint64, bit uint64) {
	hash := number * 0x9e3779b97f4a7c15 >> 48
	return &b.filter[hash/64], 1 << (hash % 64)
}

func (b *Buffer) find(number uint64) *line {
	if word, bit := b.filterBit(number); *word&bit != 0 {
		if index, ok := b.written[number]; ok {
			return &b.lines[index]
		}
	}
	return nil
}

// Read copies memory to dst.
func (b *Buffer) Read(addr uint64, dst []byte) error {
	if err := b.memory.Read(addr, dst); err != nil || len(b.lines) == 0 {
		return err
	}
	for len(dst) > 0 {
		n := min(len(dst), lineBytes-int(addr%lineBytes))
		if own := b.find(addr / lineBytes); own != nil {
			copy(dst[:n], own[addr%lineBytes:])
		}
		addr, dst = addr+uint64(n), dst[n:]
	}
	return nil
}

// Write stores src. Other dies see it after Commit.
func (b *Buffer) Write(addr uint64, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	if err := b.overlay(addr, src); err != nil {
		return err
	}
	b.log, b.data = append(b.log, entry{addr, len(src)}), append(b.data, src...)
	return nil
}

func (b *Buffer) overlay(addr uint64, src []byte) error {
	for len(src) > 0 {
		number := addr / lineBytes
		own := b.find(number)
		if own == nil {
			b.lines = append(b.lines, line{})
			own = &b.lines[len(b.lines)-1]
			if err := b.memory.Read(number*lineBytes, own[:]); err != nil {
				return err
			}
			word, bit := b.filterBit(number)
			*word |= bit
			b.written[number] = int32(len(b.lines) - 1)
		}
		n := copy(own[addr%lineBytes:], src)
		addr, src = addr+uint64(n), src[n:]
	}
	return nil
}

// Update logs an atomic, whose old value is delivered by Commit. Until then the die sees its own effect alone.
func (b *Buffer) Update(u memop.Update) error {
	var value [8]byte
	if err := b.Read(u.Addr, value[:u.Bytes]); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(value[:], u.Apply(binary.LittleEndian.Uint64(value[:]), u.A, u.B))
	b.log, b.updates = append(b.log, entry{addr: u.Addr}), append(b.updates, u)
	return b.overlay(u.Addr, value[:u.Bytes])
}

// Commit replays the log on the shared memory, and reports whether that may have changed it.
func (b *Buffer) Commit() (changed bool, err error) {
	if len(b.log) == 0 {
		return false, nil
	}
	data, updates := b.data, b.updates
	for _, e := range b.log {
		differs := true
		if e.length > 0 {
			err, data = b.memory.Write(e.addr, data[:e.length]), data[e.length:]
		} else {
			differs, err = b.apply(&updates[0])
			if updates = updates[1:]; err == nil && b.AfterAtomic != nil {
				err = b.AfterAtomic(e.addr)
			}
		}
		if err != nil {
			return changed, err
		}
		changed = changed || differs
	}
	b.log, b.data, b.updates, b.lines = b.log[:0], b.data[:0], b.updates[:0], b.lines[:0]
	clear(b.written)
	clear(b.filter[:])
	return changed, nil
}

func (b *Buffer) apply(u *memop.Update) (changed bool, err error) {
	var value [8]byte
	if err := b.memory.Read(u.Addr, value[:u.Bytes]); err != nil {
		return false, err
	}
	old := binary.LittleEndian.Uint64(value[:])
	if u.Low != nil {
		*u.Low = uint32(old)
	}
	if u.High != nil {
		*u.High = uint32(old >> 32)
	}
	updated := u.Apply(old, u.A, u.B)
	binary.LittleEndian.PutUint64(value[:], updated)
	return (updated^old)<<(64-8*u.Bytes) != 0, b.memory.Write(u.Addr, value[:u.Bytes])
}
