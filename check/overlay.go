package check

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/hostcall"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

const pageBytes = 4096

// overlay is device memory with the kernel's stores kept aside. Bounds are checked before it is
// reached, so an unmapped page just reads as zeros and takes no writes.
type overlay struct {
	base  *hbm.Memory
	host  *hostcall.Host
	pages map[uint64]*[pageBytes]byte
	// written holds the starts of the buffers that those pages lie in.
	written []uint64
	// version counts the stores that changed something.
	version int64
	// recent is the last buffer found.
	recent hbm.Region
}

func newOverlay(base *hbm.Memory, host *hostcall.Host) *overlay {
	return &overlay{base: base, host: host, pages: map[uint64]*[pageBytes]byte{}}
}

func (o *overlay) Read(addr uint64, dst []byte) error {
	for len(dst) > 0 {
		part := dst[:min(len(dst), pageBytes-int(addr%pageBytes))]
		if page := o.pages[addr/pageBytes]; page != nil {
			copy(part, page[addr%pageBytes:])
		} else if _, mapped := o.find(addr); !mapped {
			clear(part)
		} else if err := o.base.Read(addr, part); err != nil {
			return err
		}
		addr, dst = addr+uint64(len(part)), dst[len(part):]
	}
	return nil
}

func (o *overlay) Backing(start, end uint64) *hbm.Memory {
	if r, mapped := o.find(start); !mapped || end > r.Mapped || slices.Contains(o.written, r.Start) {
		return nil
	}
	return o.base
}

func (o *overlay) Write(addr uint64, src []byte) error {
	for len(src) > 0 {
		part := src[:min(len(src), pageBytes-int(addr%pageBytes))]
		if page := o.writable(addr); page != nil && !bytes.HasPrefix(page[addr%pageBytes:], part) {
			copy(page[addr%pageBytes:], part)
			o.version++
		}
		addr, src = addr+uint64(len(part)), src[len(part):]
	}
	return nil
}

func (o *overlay) writable(addr uint64) *[pageBytes]byte {
	page := o.pages[addr/pageBytes]
	if page == nil {
		page = new([pageBytes]byte)
		if o.base.Read(addr-addr%pageBytes, page[:]) != nil {
			return nil
		}
		o.pages[addr/pageBytes] = page
		if r, _ := o.find(addr); !slices.Contains(o.written, r.Start) {
			o.written = append(o.written, r.Start)
		}
	}
	return page
}

func (o *overlay) Update(u memop.Update) error {
	var raw [8]byte
	if err := o.Read(u.Addr, raw[:u.Bytes]); err != nil {
		return err
	}
	old := binary.LittleEndian.Uint64(raw[:])
	if u.Low != nil {
		*u.Low = uint32(old)
	}
	if u.High != nil {
		*u.High = uint32(old >> 32)
	}
	binary.LittleEndian.PutUint64(raw[:], u.Apply(old, u.A, u.B))
	if err := o.Write(u.Addr, raw[:u.Bytes]); err != nil || !o.host.RingsAt(u.Addr) {
		return err
	}
	// The host may free the buffer that was last found.
	defer func() { o.recent = hbm.Region{} }()
	return o.host.Serve(o)
}

// find returns the buffer whose pages hold addr.
func (o *overlay) find(addr uint64) (hbm.Region, bool) {
	if addr < o.recent.Start || addr >= o.recent.Mapped {
		region, ok := o.base.Find(addr)
		if !ok {
			return region, false
		}
		o.recent = region
	}
	return o.recent, true
}
