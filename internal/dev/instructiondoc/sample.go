package main

import (
	"encoding/binary"
	"iter"

	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// tryEveryOpcode returns nil for each opcode of which some instance compiles, and else the first error.
func tryEveryOpcode(arch isa.Arch) map[*isa.Op]error {
	verdicts, layout := map[*isa.Op]error{}, wave.Layout{Arch: arch, AccumOffset: 256, Registers: 512}
	for inst := range samples(arch) {
		refusal, tried := verdicts[inst.Op]
		if tried && refusal == nil {
			continue
		}
		if compiled := program.Compile(inst, layout, 0); compiled.Class != program.Invalid {
			verdicts[inst.Op] = nil
		} else if !tried {
			verdicts[inst.Op] = compiled.Err
		}
	}
	return verdicts
}

// longSamples are the opcodes of more than two words.
var longSamples = []string{
	"v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[0:7], v[0:7], 0, v0, v0",
	"v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[0:7], v[0:7], 0, v0, v0",
}

// samples yields at least one instance of every opcode.
func samples(arch isa.Arch) iter.Seq[isa.Inst] {
	return func(yield func(isa.Inst) bool) {
		for code := range candidates {
			if inst, err := isa.Decode(arch, binary.LittleEndian.AppendUint64(nil, code)); err == nil && !yield(inst) {
				return
			}
		}
		for _, text := range longSamples {
			if inst, err := isa.Parse(arch, text); err == nil && !yield(inst) {
				return
			}
		}
	}
}

// candidates yields every value of the opcode fields, with the few operand patterns that encodings insist on.
func candidates(yield func(uint64) bool) {
	const v0First, v0Second, v0Third, noBase, allHigh = 1 << 8, 1 << 17, 1 << 26, 0x7f << 16, 3 << 27
	seconds := []uint64{0, v0First, v0First | v0Second, v0First | v0Second | v0Third, noBase, allHigh | v0First, allHigh}
	for high := range uint64(1 << 16) {
		lows, seconds := []uint64{0, 1, 0x100}, seconds
		switch {
		case high == 0xbe80 || high>>1 == 0x7e00>>1: // SOP1 and VOP1 have their opcode in the low half
			for n := range uint64(512) {
				lows = append(lows, n<<7)
			}
		case high < 0xc000:
			seconds = seconds[:1]
		case high>>10 == 0x37 || high>>7 == 0x1a7: // FLAT's segments, and VOP3P's op_sel_hi
			lows = []uint64{0, 0x4000, 0x6000, 0x8000}
		case high>>10 == 0x3a: // MTBUF's opcode reaches into the low half
			lows = []uint64{0, 0x8000}
		default:
			lows = lows[:1]
		}
		for _, low := range lows {
			for _, second := range seconds {
				if !yield(second<<32 | high<<16 | low) {
					return
				}
			}
		}
	}
}
