package values

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// mostSparePages bounds the host memory that a journal keeps between launches, to 256 MiB.
const mostSparePages = 1 << 16

type page = [hbm.PageBytes]byte

// unwritten is what a page holds before its first write.
var unwritten page

// journal writes to device memory, and keeps each page as it was before its first change, so that a launch can be undone.
// It serves one launch after another, which saves them from allocating its storage.
type journal struct {
	memory *hbm.Memory
	// buffers lists those that have changed.
	buffers []*changedBuffer
	saved   []savedPage
	spare   []*page
	// changes counts the writes that changed anything.
	changes int64
	// open is the page that was saved last, which further writes often go to.
	open savedPage
}

type changedBuffer struct {
	hbm.Region
	// saved has a bit for each page.
	saved []uint64
}

// savedPage is a page of device memory and its earlier contents, which are nil if they were all zeros.
type savedPage struct {
	addr        uint64
	now, before *page
}

// undo takes back the writes since the last forget.
func (j *journal) undo() {
	for _, p := range j.saved {
		if p.before != nil {
			*p.now = *p.before
		} else {
			*p.now = page{}
		}
	}
	j.forget()
}

func (j *journal) forget() {
	for _, p := range j.saved {
		if p.before != nil && len(j.spare) < mostSparePages {
			j.spare = append(j.spare, p.before)
		}
	}
	clear(j.saved)
	j.saved, j.buffers, j.open = j.saved[:0], nil, savedPage{}
}

func (j *journal) changed() (starts []uint64) {
	for _, b := range j.buffers {
		starts = append(starts, b.Start)
	}
	return starts
}

// holds reports whether memory already has some bytes, which lie within one page. It gives no page its storage.
func (j *journal) holds(addr uint64, src []byte) bool {
	p := j.memory.WrittenPage(addr)
	if p == nil {
		if !j.memory.StartsZero(addr) {
			return false
		}
		p = &unwritten
	}
	return bytes.Equal(p[addr%hbm.PageBytes:][:len(src)], src)
}

func (j *journal) write(addr uint64, src []byte) error {
	for len(src) > 0 {
		n := min(hbm.PageBytes-int(addr%hbm.PageBytes), len(src))
		if !j.holds(addr, src[:n]) {
			p, err := j.change(addr)
			if err != nil {
				return err
			}
			copy(p[addr%hbm.PageBytes:], src)
		}
		addr, src = addr+uint64(n), src[n:]
	}
	return nil
}

// update applies an atomic, which is aligned and so lies within one page.
func (j *journal) update(u *memop.Update) error {
	p := j.memory.Page(u.Addr)
	if p == nil {
		return errors.New(j.memory.Describe(u.Addr))
	}
	at, le := p[u.Addr%hbm.PageBytes:], binary.LittleEndian
	old := uint64(le.Uint32(at))
	if u.Bytes == 8 {
		old = le.Uint64(at)
	}
	if u.Low != nil {
		*u.Low = uint32(old)
	}
	if u.High != nil {
		*u.High = uint32(old >> 32)
	}
	updated := u.Apply(old, u.A, u.B)
	if (updated^old)<<(64-8*u.Bytes) == 0 {
		return nil
	}
	_, err := j.change(u.Addr)
	if u.Bytes == 8 {
		le.PutUint64(at, updated)
	} else {
		le.PutUint32(at, uint32(updated))
	}
	return err
}

// change returns the page of an address that is about to change, and saves it unless that has been done.
func (j *journal) change(addr uint64) (*page, error) {
	j.changes++
	if addr -= addr % hbm.PageBytes; addr == j.open.addr && j.open.now != nil {
		return j.open.now, nil
	}
	p := j.memory.Page(addr)
	if p == nil {
		return nil, errors.New(j.memory.Describe(addr))
	}
	j.open = savedPage{addr: addr, now: p}
	b := j.bufferAt(addr)
	number := (addr - b.Start) / hbm.PageBytes
	word, bit := &b.saved[number/64], uint64(1)<<(number%64)
	if *word&bit != 0 {
		return p, nil
	}
	if *word |= bit; *p != unwritten {
		if n := len(j.spare); n > 0 {
			j.open.before, j.spare = j.spare[n-1], j.spare[:n-1]
		} else {
			j.open.before = new(page)
		}
		*j.open.before = *p
	}
	j.saved = append(j.saved, j.open)
	return p, nil
}

func (j *journal) bufferAt(addr uint64) *changedBuffer {
	for _, b := range j.buffers {
		if addr-b.Start < b.Mapped-b.Start {
			return b
		}
	}
	r, _ := j.memory.Find(addr)
	j.buffers = append(j.buffers, &changedBuffer{r, make([]uint64, (r.Mapped-r.Start)/hbm.PageBytes/64+1)})
	return j.buffers[len(j.buffers)-1]
}
