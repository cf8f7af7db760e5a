package launch

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// assign stores a JSON value in a field of an Entry. Numbers may be quoted, and a grid may be a number, text or a list.
func assign(field, value any) (err error) {
	switch field := field.(type) {
	case *[]string:
		*field, err = textList(value)
	case *[]Entry:
		*field, err = entryList(value)
	case *map[string]string:
		*field, err = textMap(value)
	case *[3]int:
		*field, err = dimension(value)
	case *string:
		*field, err = scalarText(value)
	case *int:
		*field, err = count(value)
	case *float64:
		*field, err = amount(value)
	}
	return err
}

func scalarText(value any) (string, error) {
	switch value.(type) {
	case []any, map[string]any:
		return "", errors.New("expected one value, not a list or an object")
	case nil:
		return "null", nil
	}
	return strings.TrimSpace(fmt.Sprint(value)), nil
}

func count(value any) (int, error) {
	text, err := scalarText(value)
	n, ok := plain.ParseSize(text, 0, math.MaxUint32)
	if err == nil && !ok {
		err = fmt.Errorf("expected a whole number from 0 to 2^32-1, not %.40q", text)
	}
	return int(n), err
}

func amount(value any) (float64, error) {
	text, err := scalarText(value)
	n, ok := plain.ParseNumber(text)
	if err == nil && (!ok || n < 0) {
		err = fmt.Errorf("expected a number that is finite and not negative, not %.40q", text)
	}
	return n, err
}

func textList(value any) ([]string, error) {
	items, ok := value.([]any)
	if !ok {
		return nil, errors.New(`expected a list such as ["buf:f32:1024", "i32:5"]`)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = scalarText(item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func entryList(value any) ([]Entry, error) {
	malformed := errors.New(`expected a list of single launches, such as [{"target": "sum.hsaco", "grid": 4}]`)
	items, ok := value.([]any)
	if !ok || len(items) >= maxSteps {
		return nil, malformed
	}
	entries := make([]Entry, len(items))
	for i, item := range items {
		object, _ := item.(map[string]any)
		if err := entries[i].setAll(object); err != nil {
			return nil, err
		}
		if e := entries[i]; e.Target == "" || len(e.Setup)+len(e.Before)+len(e.After) > 0 {
			return nil, malformed
		}
	}
	return entries, nil
}

func textMap(value any) (map[string]string, error) {
	items, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New(`expected an object such as {"size": 4096}`)
	}
	texts := map[string]string{}
	for key, item := range items {
		text, err := scalarText(item)
		if err != nil {
			return nil, err
		}
		if whole, err := I64.parse(text); err == nil && strings.HasSuffix(text, ".0") {
			text = I64.format(whole) // Data frames write whole numbers as floats.
		}
		texts[strings.ReplaceAll(strings.ToLower(strings.Trim(key, "- ")), "_", "-")] = text
	}
	return texts, nil
}

func dimension(value any) ([3]int, error) {
	if _, isList := value.([]any); !isList {
		value = []any{value}
	}
	texts, err := textList(value)
	if err != nil {
		return [3]int{}, err
	}
	for i, text := range texts {
		texts[i] = strings.TrimSuffix(text, ".0")
	}
	return ParseDim(strings.Join(texts, ","))
}
