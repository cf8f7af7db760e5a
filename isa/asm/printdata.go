package asm

import (
	"bytes"
	"slices"

	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const descriptorBytes = 64

var sectionDirectives = map[hsaco.Section]string{hsaco.ROData: ".rodata", hsaco.Data: ".data", hsaco.BSS: ".section .bss"}

// isData reports whether an address lies in, or just after, a section of data.
func (p *printer) isData(address uint64) bool {
	for kind := range sectionDirectives {
		if start, data := p.obj.Section(kind); len(data) > 0 && address-start <= uint64(len(data)) {
			return true
		}
	}
	return false
}

// printData writes a section from its first label on, without the kernel descriptors.
func (p *printer) printData(kind hsaco.Section) {
	start, data := p.obj.Section(kind)
	end := start + uint64(len(data))
	var stops []uint64
	for address := range p.symbols {
		if len(data) > 0 && address >= start && (address < end || address == end && !p.startsSection(end)) {
			stops = append(stops, address)
		}
	}
	if len(stops) == 0 {
		return
	}
	// The code may index backwards from a label, and relies on alignment.
	p.printf("\n\t%s\n\t.p2align 8\n", sectionDirectives[kind])
	p.printBytes(start&^255, make([]byte, start%256))
	pointers, descriptors := map[uint64]hsaco.Pointer{}, map[uint64]bool{}
	for _, pointer := range p.pointers {
		if pointer.Type == hsaco.Abs64 && pointer.Address >= start && pointer.Address+8 <= end {
			pointers[pointer.Address], stops = pointer, append(stops, pointer.Address)
		}
	}
	for _, k := range p.obj.Kernels {
		if k.DescriptorAddress >= start && k.DescriptorAddress+descriptorBytes <= end {
			descriptors[k.DescriptorAddress], stops = true, append(stops, k.DescriptorAddress)
		}
	}
	stops = append(stops, end)
	slices.Sort(stops)
	at := start
	for _, stop := range slices.Compact(stops) {
		if stop > at {
			p.printBytes(at, data[at-start:stop-start])
			at = stop
		}
		if stop < end || !p.startsSection(end) {
			p.printSymbols(stop)
		}
		if pointer, ok := pointers[stop]; ok {
			p.printPointer(pointer)
			at += 8
		} else if descriptors[stop] {
			at += descriptorBytes
		}
	}
}

func (p *printer) startsSection(address uint64) bool {
	for kind := range hsaco.BSS + 1 {
		if start, data := p.obj.Section(kind); len(data) > 0 && start == address {
			return true
		}
	}
	return false
}

func (p *printer) printPointer(pointer hsaco.Pointer) {
	if pointer.Null || len(p.symbols[pointer.Target]) == 0 {
		p.printf("\t.quad %#x\n", pointer.Target)
		return
	}
	p.printf("\t.quad %s\n", p.label(pointer.Target))
}

func (p *printer) printBytes(address uint64, data []byte) {
	const perLine = 16
	for len(data) > 0 {
		size := len(data) - len(bytes.TrimLeft(data, "\x00"))
		if size >= perLine || size == len(data) {
			p.printf("\t.zero %d\n", size)
		} else {
			size = min(len(data), perLine-int(address%perLine))
			p.printf("\t%s\n", (&piece{code: data[:size]}).asData())
		}
		address, data = address+uint64(size), data[size:]
	}
}
