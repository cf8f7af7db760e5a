// Package plain formats numbers and untrusted text for people to read, and reads sizes as people write them.
package plain

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Count writes a whole number with thousands separators.
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Number writes a measured value with at least three significant digits and no exponent.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case size == 0:
		return "0"
	case size >= 99.95 && size < 1e18:
		return Count(int64(math.Round(x)))
	case size >= 9.995:
		return fmt.Sprintf("%.1f", x)
	case size >= 0.1:
		return fmt.Sprintf("%.2f", x)
	}
	return strconv.FormatFloat(x, 'f', min(2-int(math.Floor(math.Log10(math.Abs(x)))), 6), 64)
}

// Size writes a capacity in binary units, such as "64 KiB".
func Size[N int | int64](bytes N) string {
	value, unit := scale(float64(bytes), 1024, "B", "KiB", "MiB", "GiB", "TiB")
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64) + " " + unit
}

// Bytes writes an amount of traffic in decimal units, such as "1.25 GB". Add "/s" for a bandwidth.
func Bytes(bytes float64) string {
	value, unit := scale(bytes, 1000, "B", "kB", "MB", "GB", "TB", "PB")
	if unit == "B" {
		return fmt.Sprintf("%.0f B", value)
	}
	return Number(value) + " " + unit
}

// Time writes a duration that is given in microseconds.
func Time(us float64) string {
	value, unit := scale(us, 1000, "us", "ms", "s")
	return Number(value) + " " + unit
}

// Percent writes a fraction as a whole percentage, and keeps "0%" and "100%" for the exact values.
func Percent(fraction float64) string {
	switch {
	case fraction > 0 && fraction < 0.005:
		return "<1%"
	case fraction >= 0.995 && fraction < 1:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// Plural writes a count and its noun.
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Line replaces the control characters of text from a file, so that it cannot send escape codes to a terminal or break a table.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Wrap breaks text into lines of about width characters, and starts each after the first with indent.
func Wrap(text string, width int, indent string) string {
	var out strings.Builder
	column := 0
	for i, word := range strings.Fields(Line(text)) {
		if i > 0 && column+1+len(word) > width {
			out.WriteString("\n" + indent)
			column = 0
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += len(word)
	}
	return out.String()
}

func scale(value, step float64, units ...string) (float64, string) {
	for len(units) > 1 && math.Abs(value) >= step {
		value, units = value/step, units[1:]
	}
	return value, units[0]
}

// Extrapolated returns the remark that ends a table's row if its figures were extrapolated.
func Extrapolated(sampled bool) string {
	if sampled {
		return " (extrapolated)"
	}
	return ""
}
