package hsaco

import (
	"debug/dwarf"
	"slices"
)

// These bound the work that a damaged file can cause.
const maxTypeBytes, maxTypeDepth, maxTypes = 64 << 10, 64, 1024

// DataBytes gives an entry for each explicit argument of a kernel. That of a pointer has a flag for each byte of the type
// that it points to, which is false for padding. An entry is nil for other arguments and unknown types, and so is the
// result unless the code was compiled with -g.
func (o *Object) DataBytes(k *Kernel) (args [][]bool) {
	// Damaged DWARF counts as absent.
	defer func() {
		if recover() != nil {
			args = nil
		}
	}()
	t := types{data: o.file.debugData(), layouts: map[dwarf.Offset][]bool{}}
	if t.data == nil {
		return nil
	}
	for _, parameter := range t.children(t.function(k.Entry)) {
		if parameter.Tag != dwarf.TagFormalParameter {
			continue
		}
		var layout []bool
		if pointer := t.typeOf(parameter); pointer != nil && pointer.Tag == dwarf.TagPointerType {
			layout = t.layout(t.typeOf(pointer), 0)
		}
		args = append(args, layout)
	}
	if len(args) != len(k.ExplicitArgs()) {
		return nil
	}
	return args
}

// types reads entries itself, since the types of debug/dwarf leave out base classes.
type types struct {
	data    *dwarf.Data
	layouts map[dwarf.Offset][]bool
}

func (t *types) function(addr uint64) *dwarf.Entry {
	for entries := t.data.Reader(); ; {
		e, err := entries.Next()
		if err != nil || e == nil {
			return nil
		}
		if e.Tag == dwarf.TagSubprogram && e.Val(dwarf.AttrLowpc) == addr {
			return e
		}
	}
}

func (t *types) children(parent *dwarf.Entry) (all []*dwarf.Entry) {
	if parent == nil || !parent.Children {
		return nil
	}
	entries := t.data.Reader()
	entries.Seek(parent.Offset)
	_, _ = entries.Next() // The parent has been read before.
	for e, err := entries.Next(); err == nil && e != nil && e.Tag != 0; e, err = entries.Next() {
		all = append(all, e)
		entries.SkipChildren()
	}
	return all
}

// typeOf returns an entry's type without its qualifiers and other names, or nil.
func (t *types) typeOf(e *dwarf.Entry) *dwarf.Entry {
	aliases := []dwarf.Tag{dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType}
	for range maxTypeDepth {
		offset, ok := e.Val(dwarf.AttrType).(dwarf.Offset)
		if !ok {
			return nil
		}
		entries := t.data.Reader()
		entries.Seek(offset)
		if e, _ = entries.Next(); e == nil || !slices.Contains(aliases, e.Tag) {
			return e
		}
	}
	return nil
}

func number(e *dwarf.Entry, attr dwarf.Attr) (int64, bool) {
	n, ok := e.Val(attr).(int64)
	return n, ok && n >= 0 && n <= 8*maxTypeBytes
}

// layout returns nil for a type of which any part is unknown.
func (t *types) layout(e *dwarf.Entry, depth int) []bool {
	if e == nil || depth > maxTypeDepth || len(t.layouts) > maxTypes {
		return nil
	}
	layout, known := t.layouts[e.Offset]
	if known {
		return layout
	}
	size, sized := number(e, dwarf.AttrByteSize)
	t.layouts[e.Offset] = nil
	switch {
	case e.Tag == dwarf.TagArrayType:
		layout = t.array(e, depth)
	case e.Tag == dwarf.TagPointerType && !sized:
		layout = slices.Repeat([]bool{true}, 8)
	case !sized:
	case e.Tag == dwarf.TagStructType || e.Tag == dwarf.TagClassType || e.Tag == dwarf.TagUnionType:
		layout = t.members(e, make([]bool, size), depth)
	default:
		layout = slices.Repeat([]bool{true}, int(size))
	}
	t.layouts[e.Offset] = layout
	return layout
}

func (t *types) array(e *dwarf.Entry, depth int) []bool {
	layout := t.layout(t.typeOf(e), depth+1)
	for _, dimension := range t.children(e) {
		count, ok := number(dimension, dwarf.AttrCount)
		if !ok || layout == nil || count*int64(len(layout)) > maxTypeBytes {
			return nil
		}
		layout = slices.Repeat(layout, int(count))
	}
	// A vector of three elements takes the room of four.
	if size, ok := number(e, dwarf.AttrByteSize); ok && layout != nil && int(size) > len(layout) {
		return slices.Concat(layout, make([]bool, int(size)-len(layout)))
	}
	return layout
}

// members marks the bytes of a struct that its members and base classes take. A bit field takes every byte that it touches.
func (t *types) members(e *dwarf.Entry, layout []bool, depth int) []bool {
	for _, member := range t.children(e) {
		if member.Tag != dwarf.TagMember && member.Tag != dwarf.TagInheritance || member.Val(dwarf.AttrDeclaration) != nil {
			continue
		}
		part := t.layout(t.typeOf(member), depth+1)
		at, placed := number(member, dwarf.AttrDataMemberLoc)
		if bit, ok := number(member, dwarf.AttrDataBitOffset); ok {
			width, _ := number(member, dwarf.AttrBitSize)
			at, placed, part = bit/8, true, slices.Repeat([]bool{true}, int(bit%8+width+7)/8)
		}
		if part == nil || !placed || int(at)+len(part) > len(layout) {
			return nil
		}
		for i, holdsData := range part {
			layout[int(at)+i] = layout[int(at)+i] || holdsData
		}
	}
	return layout
}
