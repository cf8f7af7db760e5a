package asm

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Print writes a code object as assembly text that Assemble and llvm-mc turn back into the same instructions.
// Branches, calls and addresses of variables use labels, so lines can be moved, added and removed.
// If kernels are given, it leaves the object's other kernels out.
func Print(w io.Writer, obj *hsaco.Object, kernels ...*hsaco.Kernel) error {
	pointers, err := obj.Pointers()
	if err != nil {
		return err
	}
	start, text := obj.Text()
	p := &printer{out: bufio.NewWriter(w), obj: obj, kernels: obj.Kernels, pointers: pointers}
	p.code = slices.Collect(pieces(obj, start, start+uint64(len(text))))
	p.references = findReferences(p.code)
	if len(kernels) > 0 {
		p.keepOnly(kernels)
	}
	p.nameTargets()

	target := obj.Arch.String()
	if obj.XNACK {
		target += ":xnack+"
	}
	p.printf("\t.amdgcn_target \"amdgcn-amd-amdhsa--%s\"\n\t.amdhsa_code_object_version %d\n\t.text\n", target, max(obj.Version, 5))
	p.printCode()
	for _, kind := range []hsaco.Section{hsaco.ROData, hsaco.Data, hsaco.BSS} {
		p.printData(kind)
	}
	for _, k := range p.kernels {
		p.printDescriptor(k)
	}
	if err := p.printMetadata(); err != nil {
		return err
	}
	return p.out.Flush()
}

type printer struct {
	out        *bufio.Writer
	obj        *hsaco.Object
	kernels    []*hsaco.Kernel
	code       []piece
	references map[uint64]reference
	pointers   []hsaco.Pointer
	// symbols holds the object's own names and those made up for targets, by address.
	symbols map[uint64][]hsaco.Symbol
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p.out, format, args...) }

func contains(k *hsaco.Kernel, address uint64) bool { return address-k.Entry < uint64(len(k.Code)) }

// keepOnly drops the code of other kernels, unless something outside one refers to it.
func (p *printer) keepOnly(wanted []*hsaco.Kernel) {
	p.kernels = slices.DeleteFunc(slices.Clone(p.kernels), func(k *hsaco.Kernel) bool {
		if slices.ContainsFunc(wanted, func(w *hsaco.Kernel) bool { return contains(k, w.Entry) }) ||
			slices.ContainsFunc(p.pointers, func(pointer hsaco.Pointer) bool { return contains(k, pointer.Target) }) {
			return false
		}
		for from, r := range p.references {
			if contains(k, r.target) && !contains(k, from) {
				return false
			}
		}
		return true
	})
	dropped := map[uint64]uint64{}
	for _, k := range p.obj.Kernels {
		if !slices.Contains(p.kernels, k) {
			dropped[k.Entry] = k.Entry + uint64(len(k.Code))
		}
	}
	var end uint64
	p.code = slices.DeleteFunc(p.code, func(c piece) bool {
		end = max(end, dropped[c.address])
		if c.address < end {
			delete(p.references, c.address)
		}
		return c.address < end
	})
}

