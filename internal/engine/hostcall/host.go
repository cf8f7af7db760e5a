// Package hostcall answers the requests that ROCm's device library sends to the host: printf, failed
// assertions, and memory for malloc. A wave fills a packet, pushes it on a list, rings a doorbell and spins.
// It also reads the output of buffered printf, which needs no answer.
package hostcall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var le = binary.LittleEndian

// The buffer holds these fields, the doorbell, a header for each packet, and then their payloads.
const (
	headersField, payloadsField, doorbellField, freeField, readyField, maskField = 0, 8, 16, 24, 32, 40

	// The doorbell is an HSA signal with no mailbox, so that waves send no interrupt.
	signalOffset, signalValue = 128, 8
	headersOffset             = 256

	nextField, lanesField, serviceField, controlField, headerBytes = 0, 8, 16, 20, 24
	slotBytes, payloadBytes                                        = 64, 64 * wave.Lanes

	// maxPackets is more than the waves that a GPU holds, each of which needs one at a time.
	maxPackets = 1 << 14

	printService, memoryService = 2, 3
)

// Memory is device memory as the waves see it.
type Memory interface {
	Read(addr uint64, dst []byte) error
	Write(addr uint64, src []byte) error
}

// Host serves one launch.
type Host struct {
	// Buffer is the device address that the kernel is given.
	Buffer  uint64
	packets uint64
	heap    *Heap
	printer printer
}

// New allocates the buffer for a launch of so many waves. The caller frees it. heap is nil for code without malloc.
func New(mem *hbm.Memory, heap *Heap, waves int64) (*Host, error) {
	h := &Host{packets: 1 << bits.Len64(uint64(min(waves, maxPackets-1))), heap: heap}
	var err error
	if h.Buffer, err = mem.Alloc(int64(h.payloadOffset(h.packets)), h.fill); err != nil {
		return nil, fmt.Errorf("the buffer for printf: %w", err)
	}
	return h, nil
}

func (h *Host) payloadOffset(packet uint64) uint64 {
	headersEnd := headersOffset + h.packets*headerBytes
	return (headersEnd+payloadBytes-1)&^(payloadBytes-1) + packet*payloadBytes
}

// fill makes the contents on demand, since most kernels that could print never do. Every packet starts on the
// free list. A link is an index under a count of uses, and 0 ends a list, so packet 0 starts as used once.
func (h *Host) fill(dst []byte, offset int64) {
	if uint64(offset) >= h.payloadOffset(0) {
		return
	}
	image := make([]byte, h.payloadOffset(0))
	for field, value := range map[int]uint64{
		headersField: h.Buffer + headersOffset, payloadsField: h.Buffer + h.payloadOffset(0),
		doorbellField: h.Buffer + signalOffset, freeField: h.packets, maskField: h.packets - 1,
	} {
		le.PutUint64(image[field:], value)
	}
	for packet := range h.packets - 1 {
		le.PutUint64(image[headersOffset+packet*headerBytes+nextField:], packet+1)
	}
	copy(dst, image[offset:])
}

// RingsAt reports whether an atomic at this address is the doorbell. A nil Host has none.
func (h *Host) RingsAt(addr uint64) bool {
	return h != nil && addr == h.Buffer+signalOffset+signalValue
}

// Serve answers every packet that is ready.
func (h *Host) Serve(mem Memory) error {
	var word [8]byte
	if err := mem.Read(h.Buffer+readyField, word[:]); err != nil {
		return err
	}
	// The count bounds a list that a stray store has made circular.
	for link, served := le.Uint64(word[:]), uint64(0); link != 0 && served < h.packets; served++ {
		var err error
		if link, err = h.servePacket(mem, link&(h.packets-1)); err != nil {
			return err
		}
	}
	return mem.Write(h.Buffer+readyField, make([]byte, len(word)))
}

func (h *Host) servePacket(mem Memory, packet uint64) (next uint64, err error) {
	headerAt, payloadAt := h.Buffer+headersOffset+packet*headerBytes, h.Buffer+h.payloadOffset(packet)
	header, payload := make([]byte, headerBytes), make([]byte, payloadBytes)
	if err := errors.Join(mem.Read(headerAt, header), mem.Read(payloadAt, payload)); err != nil {
		return 0, err
	}
	for lanes := le.Uint64(header[lanesField:]); lanes != 0; lanes &= lanes - 1 {
		slot := payload[bits.TrailingZeros64(lanes)*slotBytes:][:slotBytes]
		switch service := le.Uint32(header[serviceField:]); {
		case service == printService:
			le.PutUint64(slot, h.printer.receive(le.Uint64(slot), slot[8:]))
		case service == memoryService && h.heap != nil:
			le.PutUint64(slot, h.heap.request(le.Uint64(slot), le.Uint64(slot[8:])))
		default:
			return 0, fmt.Errorf("the kernel asks the host for service %d, and only printf, assert and malloc are served: compile without sanitizers and host function calls", service)
		}
	}
	clear(header[controlField:])
	return le.Uint64(header[nextField:]), errors.Join(mem.Write(payloadAt, payload), mem.Write(headerAt, header))
}
