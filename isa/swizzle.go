package isa

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// The modes of a ds_swizzle_b32 offset. Below them, it holds three 5-bit masks: and, or and xor.
const (
	swizzleQuad   = 0x8000
	swizzleRotate = 0xc000
	swizzleFFT    = 0xe000
	laneMask      = 31
)

func swizzleText(value int32) string {
	and, or, xor := value&laneMask, value>>5&laneMask, value>>10&laneMask
	switch group := laneMask + 1 - and; {
	case value >= swizzleFFT:
		return fmt.Sprintf("swizzle(FFT,%d)", value&laneMask)
	case value >= swizzleRotate:
		return fmt.Sprintf("swizzle(ROTATE,%d,%d)", value>>10&1, value>>5&laneMask)
	case value&0xff00 == swizzleQuad:
		return fmt.Sprintf("swizzle(QUAD_PERM,%d,%d,%d,%d)", value&3, value>>2&3, value>>4&3, value>>6&3)
	case value >= swizzleQuad:
		return strconv.Itoa(int(value))
	case and == laneMask && or == 0 && isPowerOfTwo(xor):
		return fmt.Sprintf("swizzle(SWAP,%d)", xor)
	case and == laneMask && or == 0 && xor > 0 && isPowerOfTwo(xor+1):
		return fmt.Sprintf("swizzle(REVERSE,%d)", xor+1)
	case group > 1 && isPowerOfTwo(group) && or < group && xor == 0:
		return fmt.Sprintf("swizzle(BROADCAST,%d,%d)", group, or)
	}
	var pattern [5]byte
	for i := range pattern {
		ifClear, ifSet := (or^xor)>>(4-i)&1, (and|or^xor)>>(4-i)&1
		pattern[i] = "0pi1"[ifClear<<1|ifSet]
	}
	return `swizzle(BITMASK_PERM,"` + string(pattern[:]) + `")`
}

func isPowerOfTwo(n int32) bool { return bits.OnesCount32(uint32(n)) == 1 }

func (p *parser) swizzle() int64 {
	if !p.acceptCall("swizzle") {
		return p.integer()
	}
	mode := strings.ToUpper(p.word())
	p.expect(",")
	defer p.expect(")")
	switch mode {
	case "QUAD_PERM":
		return swizzleQuad | p.quad()
	case "FFT":
		return swizzleFFT | p.bounded("the pattern", 0, laneMask)
	case "ROTATE":
		direction := p.bounded("the direction", 0, 1)
		p.expect(",")
		return swizzleRotate | direction<<10 | p.bounded("the distance", 0, laneMask)<<5
	case "SWAP":
		return laneMask | p.groupSize(1, 16)<<10
	case "REVERSE":
		return laneMask | (p.groupSize(2, 32)-1)<<10
	case "BROADCAST":
		group := p.groupSize(2, 32)
		p.expect(",")
		return laneMask + 1 - group | p.bounded("the lane", 0, group-1)<<5
	case "BITMASK_PERM":
		return p.bitPattern()
	}
	p.fail("expected QUAD_PERM, BITMASK_PERM, SWAP, REVERSE, BROADCAST, ROTATE or FFT")
	return 0
}

func (p *parser) groupSize(lowest, highest int64) int64 {
	size := p.bounded("the group size", lowest, highest)
	if !isPowerOfTwo(int32(size)) {
		p.fail("the group size must be a power of two")
	}
	return size
}

func (p *parser) bitPattern() (masks int64) {
	p.expect(`"`)
	pattern := p.word()
	if len(pattern) != 5 || strings.Trim(pattern, "01pi") != "" {
		p.fail("expected five of the characters 0, 1, p and i")
	}
	for _, c := range pattern {
		masks = masks<<1 | map[rune]int64{'1': 1 << 5, 'p': 1, 'i': 1 | 1<<10}[c]
	}
	p.expect(`"`)
	return masks
}

// The formats of a typed buffer instruction.
var (
	dataFormats = []string{"INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10",
		"8_8_8_8", "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15"}
	numberFormats = []string{"UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"}
)

const (
	dataFormatPrefix   = "BUF_DATA_FORMAT_"
	numberFormatPrefix = "BUF_NUM_FORMAT_"
)

func formatText(value int32) string {
	var parts []string
	if value&15 != 1 {
		parts = append(parts, dataFormatPrefix+dataFormats[value&15])
	}
	if value>>4 != 0 {
		parts = append(parts, numberFormatPrefix+nameOf(numberFormats, value>>4))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (p *parser) bufferFormat() int64 {
	if !p.accept("[") {
		return p.integer()
	}
	dataFormat, numberFormat := 1, 0
	for more := true; more; more = p.accept(",") {
		word := strings.ToUpper(p.word())
		if name, ok := strings.CutPrefix(word, dataFormatPrefix); ok {
			dataFormat = slices.Index(dataFormats, name)
		} else {
			numberFormat = slices.Index(numberFormats, strings.TrimPrefix(word, numberFormatPrefix))
		}
		if dataFormat < 0 || numberFormat < 0 {
			p.fail("%q is not a buffer format", word)
		}
	}
	p.expect("]")
	return int64(dataFormat | numberFormat<<4)
}