func (p *printer) nameTargets() {
	p.symbols = map[uint64][]hsaco.Symbol{}
	taken := map[string]bool{}
	for _, k := range p.obj.Kernels {
		taken[k.Name+".kd"] = true
	}
	for _, k := range p.kernels {
		taken[k.Name] = true
		p.symbols[k.Entry] = append(p.symbols[k.Entry], hsaco.Symbol{Name: k.Name, Kind: hsaco.Function, Size: int64(len(k.Code)), Global: true})
	}
	for _, s := range p.obj.Symbols() {
		if !taken[s.Name] && s.Name != "_DYNAMIC" && !strings.ContainsAny(quoteName(s.Name), `\`) {
			taken[s.Name] = true
			p.symbols[s.Address] = append(p.symbols[s.Address], s)
		}
	}
	for from, r := range p.references {
		if !p.nameTarget(r.target) {
			delete(p.references, from)
		}
	}
	for _, pointer := range p.pointers {
		if !pointer.Null {
			p.nameTarget(pointer.Target)
		}
	}
}

// nameTarget makes sure that an address has a label, and reports whether it is a place where one can stand.
func (p *printer) nameTarget(address uint64) bool {
	_, isInstruction := slices.BinarySearchFunc(p.code, address, func(c piece, address uint64) int { return int(int64(c.address - address)) })
	if !isInstruction && !p.isData(address) {
		return false
	}
	if len(p.symbols[address]) == 0 {
		p.symbols[address] = []hsaco.Symbol{{Name: fmt.Sprintf(".L%x", address)}}
	}
	return true
}

// label returns a name for an address that no other object can take over.
func (p *printer) label(address uint64) string { return quoteName(p.symbols[address][0].Name) }

func (p *printer) printSymbols(address uint64) {
	for _, s := range p.symbols[address] {
		name := quoteName(s.Name)
		if s.Global {
			p.printf("\t.globl %s\n\t.protected %s\n", name, name)
		}
		if s.Kind != hsaco.Label {
			p.printf("\t.type %s,%s\n", name, map[hsaco.SymbolKind]string{hsaco.Function: "@function", hsaco.Variable: "@object"}[s.Kind])
		}
		if s.Kind == hsaco.Variable {
			p.printf("\t.size %s, %d\n", name, s.Size)
		}
		p.printf("%s:\n", name)
	}
}

func (p *printer) printCode() {
	entries, ends := map[uint64]bool{}, map[uint64][]string{}
	for _, k := range p.kernels {
		entries[k.Entry] = true
		if k.Descriptor.PreloadDwords > 0 { // Firmware that preloads arguments enters 256 bytes further on.
			entries[k.Entry+entryAlignment] = true
		}
	}
	for i := 0; i < len(p.code); i++ {
		c := &p.code[i]
		if entries[c.address] {
			p.printf("\n\t.p2align 8\n")
		}
		p.printSymbols(c.address)
		for _, s := range p.symbols[c.address] {
			if end := c.address + uint64(s.Size); s.Kind == hsaco.Function {
				ends[end] = append(ends[end], quoteName(s.Name))
			}
		}
		switch run := p.paddingAt(i, ends); {
		case run > 0 && run < entryAlignment/4 && entries[c.address+4*uint64(run)] && len(ends[c.address+4*uint64(run)]) == 0:
			i += run - 1
		case run >= 16:
			p.printf("\t.fill %d, 4, %#x // s_nop 0\n", run, uint32(sNop))
			i += run - 1
		default:
			p.printf("\t%s\n", p.statement(c))
		}
		for _, name := range ends[p.code[i].end()] {
			p.printf("\t.size %s, . - %s\n", name, name)
		}
	}
}

// paddingAt counts the s_nop 0 instructions from code[first] up to the next label or end of a function.
func (p *printer) paddingAt(first int, ends map[uint64][]string) int {
	for i, c := range p.code[first:] {
		if len(c.code) != 4 || le.Uint32(c.code) != sNop || i > 0 && len(p.symbols[c.address])+len(ends[c.address]) > 0 {
			return i
		}
	}
	return len(p.code) - first
}

// statement writes an instruction so that it assembles to the same bytes. Where LLVM's syntax cannot, it writes the bytes.
func (p *printer) statement(c *piece) string {
	if r, ok := p.references[c.address]; ok {
		return c.text(p.label(r.target) + r.suffix)
	}
	text := c.text("")
	if c.Op == nil {
		return text
	}
	if !assemblesTo(p.obj.Arch, text, c.code) {
		return c.asData() + " // " + text
	}
	if _, ok := p.references[c.end()]; !ok && c.Op.Name == "s_getpc_b64" {
		return text + " // offsets from this address are not adjusted when lines move"
	}
	return text
}

func assemblesTo(arch isa.Arch, text string, code []byte) bool {
	inst, err := isa.Parse(arch, text)
	if err != nil {
		return false
	}
	again, err := isa.Encode(nil, &inst)
	return err == nil && bytes.Equal(again, code)
}

func (p *printer) printDescriptor(k *hsaco.Kernel) {
	d := k.Descriptor
	d.ScalarRegisters = min(d.ScalarRegisters-namedSGPRs, maxSGPRs)
	p.printf("\n\t.rodata\n\t.p2align 6\n\t.amdhsa_kernel %s\n", quoteName(k.Name))
	for _, s := range settingsOf(&d) {
		if s.get() != s.initial || s.name == "group_segment_fixed_size" {
			p.printf("\t\t%s%s %d\n", settingPrefix, s.name, s.get())
		}
	}
	p.printf("\t.end_amdhsa_kernel\n")
}

func (p *printer) printMetadata() error {
	doc := document{Version: []int{1, 2}}
	for _, k := range p.kernels {
		if doc.Kernels = append(doc.Kernels, metadataOf(k)); len(k.PrintFormats) > 0 {
			doc.Formats = k.PrintFormats
		}
	}
	var root yaml.Node
	if err := root.Encode(doc); err != nil {
		return err
	}
	restyle(&root, 0)
	p.printf("\n\t.amdgpu_metadata\n---\n")
	encoder := yaml.NewEncoder(p.out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return err
	}
	defer p.printf("...\n\t.end_amdgpu_metadata\n")
	return encoder.Close()
}

// restyle puts each argument on one line, and protects the strings that LLVM would read as something else.
func restyle(n *yaml.Node, depth int) {
	const argumentDepth = 4
	switch {
	case n.Kind == yaml.MappingNode && depth == argumentDepth:
		n.Style = yaml.FlowStyle
	case n.Tag != "!!str":
	case n.Style != 0 || quoteName(n.Value) != n.Value:
		n.Tag, n.Style = "!str", yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		restyle(child, depth+1)
	}
}
