package textfile

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"
)

// DecodeJSON is json.Unmarshal with errors for the person who wrote the text: they name the key, what it holds and
// what was expected, or the place of a syntax error. The caller adds the file's name.
// As with json.Unmarshal, the other keys are still decoded when one has the wrong type.
func DecodeJSON(text []byte, target any) error {
	return ExplainJSON(text, json.Unmarshal(text, target))
}

// ExplainJSON rewords an error that encoding/json gave for text, as DecodeJSON does. Other errors stay as they are.
func ExplainJSON(text []byte, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return explainMismatch(text, mismatch)
	}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	switch {
	case !ok && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF):
		return err
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty, where JSON was expected")
	case !ok || syntax.Offset < 1 || strings.HasPrefix(syntax.Error(), "unexpected end"):
		return errors.New("the JSON is cut short: a closing bracket or quote is missing")
	}
	return explainSyntax(text, int(syntax.Offset)-1)
}

// explainSyntax describes the character at an offset, which JSON does not allow there.
func explainSyntax(text []byte, at int) error {
	before := text[:at]
	found, _ := utf8.DecodeRune(text[at:])
	place := fmt.Sprint("column ", 1+utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]))
	if bytes.Contains(text, []byte("\n")) {
		place = fmt.Sprintf("line %d, %s", 1+bytes.Count(before, []byte("\n")), place)
	}
	hint := ""
	switch {
	case json.Valid(before):
		hint = ": the file must hold one JSON value and nothing else"
	case (found == '}' || found == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		hint = ": remove the comma before it"
	case bytes.HasSuffix(before, []byte(`\`)):
		hint = `: write a backslash as \\`
	case strings.ContainsRune("'“”‘’", found):
		hint = `: put keys and text in straight double quotes`
	case found == '/' || found == '#':
		hint = ": JSON has no comments"
	case found == '"':
		hint = ": a comma or a colon may be missing before it"
	}
	return fmt.Errorf("the JSON has an unexpected %q at %s%s", found, place, hint)
}

func explainMismatch(text []byte, mismatch *json.UnmarshalTypeError) error {
	key, value := findValue(text, mismatch.Offset)
	subject := "the JSON"
	if key != "" {
		subject = fmt.Sprintf("%.200q", key)
	}
	var found string
	switch value := value.(type) {
	case json.Delim:
		found = map[json.Delim]string{'{': "an object", '[': "a list"}[value]
	case string:
		found = fmt.Sprintf("the text %.40q", value)
	default:
		found = fmt.Sprintf("%.40s", fmt.Sprint(value))
	}
	return fmt.Errorf("%s must be %s, not %s", subject, expected(mismatch.Type, value), found)
}

// findValue returns the first token of the value that ends at or after an offset, and its path, such as "runs[2].cycles".
// The error of encoding/json has a path too, but one with the names of Go types and without indices.
func findValue(text []byte, offset int64) (path string, value json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var search func(at string) bool
	search = func(at string) bool {
		first, err := decoder.Token()
		if err != nil || decoder.InputOffset() >= offset {
			path, value = strings.TrimPrefix(at, "."), first
			return true
		}
		if _, nested := first.(json.Delim); !nested {
			return false
		}
		for i := 0; decoder.More(); i++ {
			step := fmt.Sprintf("[%d]", i)
			if first == json.Delim('{') {
				key, _ := decoder.Token() // Types are checked only in text that is valid.
				step = fmt.Sprint(".", key)
			}
			if search(at + step) {
				return true
			}
		}
		_, _ = decoder.Token() // This is the closing bracket.
		return false
	}
	search("")
	return path, value
}

// expected names the JSON that a Go type takes. For a number that was refused, it adds the range.
func expected(t reflect.Type, value json.Token) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, isNumber := value.(json.Number)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt() && isNumber:
		return fmt.Sprintf("a whole number in digits alone, below 2^%d", t.Bits()-1)
	case zero.CanUint() && isNumber:
		return fmt.Sprintf("a whole number in digits alone, from 0 to below 2^%d", t.Bits())
	case zero.CanInt() || zero.CanUint():
		return "a whole number"
	case zero.CanFloat() && isNumber:
		return "a finite number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return "a list"
	}
	return "an object"
}
