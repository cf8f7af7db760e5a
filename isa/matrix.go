package isa

import (
	"strconv"
	"strings"
)

// Matrix describes a matrix instruction, which computes Blocks products of M×K by K×N.
type Matrix struct {
	M, N, K, Blocks int
	// A, B and Acc are element formats as the mnemonic spells them: "f64", "f32", "xf32", "f16", "bf16",
	// "i32", "i8", "fp8", "bf8", or "f8f6f4" when CBSZ and BLGP choose the formats of A and B.
	A, B, Acc string
	// Sparse says that A holds two of every four elements along K.
	Sparse bool
	// Scaled says that the instruction has scale operands.
	Scaled bool
}

// Matrix returns the shape of an MFMA or sparse MFMA.
func (op *Op) Matrix() (Matrix, bool) {
	if !op.is(matrix) {
		return Matrix{}, false
	}
	words := strings.Split(strings.Replace(op.Name, "_scale", "", 1), "_")[2:]
	m := Matrix{Blocks: 1, Acc: words[0], Sparse: op.is(sparse), Scaled: op.is(scaled)}
	shape := strings.Split(words[1], "x")
	for i, size := range []*int{&m.M, &m.N, &m.K} {
		*size, _ = strconv.Atoi(shape[i])
	}
	formats := words[2:]
	if blocks, err := strconv.Atoi(strings.TrimSuffix(formats[0], "b")); err == nil {
		m.Blocks, formats = blocks, formats[1:]
	}
	m.A, m.B = formats[0], formats[len(formats)-1]
	return m, true
}

// MatrixCycles returns how long the instruction holds a SIMD's matrix unit, or 0 if it does not use it.
// The figures are those of AMD's matrix instruction calculator and the CDNA4 ISA guide.
func (inst *Inst) MatrixCycles() int {
	m, ok := inst.Op.Matrix()
	switch {
	case !ok:
		return 0
	case m.A == "f64" && m.M == 4:
		return 16
	case m.A == "f64" && inst.Op.arch == GFX950:
		return 64
	case m.A == "f64", m.A == "f32", m.Blocks > 1:
		return 2 * m.M
	case inst.Op.is(anyFormat) && max(formatDwords(inst.CBSZ), formatDwords(inst.BLGP)) == 8:
		return 2 * m.M
	}
	return m.M
}

// formatDwords returns the registers that hold an f8f6f4 operand in the format that CBSZ or BLGP names.
func formatDwords(format uint8) uint8 {
	switch format {
	case 2, 3:
		return 6
	case 4:
		return 4
	}
	return 8
}
