package bench

import (
	"bytes"
	_ "embed" // For the kernels' source.
	"fmt"
	"sync"
	"text/template"

	"github.com/cdnasim/cdnasim/isa"
)

//go:embed micro.s.tmpl
var microSource string

var microTemplate = sync.OnceValues(func() (*template.Template, error) { return template.New("micro.s").Parse(microSource) })

// product is an MFMA of the 16x16 shape, and the registers of one of its operands.
type product struct {
	mnemonic  string
	registers int
}

// products gives each architecture's fastest MFMA for a type of operands.
var products = map[isa.Arch]map[string]product{
	isa.GFX942: {"bf16": {"v_mfma_f32_16x16x16_bf16", 2}, "fp8": {"v_mfma_f32_16x16x32_fp8_fp8", 2}, "i8": {"v_mfma_i32_16x16x32_i8", 2}},
	isa.GFX950: {"bf16": {"v_mfma_f32_16x16x32_bf16", 4}, "fp8": {"v_mfma_f32_16x16x128_f8f6f4", 8}, "i8": {"v_mfma_i32_16x16x64_i8", 4}},
}

// terms is what the template works from.
type terms struct {
	Micro
	// Reciprocal turns a division by Dies into a multiplication.
	Reciprocal              uint64
	Pairs                   int
	VGPRs, AGPRs, Registers int
	// FragmentReads and Products make one round of Load.
	FragmentReads, Products []string
}

// source returns the assembly text of a valid microbenchmark.
func (m Micro) source(arch isa.Arch) ([]byte, error) {
	t := terms{Micro: m, Reciprocal: 1<<32/uint64(max(m.Dies, 1)) + 1, Pairs: m.Groups / 2, VGPRs: 20}
	if m.Kernel == Load {
		t.addRound(products[arch][m.Operands])
	}
	t.Registers = t.VGPRs + t.AGPRs
	parsed, err := microTemplate()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, t)
	return text.Bytes(), err
}

// addRound multiplies each of four fragments of A by each of four of B.
func (t *terms) addRound(p product) {
	const side = 4
	first := t.VGPRs
	for i := range 2 * side * p.registers / 4 {
		t.FragmentReads = append(t.FragmentReads, fmt.Sprintf("ds_read_b128 v[%d:%d], v2 offset:%d", first+4*i, first+4*i+3, 1024*i))
	}
	fragment := func(i int) string { return fmt.Sprintf("v[%d:%d]", first+i*p.registers, first+(i+1)*p.registers-1) }
	for i := range side * side {
		t.Products = append(t.Products, fmt.Sprintf("%s a[%d:%d], %s, %s, a[%[2]d:%[3]d]", p.mnemonic, 4*i, 4*i+3, fragment(i/side), fragment(side+i%side)))
	}
	t.VGPRs, t.AGPRs = first+2*side*p.registers, 4*side*side
}
