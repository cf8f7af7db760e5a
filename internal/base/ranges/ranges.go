// Package ranges expands the lists and ranges that flags take, such as "1k..64kx2,1M".
package ranges

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// maxValues bounds what one text expands to.
const maxValues = 100_000

// amountPattern finds a number and its unit inside other text.
const amountPattern = `(\d+(?:\.\d+)?)((?i:[kmgt](?:i?b)?)?)`

var (
	// span matches FROM..TO, then a step (+N) or a factor (xN or *N).
	span       = regexp.MustCompile(amountPattern + `\.\.` + amountPattern + `(?:([+*xX])` + amountPattern + `)?`)
	errTooMany = fmt.Errorf("it has more than %d values: give a step, as in 1024..8192+1024, or a factor, as in 1024..8192x2", maxValues)
)

// List expands values separated by commas, each of which may hold ranges as for [Expand]. Repeats are dropped.
func List(text string) ([]string, error) {
	var values []string
	seen := map[string]bool{}
	for _, item := range splitOutsideBraces(text) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		expanded, err := Expand(item)
		if err != nil {
			return nil, err
		}
		for _, value := range expanded {
			if !seen[value] {
				values, seen[value] = append(values, value), true
			}
		}
		if len(values) > maxValues {
			return nil, fmt.Errorf("%.40q: %w", text, errTooMany)
		}
	}
	if len(values) == 0 {
		return nil, errors.New("the list is empty")
	}
	return values, nil
}

func splitOutsideBraces(text string) []string {
	inside := false
	return strings.FieldsFunc(text, func(r rune) bool {
		inside = r == '{' || inside && r != '}'
		return r == ',' && !inside
	})
}

// Expand replaces each range in a text by each of its values: 1..4, 1024..4096+1024 or 1k..64kx2.
// So "chiplet:4..5:32..64x2" stands for four orders.
func Expand(text string) ([]string, error) {
	at := span.FindStringIndex(text)
	if at == nil {
		return []string{text}, nil
	}
	heads, err := rangeValues(span.FindStringSubmatch(text))
	if err != nil {
		return nil, fmt.Errorf("range %q: %w", text[at[0]:at[1]], err)
	}
	tails, err := Expand(text[at[1]:])
	if err != nil {
		return nil, err
	}
	if len(heads)*len(tails) > maxValues {
		return nil, fmt.Errorf("%q: %w", text, errTooMany)
	}
	var values []string
	for _, head := range heads {
		for _, tail := range tails {
			values = append(values, text[:at[0]]+head+tail)
		}
	}
	return values, nil
}

func rangeValues(m []string) ([]string, error) {
	from, _ := plain.ParseNumber(m[1] + m[2])
	to, _ := plain.ParseNumber(m[3] + m[4])
	step, _ := plain.ParseNumber(cmp.Or(m[6]+m[7], "1"))
	multiplies := m[5] != "" && m[5] != "+"
	switch {
	case to < from:
		return nil, errors.New("it ends before it starts")
	case multiplies && (step <= 1 || from == 0):
		return nil, errors.New("a factor must be above 1, and the start above 0")
	case step == 0:
		return nil, errors.New("the step must be above 0")
	}
	var values []string
	// Rounding drops the error of adding fractions.
	for value := from; value <= to; value = math.Round(value*1e6) / 1e6 {
		if values = append(values, strconv.FormatFloat(value, 'f', -1, 64)); len(values) > maxValues {
			return nil, errTooMany
		}
		if multiplies {
			value *= step
		} else {
			value += step
		}
	}
	return slices.Compact(values), nil
}
