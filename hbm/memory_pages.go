package hbm

import (
	"errors"
	"sync/atomic"
)

const (
	pageBytes  = 4 << 10
	blockBytes = 2 << 20
)

type (
	memoryPage [pageBytes]byte
	pageBlock  [blockBytes / pageBytes]atomic.Pointer[memoryPage]
)

// Read copies device memory to dst. Touching an unmapped page is an error.
func (m *Memory) Read(addr uint64, dst []byte) error {
	if page, at := m.page(addr), int(addr%pageBytes); page != nil && at+len(dst) <= pageBytes {
		copy(dst, page[at:])
		return nil
	}
	for len(dst) > 0 {
		n := min(len(dst), pageBytes-int(addr%pageBytes))
		if page := m.page(addr); page != nil {
			copy(dst[:n], page[addr%pageBytes:])
		} else if err := m.readUnwritten(addr, dst[:n]); err != nil {
			return err
		}
		addr, dst = addr+uint64(n), dst[n:]
	}
	return nil
}

// Write copies src to device memory. Touching an unmapped page is an error, and the bytes before it are written.
func (m *Memory) Write(addr uint64, src []byte) error {
	for len(src) > 0 {
		page := m.page(addr)
		if page == nil {
			b := m.bufferAt(addr)
			if b == nil {
				return errors.New(m.Describe(addr))
			}
			page = m.materialize(b, addr)
		}
		n := copy(page[addr%pageBytes:], src)
		addr, src = addr+uint64(n), src[n:]
	}
	return nil
}

// PageBytes is the size of a page.
const PageBytes = pageBytes

// Page returns the page that holds an address, for writing, or nil if that is in no buffer.
func (m *Memory) Page(addr uint64) *[PageBytes]byte {
	page := m.page(addr)
	if page == nil {
		if b := m.bufferAt(addr); b != nil {
			page = m.materialize(b, addr)
		}
	}
	return (*[PageBytes]byte)(page)
}

// WrittenPage returns the page that holds an address, or nil if nothing has been written to it.
func (m *Memory) WrittenPage(addr uint64) *[PageBytes]byte { return (*[PageBytes]byte)(m.page(addr)) }

// StartsZero reports whether an address lies in a buffer whose first contents are zeros.
func (m *Memory) StartsZero(addr uint64) bool {
	b := m.bufferAt(addr)
	return b != nil && b.fill == nil
}

// Attach makes a buffer's first pages the caller's own memory, which must last until the buffer is freed.
func (m *Memory) Attach(start uint64, pages []byte) {
	for at := 0; at+pageBytes <= len(pages); at += pageBytes {
		m.slot(start + uint64(at)).Store((*memoryPage)(pages[at:]))
	}
}

// slot returns the entry of the page table for an address in a buffer.
func (m *Memory) slot(addr uint64) *atomic.Pointer[memoryPage] {
	entry := &m.blocks[windowOf(addr)][Offset(addr)/blockBytes]
	if entry.Load() == nil {
		entry.CompareAndSwap(nil, new(pageBlock))
	}
	return &entry.Load()[addr%blockBytes/pageBytes]
}

func (m *Memory) page(addr uint64) *memoryPage {
	window, index := windowOf(addr), Offset(addr)/blockBytes
	if window >= windows || index >= uint64(len(m.blocks[window])) {
		return nil
	}
	block := m.blocks[window][index].Load()
	if block == nil {
		return nil
	}
	return block[addr%blockBytes/pageBytes].Load()
}

// readUnwritten reads within one page that nothing has written to.
func (m *Memory) readUnwritten(addr uint64, dst []byte) error {
	b := m.bufferAt(addr)
	switch {
	case b == nil:
		return errors.New(m.Describe(addr))
	case b.fill == nil:
		clear(dst)
	default:
		b.readGenerated(addr, dst)
	}
	return nil
}

func (b *allocation) firstContents(zeroed []byte, addr uint64) {
	if b.fill != nil && addr < b.End {
		b.fill(zeroed[:min(uint64(len(zeroed)), b.End-addr)], int64(addr-b.Start))
	}
}

// materialize gives a page its bytes before the first write to it.
func (m *Memory) materialize(b *allocation, addr uint64) *memoryPage {
	page := new(memoryPage)
	b.firstContents(page[:], addr-addr%pageBytes)
	slot := m.slot(addr)
	slot.CompareAndSwap(nil, page)
	return slot.Load()
}

func (m *Memory) dropPages(r Region) {
	for addr := r.Start; addr < r.Mapped; {
		entry := &m.blocks[windowOf(addr)][Offset(addr)/blockBytes]
		end := min(addr-addr%blockBytes+blockBytes, r.Mapped)
		if block := entry.Load(); block != nil && end-addr < blockBytes {
			for ; addr < end; addr += pageBytes {
				block[addr%blockBytes/pageBytes].Store(nil)
			}
		} else {
			entry.Store(nil)
		}
		addr = end
	}
}
