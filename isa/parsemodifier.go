package isa

import (
	"fmt"
	"slices"
	"strings"
)

func (p *parser) modifiers() {
	inst := &p.inst
	if inst.Form == FormAuto && inst.Op.Encoding.hasForms() {
		inst.Form = p.impliedForm()
	}
	form := inst.Form
	if form == FormAuto && inst.Op.is(has64) {
		form = Form64
	}
	allowed := inst.Op.modifiers(nil, form)
	for _, m := range allowed {
		inst.set(m.item, m.initial)
	}
	if form == FormSDWA && !inst.Op.is(hasDstSel) {
		inst.SDWA.DstSel = selectDword
	}
	var seen [itemCount]bool
	for ; !p.atEnd(); p.accept(",") {
		name := strings.ToLower(p.word())
		i := slices.IndexFunc(allowed, func(m modifier) bool { return m.answersTo(name) })
		if i < 0 {
			p.unknownModifier(name, allowed)
			return
		}
		m := &allowed[i]
		if seen[m.item] {
			p.fail("%s is given twice", m.name)
		}
		seen[m.item], p.places[m.item] = true, p.token
		value := p.modifierValue(m, name)
		if err := m.check(value); err != nil {
			p.token = p.places[m.item]
			p.fail("%v", err)
		}
		inst.set(m.item, int32(value))
	}
	if form == FormDPP && !seen[dppCtrl] {
		p.fail("a DPP instruction needs a control such as quad_perm:[0,1,2,3] or row_shr:1")
	}
}

// impliedForm tells DPP and SDWA by their modifiers, when the mnemonic has no suffix.
func (p *parser) impliedForm() Form {
	rest := strings.ToLower(p.rest())
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(rest, part) })
	}
	switch {
	case p.inst.Op.is(hasDPP) && has("quad_perm", "row_", "wave_"):
		return FormDPP
	case p.inst.Op.is(hasSDWA) && (has("dst_sel", "dst_unused", "src0_sel", "src1_sel") || p.inst.Src[0].Sext || p.inst.Src[1].Sext):
		return FormSDWA
	}
	return FormAuto
}

func (m *modifier) answersTo(name string) bool {
	switch m.syntax {
	case omodSyntax:
		return name == "mul" || name == "div"
	case dppSyntax:
		return isDPPControl(name)
	case flagSyntax:
		return strings.TrimPrefix(name, "no") == m.name
	}
	return name == m.name
}

func (p *parser) unknownModifier(name string, allowed []modifier) {
	var names []string
	for _, m := range allowed {
		if m.syntax == omodSyntax {
			m.name = "mul, div"
		}
		names = append(names, m.name)
	}
	p.at = p.token
	takes := "takes nothing more"
	if len(names) > 0 {
		takes = "takes " + strings.Join(names, ", ")
	}
	if name == "" {
		name = p.rest()
	}
	p.fail("unexpected %.40q: after its operands, %s %s", name, p.inst.Op.Name+p.inst.Form.suffix(), takes)
}

func (p *parser) modifierValue(m *modifier, name string) int64 {
	switch m.syntax {
	case flagSyntax:
		return int64(bit(name == m.name))
	case dppSyntax:
		return p.dppControl(name)
	}
	p.expect(":")
	switch m.syntax {
	case omodSyntax:
		factor := p.integer()
		i := slices.Index(omodNames, fmt.Sprintf("%s:%d", name, factor))
		if i < 0 && factor != 1 {
			p.fail("expected mul:2, mul:4 or div:2")
		}
		return int64(max(i, 0))
	case listSyntax:
		return p.bitList(m)
	case selectSyntax:
		return p.named("", selectNames)
	case unusedSyntax:
		return p.named("", unusedNames)
	case swizzleSyntax:
		return p.swizzle()
	case formatSyntax:
		return p.bufferFormat()
	}
	if m.item == boundCtrl { // For historical reasons bound_ctrl:0 also sets the bit.
		p.bounded(m.name, 0, 1)
		return 1
	}
	return p.integer()
}

func (p *parser) bitList(m *modifier) (value int64) {
	p.expect("[")
	for i, more := 0, true; more; i, more = i+1, p.accept(",") {
		set := p.bounded("an entry of "+m.name, 0, 1)
		if i < len(m.bits) {
			value |= set << (m.bits[i] - '0')
		} else if i > 3 || set != 0 && m.item != opSelHi {
			p.fail("%s has %d entries here", m.name, len(m.bits))
		}
	}
	p.expect("]")
	return value
}
