package plain

import (
	"math"
	"strconv"
	"strings"
)

// sizeUnits are powers of two however they are spelled, as the sizes of caches and buffers are.
var sizeUnits = map[string]float64{
	"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20,
	"g": 1 << 30, "gb": 1 << 30, "gib": 1 << 30, "t": 1 << 40, "tb": 1 << 40, "tib": 1 << 40,
}

// ParseNumber reads a finite number such as 1.5, 1e6, 65_536 or 0x1000. A decimal one may end in a unit such as k or MiB.
func ParseNumber(text string) (float64, bool) {
	text = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	if digits, hex := strings.CutPrefix(text, "0x"); hex {
		value, err := strconv.ParseUint(digits, 16, 53)
		return float64(value), err == nil
	}
	digits := strings.TrimRight(text, "kmgtib")
	unit, known := sizeUnits[text[len(digits):]]
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if value *= unit; !known || err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, false
	}
	return value, true
}

// ParseSize reads a count or a size in bytes as ParseNumber does. It must be whole, and from least to most.
func ParseSize(text string, least, most int64) (int64, bool) {
	value, ok := ParseNumber(text)
	if !ok || value != math.Trunc(value) || value < float64(least) || value > float64(most) {
		return 0, false
	}
	return int64(value), true
}
