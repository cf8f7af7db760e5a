package isa

import (
	"math"
	"strconv"
	"strings"
)

// registerFiles maps the prefix of a numbered register to its file and the number of its register 0.
var registerFiles = map[string]struct {
	kind        Kind
	first, size int64
}{
	"v": {VGPR, 0, vectorFile}, "a": {AGPR, 0, vectorFile}, "acc": {AGPR, 0, vectorFile},
	"s": {SGPR, 0, generalSGPRs}, "ttmp": {SGPR, firstTrapTemp, trapTemps},
}

var namedRegisters = func() map[string]Operand {
	names := map[string]Operand{"off": {}, "m0": S(M0, 1)}
	for reg, name := range pairNames {
		names[name], names[name+"_lo"], names[name+"_hi"] = S(int(reg), 2), S(int(reg), 1), S(int(reg)+1, 1)
	}
	for reg, name := range specialNames {
		names[name] = Operand{Kind: Special, Reg: reg, Count: 1}
		names["src_"+name] = names[name]
	}
	return names
}()

// register reads a register, a range, a list of consecutive registers, or "off".
func (p *parser) register() (Operand, bool) {
	if p.accept("[") {
		return p.registerList(), true
	}
	return p.plainRegister()
}

func (p *parser) plainRegister() (Operand, bool) {
	written := p.peekWord()
	word := strings.ToLower(written)
	if word != written && p.symbols.Defined(written) {
		return Operand{}, false
	}
	if o, ok := namedRegisters[word]; ok {
		p.word()
		return o, true
	}
	prefix := strings.TrimRight(word, "0123456789")
	file, ok := registerFiles[prefix]
	if !ok || prefix == word && !strings.HasPrefix(p.afterWord(), "[") {
		return Operand{}, false
	}
	p.word()
	start := p.token
	first, _ := strconv.ParseInt(word[len(prefix):], 10, 32)
	last := first
	if prefix == word {
		p.expect("[")
		first = p.integer()
		if last = first; p.accept(":") {
			last = p.integer()
		}
		p.expect("]")
	}
	p.token = start
	switch {
	case first < 0 || last >= file.size:
		p.fail("register %s does not exist: the last is %s%d", p.text[start:p.at], prefix, file.size-1)
	case last < first || last-first >= 32:
		p.fail("%s[%d:%d] is not a range of 1 to 32 registers", prefix, first, last)
	}
	return Operand{Kind: file.kind, Reg: uint16(file.first + first), Count: uint8(last - first + 1)}, true
}

func (p *parser) registerList() Operand {
	all, ok := p.plainRegister()
	for ok && p.accept(",") {
		var next Operand
		next, ok = p.plainRegister()
		ok = ok && next == Operand{Kind: all.Kind, Reg: all.Reg + uint16(all.Count), Count: 1} && all.Count < 32
		all.Count++
	}
	if !ok {
		p.fail("expected a list of consecutive registers")
	}
	p.expect("]")
	return all
}

func (p *parser) operand(s *slot) Operand {
	var closers []string
	opens := func(opened bool, closer string) bool {
		if opened {
			closers = append(closers, closer)
		}
		return opened
	}
	extend := opens(p.acceptCall("sext"), ")")
	negate := opens(p.acceptCall("neg"), ")") || p.acceptNegation()
	bars := opens(p.accept("|"), "|")
	magnitude := bars || opens(p.acceptCall("abs"), ")")
	o, ok := p.register()
	if !ok {
		literal := opens(p.acceptCall("lit"), ")")
		o = p.constant(s, p.number(bars), literal)
	}
	for i := range closers {
		p.expect(closers[len(closers)-1-i])
	}
	o.Neg, o.Abs, o.Sext = negate, magnitude, extend
	return o
}

// acceptNegation reads a minus sign that is an input modifier, and not part of a number.
func (p *parser) acceptNegation() bool {
	ahead := *p
	if !ahead.accept("-") {
		return false
	}
	if _, ok := ahead.register(); ok || ahead.accept("|") || ahead.acceptCall("abs") {
		return p.accept("-")
	}
	return false
}

func (p *parser) constant(s *slot, n numeral, literal bool) Operand {
	o := Operand{Kind: Const, Count: max(s.count, 1), Literal: literal || n.deferred}
	var ok bool
	switch {
	case n.deferred:
		return o
	case n.isReal:
		o.Value, ok = s.kind.realValue(n.float)
	default:
		o.Value, ok = s.kind.integerValue(n.integer, o.Literal || s.takes(literalOnly))
		o.Literal = o.Literal || s.kind == i64 && o.Value != uint64(n.integer)
	}
	if !ok {
		p.fail("%s does not fit in this operand", p.text[p.token:p.at])
	}
	return o
}

func (k valueKind) realValue(x float64) (uint64, bool) {
	value, ok := k.floatBits(x)
	if _, inline := k.inlineCode(value); inline || !k.isWide() {
		return value, ok
	}
	return value &^ math.MaxUint32, k == f64 // A literal holds only the high half of a double.
}

func (k valueKind) integerValue(n int64, literal bool) (uint64, bool) {
	fits := func(bits int) bool { return n >= -1<<(bits-1) && n < 1<<bits }
	_, inline := k.inlineCode(k.integer(n))
	switch {
	case inline && !literal && (k.isWide() || isInlineInteger(n) || !k.isHalf() && fits(32)):
		return k.integer(n), true
	case k == f64 && !fits(32):
		return uint64(n), uint32(n) == 0
	case k.isHalf() && literal: // The disassembler shows all 32 bits of such a literal.
		return k.integer(n), fits(32)
	case k == i16:
		return k.integer(n), fits(16)
	case k.isHalf():
		return uint64(uint16(n)), fits(16)
	}
	return k.literalValue(uint32(n)), fits(32)
}

// foldConstantModifiers applies neg and abs to constants, so that the 32-bit form can hold them.
func (inst *Inst) foldConstantModifiers() (changed bool) {
	for i := range inst.Src {
		o, s := &inst.Src[i], inst.Op.slot(src0+item(i))
		if s == nil || o.Kind != Const || !o.Neg && !o.Abs || !s.takes(negation) || s.kind == f64 && isInlineInteger(int64(o.Value)) && o.Value != 0 {
			continue
		}
		sign := uint64(1) << 31
		if s.kind.isHalf() || s.kind == packedF16 || s.kind == packedBF16 {
			sign = 1 << 15
		} else if s.kind.isWide() {
			sign = 1 << 63
		}
		if s.kind.isHalf() {
			o.Value &= 0xffff
		}
		o.Value = o.Value&^(sign*uint64(bit(o.Abs))) ^ sign*uint64(bit(o.Neg))
		o.Neg, o.Abs, changed = false, false, true
	}
	return changed
}
