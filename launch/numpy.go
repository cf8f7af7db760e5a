package launch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	numpyMagic     = "\x93NUMPY"
	maxHeaderBytes = 1 << 16
	maxDimensions  = 64
)

// numpyTypes maps dtypes to element types. ml_dtypes saves bfloat16 as V2 and its 8-bit floats as V1 or f1.
var numpyTypes = map[string]Type{
	"i1": I8, "u1": U8, "i2": I16, "u2": U16, "i4": I32, "u4": U32, "i8": I64, "u8": U64,
	"f2": F16, "f4": F32, "f8": F64, "b1": U8, "V1": U8, "f1": U8, "V2": BF16, "c8": F32, "c16": F64,
}

var (
	descrField = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]*)['"]`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func (b *Buffer) numpyHeader() []byte {
	order, kind := "<", string(b.Type[:1])
	if b.Type == BF16 || b.Type.byteFloat() {
		kind = "u"
	}
	if b.Type.Size() == 1 {
		order = "|"
	}
	shape := fmt.Sprint(b.Count, ",")
	if len(b.Shape) > 1 {
		shape = strings.ReplaceAll(strings.Trim(fmt.Sprint(b.Shape), "[]"), " ", ", ")
	}
	text := fmt.Sprintf("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s), }", order, kind, b.Type.Size(), shape)
	text += strings.Repeat(" ", 63-(len(numpyMagic)+4+len(text))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(numpyMagic+"\x01\x00"), uint16(len(text))), text...)
}

// parseNumPy returns the array little-endian and in row-major order, however it was stored. It may change data.
func parseNumPy(data []byte) (*Buffer, error) {
	header, payload, err := splitNumPy(data)
	if err != nil {
		return nil, err
	}
	descr, order, dims := descrField.FindStringSubmatch(header), orderField.FindStringSubmatch(header), shapeField.FindStringSubmatch(header)
	if order == nil || dims == nil {
		return nil, errors.New("the NumPy header is damaged")
	}
	if descr == nil {
		return nil, errors.New("structured NumPy arrays are not supported: save array.view('uint8')")
	}
	t, ok := numpyTypes[descr[2]]
	if !ok {
		return nil, fmt.Errorf("the NumPy dtype %.20q is not supported: save integers or floats of up to 64 bits", descr[2])
	}
	parts := int64(1)
	if descr[2][0] == 'c' {
		parts = 2
	}
	element := parts * int64(t.Size())
	shape, err := parseShape(dims[1], element, int64(len(payload)))
	if err != nil {
		return nil, err
	}
	if descr[1] == ">" {
		for value := range slices.Chunk(payload, t.Size()) {
			slices.Reverse(value)
		}
	}
	if order[1] == "True" {
		payload = toRowMajor(payload, shape, element)
	}
	buffer := FromBytes(t, payload)
	if buffer.Shape = shape; parts > 1 {
		buffer.Shape = append(shape, parts) //nolint:gocritic // shape is not used again.
	}
	return buffer, nil
}

func splitNumPy(data []byte) (header string, payload []byte, err error) {
	if !bytes.HasPrefix(data, []byte(numpyMagic)) || len(data) < 12 {
		return "", nil, errors.New("not a NumPy file: write it with numpy.save, or end the name of raw bytes in .raw")
	}
	start, length := 10, int(binary.LittleEndian.Uint16(data[8:]))
	switch data[6] {
	case 1:
	case 2, 3:
		start, length = 12, int(binary.LittleEndian.Uint32(data[8:]))
	default:
		return "", nil, fmt.Errorf("version %d of the NumPy format is not supported", data[6])
	}
	if length > maxHeaderBytes || start+length > len(data) {
		return "", nil, errors.New("the NumPy header is truncated or too long")
	}
	return string(data[start : start+length]), data[start+length:], nil
}

// parseShape reads the dimensions, and checks them against the bytes that the file holds.
func parseShape(text string, element, payload int64) ([]int64, error) {
	var shape []int64
	need := float64(element) // Exact at every size that can match.
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == 'L' }) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil || n < 0 || len(shape) == maxDimensions {
			return nil, fmt.Errorf("the NumPy shape (%.60s) is not valid", text)
		}
		shape, need = append(shape, n), need*float64(n)
	}
	if need != float64(payload) {
		return nil, fmt.Errorf("the file is truncated or damaged: shape (%.60s) needs %.0f bytes, but it holds %d", text, need, payload)
	}
	return shape, nil
}

func toRowMajor(data []byte, shape []int64, element int64) []byte {
	out, index, from := make([]byte, len(data)), make([]int64, len(shape)), int64(0)
	strides := []int64{element}
	for axis, n := range shape {
		strides = append(strides, strides[axis]*n)
	}
	for value := range slices.Chunk(out, int(element)) {
		copy(value, data[from:])
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis]++
			if from += strides[axis]; index[axis] < shape[axis] {
				break
			}
			index[axis], from = 0, from-strides[axis+1]
		}
	}
	return out
}
