package asm

import (
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// handler reads a directive's arguments and acts on them.
type handler func(*assembler, *cursor) error

// directives is filled in init because .include leads back to it.
var directives = map[string]handler{}

func init() {
	for names, h := range map[string]handler{
		".text": standardSection(".text"), ".data": standardSection(".data"),
		".rodata": standardSection(".rodata"), ".bss": standardSection(".bss"),
		".section": (*assembler).sectionDirective, ".pushsection": (*assembler).pushSection,
		".popsection": (*assembler).popSection, ".previous": (*assembler).previousSection,

		".byte": integers(1), ".short .hword .2byte .value": integers(2), ".long .int .4byte": integers(4), ".quad .8byte": integers(8),
		".float .single": floats(4), ".double": floats(8), ".ascii": texts(""), ".asciz .string": texts("\x00"),
		".zero .space .skip": (*assembler).space, ".fill": (*assembler).fill, ".comm .lcomm": (*assembler).common,
		".p2align": aligner(true, 1), ".p2alignw": aligner(true, 2), ".p2alignl": aligner(true, 4),
		".align .balign": aligner(false, 1), ".balignw": aligner(false, 2), ".balignl": aligner(false, 4),
		".uleb128 .sleb128": (*assembler).debugData,

		".set .equ .equiv": (*assembler).set, ".globl .global .weak": visibility(true), ".local .hidden .internal": visibility(false),
		".type": (*assembler).symbolType, ".size": (*assembler).symbolSize,
		".file": (*assembler).file, ".loc": (*assembler).loc,

		".include": (*assembler).include, ".purgem": (*assembler).purge,
		".exitm":      func(_ *assembler, c *cursor) error { return exitError{c.errorf(".exitm is outside any macro")} },
		".error .err": func(_ *assembler, c *cursor) error { return c.errorf("the text asks for an error: %s", c.rest()) },

		".amdgcn_target": (*assembler).target, ".amdhsa_code_object_version": (*assembler).codeObjectVersion,
		".amdhsa_kernel": (*assembler).openKernel,

		// These change nothing that is loaded on the GPU.
		".protected .ident .addrsig .addrsig_sym .no_dead_strip .cg_profile .warning .print .noaltmacro": ignore,
	} {
		for name := range strings.FieldsSeq(names) {
			directives[name] = h
		}
	}
}

func (a *assembler) directive(name string, at cursor, c *cursor) error {
	h := directives[name]
	switch {
	case a.open != nil && (strings.HasPrefix(name, ".amdhsa_") || name == ".end_amdhsa_kernel"):
		return a.kernelDirective(name, at, c)
	case strings.HasPrefix(name, ".cfi_"):
		return nil
	case h == nil:
		return unknownDirective(name, at)
	}
	if err := h(a, c); err != nil {
		return err
	}
	return c.expectEnd()
}

func unknownDirective(name string, at cursor) error {
	for _, opener := range slices.Sorted(maps.Keys(closers)) {
		if closers[opener] == name {
			return at.errorf("%s closes nothing", name)
		}
	}
	switch {
	case strings.Contains(name, "amdhsa_"):
		return at.errorf("%s belongs in an .amdhsa_kernel block", name)
	case strings.HasPrefix(name, ".hsa_code_object") || name == ".amd_kernel_code_t" || name == ".amdgpu_hsa_kernel":
		return at.errorf("%s is from code object version 2, which is not supported: use .amdhsa_kernel", name)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(directives)), maps.Keys(closers))
	slices.Sort(names)
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return at.errorf("directive %.40s is not supported: did you mean %s?", name, nearest)
	}
	return at.errorf("directive %.40s is not supported", name)
}

func ignore(_ *assembler, c *cursor) error {
	c.skipRest()
	return nil
}

func standardSection(name string) handler {
	return func(a *assembler, _ *cursor) error {
		a.enter(name, "")
		return nil
	}
}

func (a *assembler) debugData(c *cursor) error {
	return a.list(c, func() error { return c.errorf("LEB128 numbers are supported only in debugging sections") })
}

func (a *assembler) set(c *cursor) error {
	at := *c
	name := c.name()
	if !c.accept(",") {
		return c.errorf("expected a name, a comma and a value")
	}
	return a.assign(at, name, c)
}

func (a *assembler) namedSymbol(c *cursor) (*symbol, error) {
	name := c.name()
	if name == "" {
		return nil, c.errorf("expected the name of a symbol")
	}
	return a.lookup(name), nil
}

func visibility(global bool) handler {
	return func(a *assembler, c *cursor) error {
		for more := true; more; more = c.accept(",") {
			s, err := a.namedSymbol(c)
			if err != nil {
				return err
			}
			s.global, s.hidden = s.global || global, s.hidden || !global
		}
		return nil
	}
}

func (a *assembler) symbolType(c *cursor) error {
	s, err := a.namedSymbol(c)
	if err != nil {
		return err
	}
	switch kind := strings.ToLower(c.rest()); {
	case strings.Contains(kind, "func"):
		s.kind = hsaco.Function
	case strings.Contains(kind, "object"):
		s.kind = hsaco.Variable
	case !strings.Contains(kind, "notype"):
		return c.errorf("expected @function or @object")
	}
	return ignore(a, c)
}

func (a *assembler) symbolSize(c *cursor) error {
	s, err := a.namedSymbol(c)
	if err != nil {
		return err
	}
	c.accept(",")
	size, err := a.expression(c)
	size = a.keep(size)
	s.size = &size
	return err
}

func (a *assembler) purge(c *cursor) error {
	at := *c
	name := c.name()
	if a.macros[name] == nil {
		return at.errorf("macro %q is not defined", name)
	}
	delete(a.macros, name)
	return nil
}

// file reads `number "directory" "name"`, where the directory is optional and a checksum may follow.
func (a *assembler) file(c *cursor) error {
	if c.hasPrefix(`"`) {
		return ignore(a, c)
	}
	number, err := a.integer(c)
	if err != nil {
		return err
	}
	name, err := c.quoted()
	if err == nil && c.hasPrefix(`"`) {
		directory := name
		if name, err = c.quoted(); !path.IsAbs(name) {
			name = path.Join(directory, name)
		}
	}
	a.files[number] = name
	c.skipRest()
	return err
}

func (a *assembler) loc(c *cursor) error {
	at := *c
	number, err := a.integer(c)
	if err != nil {
		return err
	}
	file, ok := a.files[number]
	if !ok {
		return at.errorf("no .file has the number %d", number)
	}
	line, err := a.bounded(c, "the line", 0, math.MaxInt32)
	a.location = hsaco.Position{File: file, Line: int(line)}
	c.skipRest()
	return err
}

func (a *assembler) target(c *cursor) error {
	at := *c
	target, err := c.quoted()
	if err != nil {
		return err
	}
	a.hasTarget, a.xnack = true, strings.Contains(target, ":xnack+")
	target, _, _ = strings.Cut(target, ":")
	arch, err := isa.ParseArch(target[strings.LastIndex(target, "-")+1:])
	switch {
	case err != nil:
		return at.errorf("%v", err)
	case arch == a.arch:
		return nil
	case a.hasCode:
		return at.errorf("the instructions above were assembled for %v: put .amdgcn_target before them", a.arch)
	}
	a.arch = arch
	a.predefine()
	return nil
}

// codeObjectVersion writes older versions as 5: their hidden arguments are all in the metadata.
func (a *assembler) codeObjectVersion(c *cursor) error {
	version, err := a.bounded(c, "the code object version", 3, 6)
	a.version = max(int(version), 5)
	return err
}
