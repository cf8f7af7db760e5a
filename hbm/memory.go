package hbm

import (
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/cache"
)

const (
	// Device addresses lie in windows of addressSpan bytes from addressBase on, where a host process maps nothing.
	// No two buffers share an offset within their windows, and the caches see only that offset. So buffers are
	// timed as if they lay side by side, while a wild address is a window short of reaching another buffer.
	windows     = 32
	addressBase = 0x2000_0000_0000
	addressSpan = 1 << 40
	// Buffers of largeBuffer bytes or more start on a block boundary, as ROCm's do.
	largeBuffer = 1 << 20
	// guardBytes at least stay unmapped between buffers, so that an overrun faults.
	guardBytes = 64 << 10
)

// Memory is sparse device memory. A page costs nothing until it is written.
// Read and Find are safe from many threads while nobody writes, allocates or frees.
type Memory struct {
	capacity, used int64
	// next is where the search for free offsets starts. It only grows, until the offsets run out,
	// so that a use after free faults.
	next uint64
	// wanted is what SetNext was given, or 0.
	wanted uint64
	// buffers is in order of offset.
	buffers []allocation
	blocks  [windows][]atomic.Pointer[pageBlock]
}

// Region is the extent of one buffer.
type Region struct {
	// Start and End are as asked for. Mapped is End rounded up to a page: accesses fault only past it.
	Start, End, Mapped uint64
}

// Holds reports whether a range lies in the buffer's pages. One that wraps round the address space does not.
func (r *Region) Holds(start, end uint64) bool {
	return r.Start <= start && start < end && end <= r.Mapped
}

type allocation struct {
	Region
	fill func(dst []byte, offset int64)
	// id tells this buffer from every other that the process has allocated.
	id uint64
}

var lastBufferID atomic.Uint64

// NewMemory returns an empty memory that holds up to capacity bytes.
func NewMemory(capacity int64) *Memory {
	return &Memory{capacity: min(capacity, addressSpan), next: blockBytes}
}

// Used returns the bytes allocated, in whole pages.
func (m *Memory) Used() int64 { return m.used }

// Alloc reserves a buffer. fill produces its first contents from a byte offset on, into zeroed bytes; it must
// be pure and safe for concurrent use. A nil fill gives zeros. The same calls always give the same addresses.
func (m *Memory) Alloc(bytes int64, fill func(dst []byte, offset int64)) (uint64, error) {
	if bytes < 0 {
		return 0, fmt.Errorf("cannot allocate %d bytes", bytes)
	}
	mapped := roundUpTo(uint64(max(bytes, 1)), pageBytes)
	if mapped > uint64(max(m.capacity-m.used, 0)) {
		return 0, fmt.Errorf("out of device memory: a buffer of %d bytes does not fit in the %d that are free of %d", bytes, m.capacity-m.used, m.capacity)
	}
	offset, index, ok := m.findGap(m.next, mapped)
	if !ok {
		if offset, index, ok = m.findGap(blockBytes, mapped); !ok {
			return 0, fmt.Errorf("out of device addresses: no gap holds %d bytes; free some buffers", bytes)
		}
	}
	window := m.loneliestWindow(index)
	if Offset(m.wanted) == offset {
		window, m.wanted = int(windowOf(m.wanted)), 0
	}
	start := addressBase + uint64(window)*addressSpan + offset
	m.buffers = slices.Insert(m.buffers, index, allocation{Region{start, start + uint64(bytes), start + mapped}, fill, lastBufferID.Add(1)})
	m.used, m.next = m.used+int64(mapped), offset+mapped+guardBytes
	if missing := int((offset+mapped)/blockBytes) + 1 - len(m.blocks[window]); missing > 0 {
		m.blocks[window] = append(m.blocks[window], make([]atomic.Pointer[pageBlock], missing)...)
	}
	return start, nil
}

// AllocAgain is Alloc of zeros that gives out the address of a freed buffer again, if that still has room.
func (m *Memory) AllocAgain(addr uint64, bytes int64) (uint64, error) {
	next := m.next
	m.SetNext(addr)
	addr, err := m.Alloc(bytes, nil)
	m.next, m.wanted = max(m.next, next), 0
	return addr, err
}

// Next returns an address at the offset from which the next buffer's place will be sought.
func (m *Memory) Next() uint64 { return addressBase + m.next }

