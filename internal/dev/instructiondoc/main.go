// Command instructiondoc writes docs/instructions.md by asking the simulator to compile every opcode.
package main

//go:generate go run . ../../../docs/instructions.md

import (
	_ "embed" // for the page's text
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/isa"
)

//go:embed page.md.tmpl
var pageText string

var architectures = [...]isa.Arch{isa.GFX942, isa.GFX950}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: instructiondoc PAGE")
	}
	if err := atomicfile.Write(os.Args[1], writePage); err != nil {
		log.Fatal(err)
	}
}

// tally counts the opcodes of a family on each architecture.
type tally [len(architectures)]struct{ Executed, All int }

type page struct {
	Families map[string]*tally
	Total    tally
	// Refused holds the mnemonics, as Markdown, for each reason.
	Refused map[string]string
}

func writePage(w io.Writer) error {
	p, refused := page{Families: map[string]*tally{}, Refused: map[string]string{}}, map[string]map[string]bool{}
	for i, arch := range architectures {
		verdicts := tryEveryOpcode(arch)
		for _, op := range isa.Ops(arch) {
			refusal, tried := verdicts[op]
			if !tried {
				return fmt.Errorf("no sample of %s on %v was found: add one to sample.go", op.Name, arch)
			}
			p.count(family(op), i, refusal == nil)
			if refusal != nil {
				why := reason(op, refusal)
				if refused[why] == nil {
					refused[why] = map[string]bool{}
				}
				refused[why]["`"+op.Name+"`"] = true
			}
		}
	}
	for why, names := range refused {
		p.Refused[why] = strings.Join(slices.Sorted(maps.Keys(names)), ", ")
	}
	return template.Must(template.New("page").Parse(pageText)).Execute(w, p)
}

func (p *page) count(family string, arch int, executed bool) {
	if p.Families[family] == nil {
		p.Families[family] = new(tally)
	}
	for _, t := range []*tally{p.Families[family], &p.Total} {
		t[arch].All++
		if executed {
			t[arch].Executed++
		}
	}
}

func family(op *isa.Op) string {
	if _, ok := op.Matrix(); ok {
		return "Matrix"
	}
	switch op.Encoding {
	case isa.SOP1, isa.SOP2, isa.SOPC, isa.SOPK, isa.SOPP:
		return "Scalar ALU and control"
	case isa.SMEM:
		return "Scalar memory"
	case isa.DS:
		return "LDS"
	case isa.MUBUF, isa.MTBUF, isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		return "Vector memory"
	}
	return "Vector ALU"
}

// reason returns an error's text without the mnemonic that it starts with.
func reason(op *isa.Op, err error) string {
	text := err.Error()
	if strings.HasPrefix(text, op.Name) {
		_, text, _ = strings.Cut(text, ": ")
	}
	return text
}
