package hostcall

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxWidth bounds a field's width and precision.
const maxWidth = 4096

var conversion = regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(?:(\.)(\*|\d*))?(hh|h|ll|[ljztL]?)([%diouxXfFeEgGaAcspn])`)

// arguments is the rest of a message: a word for each number, and each string padded to whole words.
type arguments []byte

func (a *arguments) word() uint64 {
	var word [8]byte
	*a = (*a)[copy(word[:], *a):]
	return le.Uint64(word[:])
}

func (a *arguments) text() string {
	text, _, _ := bytes.Cut(*a, []byte{0})
	*a = (*a)[min(len(text)&^7+8, len(*a)):]
	return string(text)
}

func (a *arguments) count(digits string) int {
	n, _ := strconv.Atoi(digits)
	if digits == "*" {
		n = int(int32(a.word()))
	}
	return min(max(n, -maxWidth), maxWidth)
}

// field is one conversion. A negative precision means that it has none.
type field struct {
	flags, size      string
	width, precision int
	verb             byte
}

// format does what C's printf does with a format string and the arguments after it.
func format(args arguments) string {
	return conversion.ReplaceAllStringFunc(args.text(), func(spec string) string {
		parts := conversion.FindStringSubmatch(spec)
		f := field{flags: parts[1], size: parts[5], verb: parts[6][0], precision: -1}
		if f.verb == '%' {
			return "%"
		}
		if len(args) == 0 {
			return spec
		}
		if f.width = args.count(parts[2]); f.width < 0 {
			f.flags, f.width = f.flags+"-", -f.width
		}
		if parts[3] != "" {
			f.precision = args.count(parts[4])
		}
		if f.verb == 's' {
			return f.text(args.text())
		}
		return f.word(args.word())
	})
}

func (f field) has(flag string) bool { return strings.Contains(f.flags, flag) }

func (f field) text(text string) string {
	if f.precision >= 0 {
		text = text[:min(len(text), f.precision)]
	}
	return f.pad("", text, false)
}

func (f field) word(word uint64) string {
	switch f.verb {
	case 'n':
		return ""
	case 'c':
		return f.pad("", string([]byte{byte(word)}), false)
	case 'p':
		if word == 0 {
			return f.pad("", "(nil)", false)
		}
		return f.pad("0x", strconv.FormatUint(word, 16), true)
	case 'X', 'F', 'E', 'G', 'A':
		f.verb += 'a' - 'A'
		return strings.ToUpper(f.word(word))
	case 'f', 'e', 'g', 'a':
		return f.float(math.Float64frombits(word))
	}
	return f.integer(word)
}

func (f field) integer(word uint64) string {
	unused := map[string]int{"hh": 56, "h": 48, "": 32}[f.size]
	magnitude, prefix := word<<unused>>unused, ""
	if signed := int64(word) << unused >> unused; f.verb == 'd' || f.verb == 'i' {
		if prefix = f.sign(signed < 0); signed < 0 {
			magnitude = -uint64(signed)
		}
	}
	digits := strconv.FormatUint(magnitude, cmp.Or(map[byte]int{'o': 8, 'x': 16}[f.verb], 10))
	if f.precision >= 0 {
		digits = strings.TrimLeft(digits, "0")
		digits = strings.Repeat("0", max(f.precision-len(digits), 0)) + digits
	}
	switch {
	case f.has("#") && f.verb == 'x' && magnitude != 0:
		prefix = "0x"
	case f.has("#") && f.verb == 'o' && !strings.HasPrefix(digits, "0"):
		prefix = "0"
	}
	return f.pad(prefix, digits, f.precision < 0)
}

func (f field) float(value float64) string {
	sign, magnitude := f.sign(math.Signbit(value)), math.Abs(value)
	switch {
	case math.IsNaN(value):
		return f.pad(sign, "nan", false)
	case math.IsInf(value, 0):
		return f.pad(sign, "inf", false)
	case f.verb == 'a':
		// Go gives the exponent two digits, and C only one.
		digits := strconv.FormatFloat(magnitude, 'x', f.precision, 64)[len("0x"):]
		return f.pad(sign+"0x", strings.NewReplacer("p+0", "p+", "p-0", "p-").Replace(digits), true)
	case f.precision < 0:
		f.precision = 6
	}
	spec := "%.*"
	if f.has("#") {
		spec = "%#.*"
	}
	return f.pad(sign, fmt.Sprintf(spec+string(f.verb), f.precision, magnitude), true)
}

func (f field) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case f.has("+"):
		return "+"
	case f.has(" "):
		return " "
	}
	return ""
}

func (f field) pad(prefix, body string, takesZeros bool) string {
	gap := max(f.width-len(prefix)-len(body), 0)
	switch {
	case f.has("-"):
		return prefix + body + strings.Repeat(" ", gap)
	case f.has("0") && takesZeros:
		return prefix + strings.Repeat("0", gap) + body
	}
	return strings.Repeat(" ", gap) + prefix + body
}
