package launch

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// ArgError says that a launch's arguments do not suit its kernel.
// Its text shows the kernel's signature and an example command.
type ArgError struct {
	Launch *Launch
	Cause  error
	// Target is the kernel's file as the example command names it. It may be empty.
	Target string
}

func (e *ArgError) Unwrap() error { return e.Cause }

func (e *ArgError) Error() string {
	var text strings.Builder
	text.WriteString(e.Cause.Error())
	example := *e.Launch
	example.Args = nil
	slots := typedArgs(example.Kernel)
	if len(slots) == 0 {
		return text.String()
	}
	fmt.Fprintf(&text, "\n\nThe signature of %s:\n", example.Kernel.DisplayName())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  arg\toffset\tbytes\tkind\tdeclared as")
	threads := int64(1)
	for axis := range example.Grid {
		threads = min(threads*int64(min(example.Grid[axis], 1<<20))*int64(example.Block[axis]), 1<<28)
	}
	for i, slot := range slots {
		fmt.Fprintf(table, "  %d\t%d\t%d\t%s\t%s\n", i, slot.Offset, slot.Size, slotKind(slot),
			cmp.Or(strings.TrimSpace(slot.TypeName+" "+slot.Name), "-"))
		example.Args = append(example.Args, exampleArg(slot, threads))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	fmt.Fprintf(&text, "\nFor example, with your own types and sizes:\n  %s", example.Command(cmp.Or(e.Target, "FILE")))
	return text.String()
}

// typedArgs returns the explicit arguments, with the types that a mangled name gives where the metadata has none.
func typedArgs(k *hsaco.Kernel) []hsaco.Arg {
	slots := k.ExplicitArgs()
	name := hsaco.Demangle(k.Name)
	if !strings.HasSuffix(name, ")") {
		return slots
	}
	var types []string
	for i, depth, end := len(name)-1, 0, len(name)-1; i >= 0 && (depth > 0 || types == nil); i-- {
		if depth == 1 && (name[i] == ',' || name[i] == '(') {
			types, end = append(types, strings.TrimSpace(name[i+1:end])), i
		}
		switch name[i] {
		case ')', '>':
			depth++
		case '(', '<':
			depth--
		}
	}
	if len(types) == len(slots) {
		for i := range slots {
			slots[i].TypeName = cmp.Or(slots[i].TypeName, types[len(types)-1-i])
		}
	}
	return slots
}

func slotKind(slot hsaco.Arg) string {
	switch {
	case isPointer(slot):
		return "pointer"
	case slot.Size > pointerBytes:
		return "struct"
	}
	return "value"
}

var qualifiers = regexp.MustCompile(`\bconst\b|\bvolatile\b|\b_*restrict_*\b|\bAS\d\b|\*`)

// declaredType returns the type of a scalar or of what a pointer points to, or "".
func declaredType(slot hsaco.Arg) Type {
	t, _ := parseType(qualifiers.ReplaceAllString(slot.TypeName, ""))
	return t
}

// exampleArg guesses an argument from a slot's size and, if the file records it, its type.
func exampleArg(slot hsaco.Arg, elements int64) Arg {
	t := declaredType(slot)
	if isPointer(slot) {
		return Arg{Buffer: &Buffer{Type: cmp.Or(t, F32), Count: elements}}
	}
	if t.Size() != slot.Size {
		t = map[int]Type{1: I8, 2: I16, 4: I32, 8: I64}[slot.Size]
	}
	switch {
	case t == "":
		return Arg{AtOffset: true, Offset: slot.Offset, Value: []byte{0}}
	case t.IsFloat() || t.Size() < 4:
		return Scalar("", t, 1)
	}
	return Int("", t, elements)
}

// Command returns the shell command that runs the launch, given the file that holds its code and any further flags.
// It spells out tables of up to 2,048 indices, and names longer ones by the files that SaveTables writes.
// A command runs one launch, so for a sequence it is that of the main one.
func (l *Launch) Command(target string, flags ...string) string {
	words := append([]string{"cdnasim", "run", target}, flags...)
	if len(l.Code.Kernels) > 1 {
		words = append(words, "--kernel", l.Kernel.Name)
	}
	words = append(words, "--grid", FormatDim(l.Grid), "--block", FormatDim(l.Block))
	if l.LDS > 0 {
		words = append(words, "--lds", fmt.Sprint(l.LDS))
	}
	for i := range l.Args {
		words = append(words, "--arg", l.commandArg(i, target))
	}
	return plain.Shell(words...)
}
