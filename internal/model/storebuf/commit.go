package storebuf

import (
	"cmp"
	"encoding/binary"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// Commit ends a quantum. It replays the log on the shared memory, and then writes back the lines with some numbers.
// It reports whether what any die sees may have changed in the quantum.
func (b *Buffer) Commit(writtenBack []uint64) (changed bool, err error) {
	changed, b.wrote, b.last = b.wrote, false, nil
	if b.lines.count == 0 {
		return changed, nil
	}
	data, updates, announced := b.data, b.updates, ^uint64(0)
	for _, e := range b.log {
		for at := e.addr / lineBytes; b.BeforeChange != nil && at*lineBytes < e.addr+uint64(e.length); at++ {
			if at != announced {
				b.BeforeChange(at * lineBytes)
				announced = at
			}
		}
		if !e.atomic {
			err, data = cmp.Or(err, b.memory.Write(e.addr, data[:e.length])), data[e.length:]
			continue
		}
		differs, failed := b.apply(&updates[0])
		if updates, changed = updates[1:], changed || differs; failed == nil && b.AfterAtomic != nil {
			failed = b.AfterAtomic(e.addr)
		}
		err = cmp.Or(err, failed)
	}
	b.forgetLog()
	for i, number := range writtenBack {
		// A line leaves long after it was written, when the host no longer has it at hand.
		const ahead = 8
		if later := b.lines.first(writtenBack[min(i+ahead, len(writtenBack)-1)]); later != nil {
			hostcpu.PrefetchValue(later)
		}
		if l := b.lines.find(number); l != nil {
			b.writeBack(l)
			changed = true
		}
	}
	return changed, err
}

// forgetLog leaves to memory the bytes that the log has brought there.
func (b *Buffer) forgetLog() {
	seen := ^uint64(0)
	for _, e := range b.log {
		for number := hbm.Line(e.addr); number <= hbm.Line(e.addr+uint64(e.length-1)); number++ {
			if number == seen {
				continue
			}
			seen = number
			if l := b.lines.find(number); l != nil {
				if l.own = l.dirty; l.own == (mask{}) {
					b.lines.remove(l)
				}
			}
		}
	}
	b.log, b.data, b.updates = b.log[:0], b.data[:0], b.updates[:0]
}

// WriteBackAll follows a Commit, and writes back every line.
func (b *Buffer) WriteBackAll() {
	for i := 0; b.lines.count > 0; i++ {
		for b.lines.buckets[i] != nil {
			b.writeBack(b.lines.buckets[i])
		}
	}
	// The host may free buffers before the next write.
	b.last, b.mapped = nil, hbm.Region{}
}

func (b *Buffer) writeBack(l *line) {
	if b.BeforeChange != nil {
		b.BeforeChange(l.addr)
	}
	for from, to := range l.dirty.runs {
		// This fails only if the host has freed the buffer since, and then nobody wants the bytes.
		_ = b.memory.Write(l.addr+uint64(from), l.data[from:to])
	}
	b.lines.remove(l)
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
