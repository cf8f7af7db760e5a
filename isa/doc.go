// Package isa decodes, encodes, prints and parses gfx942 and gfx950 instructions.
//
// Text is in LLVM's syntax. Three tables drive everything: the opcodes with their operands
// (opcodes.txt), the bit layouts (format.go) and the modifiers (modifier.go).
package isa

//go:generate go run ./internal/gen
