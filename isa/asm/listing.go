package asm

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// piece is an instruction, or bytes that are none, in which case Op is nil.
type piece struct {
	isa.Inst
	address uint64
	code    []byte
}

// pieces decodes the code from start to end. No instruction runs across a symbol.
func pieces(obj *hsaco.Object, start, end uint64) iter.Seq[piece] {
	base, text := obj.Text()
	symbols := obj.Symbols()
	return func(yield func(piece) bool) {
		for address := start; address < end; {
			for len(symbols) > 0 && symbols[0].Address <= address {
				symbols = symbols[1:]
			}
			limit := end
			if len(symbols) > 0 {
				limit = min(limit, symbols[0].Address)
			}
			code := text[address-base : limit-base]
			inst, err := isa.Decode(obj.Arch, code)
			if err != nil {
				inst.Size = min(4, len(code))
			}
			if !yield(piece{inst, address, code[:inst.Size]}) {
				return
			}
			address += uint64(inst.Size)
		}
	}
}

func (p *piece) end() uint64 { return p.address + uint64(len(p.code)) }

func (p *piece) target() (uint64, bool) {
	if p.Op == nil {
		return 0, false
	}
	offset, ok := p.BranchOffset()
	return p.end() + uint64(offset), ok
}

// text prints the piece, with a label in the place of a branch's offset if one is given.
func (p *piece) text(label string) string {
	if p.Op == nil {
		return p.asData()
	}
	text := p.String()
	if label != "" {
		return text[:strings.LastIndexByte(text, ' ')+1] + label
	}
	return text
}

func (p *piece) asData() string {
	if len(p.code)%4 != 0 {
		return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", p.code), " ", ", ")
	}
	var words []string
	for word := range slices.Chunk(p.code, 4) {
		words = append(words, fmt.Sprintf("0x%08x", le.Uint32(word)))
	}
	return ".long " + strings.Join(words, ", ")
}

// quoteName writes a symbol so that an assembler reads it back, and a terminal sees no control characters.
func quoteName(name string) string {
	if name != "" && expr.WordLength(name) == len(name) && (name[0] < '0' || name[0] > '9') {
		return name
	}
	return strconv.Quote(name)
}

// ListOptions choose what List prints.
type ListOptions struct {
	// Kernel limits the listing to one kernel of the object.
	Kernel *hsaco.Kernel
	// Addresses adds each instruction's address and encoding as a comment, and its source line where Position knows one.
	Addresses bool
	Position  func(address uint64) (hsaco.Position, bool)
}

// List prints the instructions of a code object as llvm-objdump does, one a line, with a line for each symbol.
func List(w io.Writer, obj *hsaco.Object, options ListOptions) error {
	start, text := obj.Text()
	end := start + uint64(len(text))
	if k := options.Kernel; k != nil {
		start, end = k.Entry, k.Entry+uint64(len(k.Code))
	}
	names, labels := map[uint64][]string{}, map[uint64]string{}
	for _, s := range obj.Symbols() {
		names[s.Address] = append(names[s.Address], quoteName(s.Name))
		if old := labels[s.Address]; s.Kind == hsaco.Label && (old == "" || quoteName(s.Name) < old) {
			labels[s.Address] = quoteName(s.Name)
		}
	}
	out := bufio.NewWriter(w)
	for p := range pieces(obj, start, end) {
		for _, name := range names[p.address] {
			fmt.Fprintf(out, "%s:\n", name)
		}
		label := ""
		if target, ok := p.target(); ok {
			label = labels[target]
		}
		if options.Addresses {
			fmt.Fprintf(out, "\t%-58s // %s\n", p.text(label), options.note(&p))
		} else {
			fmt.Fprintf(out, "\t%s\n", p.text(label))
		}
	}
	return out.Flush()
}

func (o ListOptions) note(p *piece) string {
	note := fmt.Sprintf("%012X:", p.address)
	for i := 0; i+4 <= len(p.code); i += 4 {
		note += fmt.Sprintf(" %08X", le.Uint32(p.code[i:]))
	}
	if target, ok := p.target(); ok {
		note += fmt.Sprintf(" -> %X", target)
	}
	if o.Position != nil {
		if position, ok := o.Position(p.address); ok {
			note += fmt.Sprintf(" %s:%d", strings.Trim(strconv.Quote(position.File), `"`), position.Line)
		}
	}
	return note
}