// SetNext has the next buffer start at an address if it can, as it did in an earlier run. It ignores what is no device address.
func (m *Memory) SetNext(addr uint64) {
	if InRange(addr) && Offset(addr) >= blockBytes {
		m.next, m.wanted = Offset(addr), addr
	}
}

// loneliestWindow returns the window for a buffer that takes a place among the others: the one whose nearest buffer before
// that place is the farthest. Up to as many buffers as there are windows each have one to themselves.
func (m *Memory) loneliestWindow(index int) int {
	free := uint32(1<<windows - 1)
	for i := index - 1; i >= 0 && free&(free-1) != 0; i-- {
		free &^= 1 << windowOf(m.buffers[i].Start)
	}
	return bits.TrailingZeros32(free)
}

func windowOf(addr uint64) uint64 { return (addr - addressBase) / addressSpan }

// InRange reports whether an address lies where device memory can.
func InRange(addr uint64) bool { return windowOf(addr) < windows }

// Offset returns the part of a device address by which the caches and channels know it.
func Offset(addr uint64) uint64 { return addr % addressSpan }

// Line returns the number of the cache line that holds a device address.
func Line(addr uint64) uint64 { return Offset(addr) >> cache.LineShift }

// findGap returns the first free range of offsets at or after from, and its place among the buffers.
func (m *Memory) findGap(from, size uint64) (start uint64, index int, ok bool) {
	alignment := uint64(pageBytes)
	if size >= largeBuffer {
		alignment = blockBytes
	}
	start = roundUpTo(from, alignment)
	for index = m.after(from - guardBytes); index < len(m.buffers) && Offset(m.buffers[index].Start) < start+size+guardBytes; index++ {
		start = roundUpTo(Offset(m.buffers[index].Mapped)+guardBytes, alignment)
	}
	return start, index, start+size < addressSpan
}

// Free releases the buffer that starts at addr.
func (m *Memory) Free(addr uint64) error {
	index := m.after(addr)
	if index == len(m.buffers) || m.buffers[index].Start != addr {
		return fmt.Errorf("address 0x%x is not the start of a buffer", addr)
	}
	region := m.buffers[index].Region
	m.dropPages(region)
	m.buffers = slices.Delete(m.buffers, index, index+1)
	m.used -= int64(region.Mapped - region.Start)
	return nil
}

// Find returns the buffer whose mapped pages hold addr.
func (m *Memory) Find(addr uint64) (Region, bool) {
	if b := m.bufferAt(addr); b != nil {
		return b.Region, true
	}
	return Region{}, false
}

// after returns the index of the first buffer that ends after the offset of addr.
func (m *Memory) after(addr uint64) int {
	return sort.Search(len(m.buffers), func(i int) bool { return Offset(m.buffers[i].Mapped) > Offset(addr) })
}

func (m *Memory) bufferAt(addr uint64) *allocation {
	if i := m.after(addr); i < len(m.buffers) && m.buffers[i].Start <= addr && addr < m.buffers[i].Mapped {
		return &m.buffers[i]
	}
	return nil
}

// Nearest returns the buffer that holds addr, or else the closest one that an access could have overrun to get there.
// That is one no farther away than its own size, or than a 32-bit offset reaches.
func (m *Memory) Nearest(addr uint64) (nearest Region, ok bool) {
	var least uint64
	for _, b := range m.buffers {
		distance := max(b.Start, addr) - min(b.End, addr)
		if distance <= max(b.End-b.Start, 1<<32) && (!ok || distance < least) {
			nearest, ok, least = b.Region, true, distance
		}
	}
	return nearest, ok
}

// Describe places an address relative to the nearest buffer, for the message of a fault.
func (m *Memory) Describe(addr uint64) string {
	const nearNull = 1 << 24
	switch r, ok := m.Nearest(addr); {
	case addr < nearNull:
		return fmt.Sprintf("address 0x%x is a null pointer or near one", addr)
	case !ok:
		return fmt.Sprintf("address 0x%x is far outside every buffer: look for a wrong pointer or index", addr)
	case addr < r.Start:
		return fmt.Sprintf("address 0x%x is %d bytes before %s", addr, r.Start-addr, r.name())
	case addr < r.End:
		return fmt.Sprintf("address 0x%x is at byte %d of %s", addr, addr-r.Start, r.name())
	default:
		return fmt.Sprintf("address 0x%x is %d bytes past the end of %s", addr, addr-r.End, r.name())
	}
}

func (r Region) name() string {
	return fmt.Sprintf("the %d-byte buffer at 0x%x", r.End-r.Start, r.Start)
}

func roundUpTo(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
