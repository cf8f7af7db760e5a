package launch

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// assign stores a JSON value in a field of an Entry. Numbers may be quoted, and a grid may be a number, text or a list.
func assign(field, value any) (err error) {
	switch field := field.(type) {
	case *[]string:
		*field, err = textList(value)
	case *map[string]string:
		*field, err = textMap(value)
	case *[3]int:
		*field, err = dimension(value)
	case *string:
		*field, err = scalarText(value)
	case *int:
		bits, err := nonNegative(U32, value)
		*field = int(bits)
		return err
	case *float64:
		bits, err := nonNegative(F64, value)
		*field = math.Float64frombits(bits)
		return err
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

func nonNegative(t Type, value any) (uint64, error) {
	text, err := scalarText(value)
	if err != nil {
		return 0, err
	}
	if bits, err := F64.parse(text); err == nil && bits >= math.Float64bits(math.Inf(1)) {
		return 0, fmt.Errorf("%s must be finite and not negative", text)
	}
	return t.parse(text)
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
