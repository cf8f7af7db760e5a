// Package randomprogram generates seeded programs that build both as HIP kernels and as host C++,
// for tests that compare the two. The programs have no races and no undefined behaviour, and cover
// integers, floats, conversions, control flow, calls, all memory spaces, atomics and cross-lane moves.
package randomprogram

import (
	_ "embed" // for the prelude
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A kernel runs as Groups workgroups of Threads threads. Its arguments are Input and a buffer of OutputWords zeros.
const (
	Groups      = 2
	Threads     = 128
	OutputWords = Groups*Threads*16 + 16
	inputWords  = Groups * Threads * 8
)

// Flags are what both compilations need in order to agree.
var Flags = []string{"-std=c++20", "-w", "-ffp-contract=off", "-fno-strict-aliasing"}

//go:embed prelude.h
var prelude string

// Name returns the name of a seed's kernel.
func Name(seed int) string { return fmt.Sprint("program", seed) }

// Source returns one file with a kernel for each seed. Built for the host, it reads each program's
// input in turn from standard input and writes its output to standard output.
func Source(seeds []int) string {
	var text, calls strings.Builder
	fmt.Fprintf(&text, "enum { GROUPS = %d, THREADS = %d, INPUT_WORDS = %d, OUTPUT_WORDS = %d };\n%s",
		Groups, Threads, inputWords, OutputWords, prelude)
	for _, seed := range seeds {
		// A call makes the simulator compute every value, so most programs do without.
		g := generator{random: rand.New(rand.NewPCG(uint64(seed), 1)), calls: seed%3 == 0}
		fmt.Fprintf(&text, "\nPROGRAM(%s) {\n  START;\n", Name(seed))
		for range 5 {
			fmt.Fprintf(&text, "  EACH {\n    %s\n    %s\n  }\n  %s\n",
				g.expand("statement", 5), g.expand("statement", 4), g.expand("together", 3))
		}
		text.WriteString("  FINISH;\n}\n")
		fmt.Fprintf(&calls, " run(%s);", Name(seed))
	}
	fmt.Fprintf(&text, "\n#ifndef __HIP__\nint main() {%s }\n#endif\n", &calls)
	return text.String()
}

var edgeCases = []uint32{0, 1, 0x7fffffff, 0x80000000, 0xffffffff, 0x7f800000, 0xff800000, 0x7f7fffff, 0x00400000, 0x3f800000, 0x7c00}

// Input returns a seed's input buffer.
func Input(seed int) (data []byte) {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	for range inputWords {
		word := random.Uint32()
		switch random.IntN(8) {
		case 0:
			word = edgeCases[random.IntN(len(edgeCases))]
		case 1, 2:
			word = uint32(int32(word) >> random.IntN(32))
		}
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}
