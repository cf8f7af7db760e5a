package hostcall

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

var (
	// openCLConversion has the groups: flags with width and precision, the count of a vector, the size, and the verb.
	openCLConversion = regexp.MustCompile(`(%[-+ #0]*\d*(?:\.\d*)?)(?:v(2|3|4|8|16))?(hh|hl|h|ll|[ljzt]?)([%diouxXfFeEgGaAcsp])`)
	openCLEscapes    = strings.NewReplacer(`\a`, "\a", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\v`, "\v", `\72`, ":")
)

// openCLCall is one call of printf in the source: its format, and the bytes of each argument in a record.
type openCLCall struct {
	text  string
	sizes []int
}

// parseOpenCLCall reads an entry of the metadata, which is ID:COUNT:SIZE:...:TEXT.
func parseOpenCLCall(entry string) (id int, call openCLCall, ok bool) {
	ok = true
	number := func() int {
		digits, rest, found := strings.Cut(entry, ":")
		n, err := strconv.Atoi(digits)
		entry, ok = rest, ok && found && err == nil && n >= 0 && n <= printRoom
		return n
	}
	id = number()
	for count := number(); count > 0 && ok; count-- {
		call.sizes = append(call.sizes, number())
	}
	call.text = openCLEscapes.Replace(entry)
	return id, call, ok
}

// openCLReader reads records of a call's id and its arguments.
func openCLReader(formats []string) recordReader {
	calls := map[int]openCLCall{}
	for _, entry := range formats {
		if id, call, ok := parseOpenCLCall(entry); ok {
			calls[id] = call
		}
	}
	return func(data []byte) (Message, int) {
		call, known := calls[int(le.Uint32(data))]
		if !known {
			return Message{}, 0
		}
		var values [][]byte
		end := 4
		for _, size := range call.sizes {
			if size > len(data)-end {
				return Message{}, 0
			}
			values, end = append(values, data[end:end+size]), end+size
		}
		return Message{Text: formatOpenCL(call.text, values)}, end
	}
}

// formatOpenCL prints a vector as its elements with commas between them.
func formatOpenCL(text string, values [][]byte) string {
	return openCLConversion.ReplaceAllStringFunc(text, func(spec string) string {
		parts := openCLConversion.FindStringSubmatch(spec)
		verb := parts[4]
		if verb == "%" {
			return "%"
		} else if len(values) == 0 {
			return spec
		}
		value := values[0]
		values = values[1:]
		// The size hl means 32 bits, which needs no letter in C.
		scalar := slices.Clip(arguments{}.appendText(parts[1] + strings.TrimPrefix(parts[3], "hl") + verb))
		if verb == "s" {
			letters, _, _ := bytes.Cut(value, []byte{0})
			return format(scalar.appendText(string(letters)))
		}
		count, _ := strconv.Atoi(parts[2])
		elements := make([]string, max(count, 1))
		size := len(value) / len(elements)
		if count == 3 {
			size = len(value) / 4 // It takes the room of four.
		}
		for i := range elements {
			elements[i] = format(le.AppendUint64(scalar, widen(value[i*size:][:size], strings.ContainsAny(verb, "fFeEgGaA"))))
		}
		return strings.Join(elements, ",")
	})
}

// widen returns a number as a word, and a float as a double.
func widen(value arguments, isFloat bool) uint64 {
	size := len(value)
	switch word := value.word(); {
	case isFloat && size == 2:
		return math.Float64bits(float64(minifloat.FromF16(uint16(word))))
	case isFloat && size == 4:
		return math.Float64bits(float64(math.Float32frombits(uint32(word))))
	default:
		return word
	}
}
