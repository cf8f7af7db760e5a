package values

import (
	"errors"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// A worker's share of a batch should have no more than batchBytes of stores, and batchUpdates atomics.
const batchBytes, batchUpdates = 1 << 15, 1 << 13

// view is memory as one worker sees it during a batch: as it was at the start, with the worker's own stores on top.
// Few stores are ever read back, so they are only logged until a read comes near one.
type view struct {
	memory *hbm.Memory
	// log lists the stores that came after those in older, and data holds their bytes one after another.
	log   []store
	data  []byte
	older overlay
	// updates holds atomics, which nothing may look at before they are committed.
	updates []memop.Update
	// stored and updated list the buffers that have had stores and atomics in this batch.
	stored, updated []extent
	// shared says that a wave has asked for the result of an atomic, which depends on the other workers.
	shared bool
}

type store struct {
	addr  uint64
	bytes int
}

// extent is a buffer, with the range of addresses in it that has been written.
type extent struct {
	hbm.Region
	from, to uint64
}

func (v *view) clear() {
	v.older.clear()
	v.log, v.data, v.updates, v.stored, v.updated = v.log[:0], v.data[:0], v.updates[:0], v.stored[:0], v.updated[:0]
}

// load returns how much the view holds, as a share of what it should.
func (v *view) load() float64 {
	return max(float64(len(v.data)+lineBytes*len(v.older.lines))/batchBytes, float64(len(v.updates))/batchUpdates)
}

func overlaps(written []extent, from, to uint64) bool {
	for i := range written {
		if from < written[i].to && written[i].from < to {
			return true
		}
	}
	return false
}

// note adds a range of addresses to what has been written.
func (v *view) note(written *[]extent, from, to uint64) error {
	for i := range *written {
		if e := &(*written)[i]; from-e.Start < e.Mapped-e.Start {
			e.from, e.to = min(e.from, from), max(e.to, to)
			return nil
		}
	}
	r, ok := v.memory.Find(from)
	if !ok {
		return errors.New(v.memory.Describe(from))
	}
	*written = append(*written, extent{r, from, to})
	return nil
}

func (v *view) refuse() error {
	v.shared = true
	return errInTurn
}

// drain hands the logged stores on, in their order.
func (v *view) drain(write func(addr uint64, src []byte) error) error {
	data := v.data
	for _, s := range v.log {
		if err := write(s.addr, data[:s.bytes]); err != nil {
			return err
		}
		data = data[s.bytes:]
	}
	v.log, v.data = v.log[:0], v.data[:0]
	return nil
}

func (v *view) Read(addr uint64, dst []byte) error {
	end := addr + uint64(len(dst))
	if overlaps(v.updated, addr, end) {
		return v.refuse()
	}
	if err := v.memory.Read(addr, dst); err != nil || !overlaps(v.stored, addr, end) {
		return err
	}
	err := v.drain(v.older.write)
	v.older.read(addr, dst)
	return err
}

func (v *view) Backing(start, end uint64) *hbm.Memory {
	if overlaps(v.stored, start, end) || overlaps(v.updated, start, end) {
		return nil
	}
	return v.memory
}

func (v *view) Write(addr uint64, src []byte) error {
	end := addr + uint64(len(src))
	if len(src) == 0 {
		return nil
	} else if overlaps(v.updated, addr, end) {
		return v.refuse()
	}
	if len(v.data) > 128*batchBytes {
		// A workgroup that writes the same bytes again and again must not fill the host's memory.
		if err := v.drain(v.older.write); err != nil {
			return err
		}
	}
	if last := len(v.log) - 1; last >= 0 && v.log[last].addr+uint64(v.log[last].bytes) == addr {
		v.log[last].bytes += len(src)
	} else {
		v.log = append(v.log, store{addr, len(src)})
	}
	v.data = append(v.data, src...)
	return v.note(&v.stored, addr, end)
}

func (v *view) Update(u memop.Update) error {
	// The bound is for a single workgroup that goes on and on.
	if u.Low != nil || len(v.updates) > 64*batchUpdates {
		return v.refuse()
	}
	v.updates = append(v.updates, u)
	return v.note(&v.updated, u.Addr, u.Addr+uint64(u.Bytes))
}

// commit takes the batch's stores to memory, and then its atomics, none of which came before a store to the same bytes.
func (v *view) commit(j *journal) error {
	defer v.clear()
	err := errors.Join(v.older.each(j.write), v.drain(j.write))
	for i := 0; i < len(v.updates) && err == nil; i++ {
		err = j.update(&v.updates[i])
	}
	return err
}
