package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa"
)

const pointerBytes = 8

var typeNames = strings.Fields("i8 u8 i16 u16 i32 u32 i64 u64 fp8 bf8 f16 bf16 f32 f64")

// typeAliases are the spellings of C, NumPy and Triton.
var typeAliases = map[string]Type{
	"int8": I8, "uint8": U8, "int16": I16, "uint16": U16, "int32": I32, "uint32": U32, "int64": I64, "uint64": U64,
	"fp16": F16, "fp32": F32, "fp64": F64, "float16": F16, "bfloat16": BF16, "float32": F32, "float64": F64,
	"char": I8, "unsigned char": U8, "bool": U8, "i1": U8, "short": I16, "unsigned short": U16, "int": I32,
	"unsigned int": U32, "uint": U32, "long": I64, "unsigned long": U64, "long long": I64, "unsigned long long": U64,
	"half": F16, "_float16": F16, "__half": F16, "__bf16": BF16, "__hip_bfloat16": BF16, "float": F32, "double": F64,
}

func parseType(name string) (Type, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if t, ok := typeAliases[lower]; ok {
		return t, nil
	}
	if slices.Contains(typeNames, lower) {
		return Type(lower), nil
	}
	return "", suggest.Unknown("type", name, typeNames)
}

var byteFloats = map[Type]*minifloat.Format{
	FP8: minifloat.FP8, BF8: minifloat.BF8, FP8FNUZ: minifloat.FP8FNUZ, BF8FNUZ: minifloat.BF8FNUZ,
}

// On returns the type in the encoding of an architecture. Only FP8 and BF8 depend on it.
func (t Type) On(arch isa.Arch) Type {
	if arch == isa.GFX942 && (t == FP8 || t == BF8) {
		return t + "fnuz"
	}
	return t
}

// String returns the type as the command line spells it.
func (t Type) String() string { return strings.TrimSuffix(string(t), "fnuz") }

// Size returns the bytes of one element, or 0 if t is not a type.
func (t Type) Size() int {
	switch t {
	case I8, U8, FP8, BF8, FP8FNUZ, BF8FNUZ:
		return 1
	case I16, U16, F16, BF16:
		return 2
	case I32, U32, F32:
		return 4
	case I64, U64, F64:
		return 8
	}
	return 0
}

func (t Type) byteFloat() bool { return t == FP8 || t == BF8 || t == FP8FNUZ || t == BF8FNUZ }
func (t Type) signed() bool    { return t == I8 || t == I16 || t == I32 || t == I64 }

// IsFloat reports whether the type is a floating-point one.
func (t Type) IsFloat() bool { return t == F16 || t == BF16 || t == F32 || t == F64 || t.byteFloat() }

// bits encodes a value. An integer type keeps the low bits, and an 8-bit float saturates, as HIP's do.
func (t Type) bits(value float64) uint64 {
	switch {
	case t.byteFloat():
		return uint64(byteFloats[t].Round(value, minifloat.NearestEven, true))
	case t == F16:
		return uint64(minifloat.F16.Round(value, minifloat.NearestEven, false))
	case t == BF16:
		return uint64(minifloat.BF16.Round(value, minifloat.NearestEven, false))
	case t == F32:
		return uint64(math.Float32bits(float32(value)))
	case t == F64:
		return math.Float64bits(value)
	case value >= 0 && value < 1<<64:
		return uint64(value)
	case value < 0 && value >= -1<<63:
		return uint64(int64(value))
	}
	return 0 // Go leaves the conversion of these to the host.
}

// parse encodes a number written as text, and refuses one that does not fit.
func (t Type) parse(text string) (uint64, error) {
	text = strings.TrimSpace(text)
	if t.IsFloat() {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("%q is not a number", text)
		}
		if err != nil || t.overflows(value) {
			return 0, fmt.Errorf("%s does not fit in %s", text, t)
		}
		return t.bits(value), nil
	}
	digits, negative := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	base := 10 // A leading zero does not mean octal.
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	magnitude, err := strconv.ParseUint(strings.ReplaceAll(digits, "_", ""), base, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		value, floatErr := strconv.ParseFloat(digits, 64)
		if floatErr != nil || value != math.Trunc(value) || value < 0 || value > 1<<53 {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		magnitude, err = uint64(value), nil
	}
	if err != nil || magnitude > t.largest(negative, base == 16) {
		return 0, fmt.Errorf("%s does not fit in %s", text, t)
	}
	if negative {
		return -magnitude, nil
	}
	return magnitude, nil
}

// overflows reports whether a value is too large for a float type. Infinity is too large for a type that lacks it.
func (t Type) overflows(value float64) bool {
	if format := byteFloats[t]; format != nil {
		rounded := float64(format.Decode(format.Round(value, minifloat.NearestEven, false)))
		return math.IsNaN(rounded) != math.IsNaN(value) || math.IsInf(rounded, 0) != math.IsInf(value, 0)
	}
	return !math.IsInf(value, 0) && t.bits(value) == t.bits(math.Inf(int(math.Copysign(1, value))))
}

// largest returns the greatest magnitude of an integer type. Hex is a bit pattern, so it may set the sign bit.
func (t Type) largest(negative, hex bool) uint64 {
	all := uint64(math.MaxUint64) >> (64 - 8*t.Size())
	switch {
	case negative && t.signed():
		return all/2 + 1
	case negative:
		return 0
	case t.signed() && !hex:
		return all / 2
	}
	return all
}

// format is the inverse of parse.
func (t Type) format(bits uint64) string {
	unused := 64 - 8*t.Size()
	switch {
	case t.byteFloat():
		return fmt.Sprint(byteFloats[t].Decode(uint32(bits)))
	case t == F16:
		return fmt.Sprint(minifloat.FromF16(uint16(bits)))
	case t == BF16:
		return fmt.Sprint(minifloat.FromBF16(uint16(bits)))
	case t == F32:
		return fmt.Sprint(math.Float32frombits(uint32(bits)))
	case t == F64:
		return fmt.Sprint(math.Float64frombits(bits))
	case t.signed():
		return fmt.Sprint(int64(bits<<unused) >> unused)
	}
	return fmt.Sprint(bits << unused >> unused)
}

// Values decodes elements of the type, such as those that a launch's Verify reads.
func (t Type) Values(data []byte) []float64 {
	size := max(t.Size(), 1)
	values := make([]float64, len(data)/size)
	for i := range values {
		var word [8]byte
		copy(word[:], data[i*size:][:size])
		values[i] = t.value(binary.LittleEndian.Uint64(word[:]))
	}
	return values
}

func (t Type) value(bits uint64) float64 {
	switch t {
	case BF16:
		return float64(minifloat.FromBF16(uint16(bits)))
	case F16:
		return float64(minifloat.FromF16(uint16(bits)))
	case F32:
		return float64(math.Float32frombits(uint32(bits)))
	case F64:
		return math.Float64frombits(bits)
	case FP8, BF8, FP8FNUZ, BF8FNUZ:
		return float64(byteFloats[t].Decode(uint32(bits)))
	case I8, I16, I32, I64:
		unused := 64 - 8*t.Size()
		return float64(int64(bits<<unused) >> unused)
	default:
		return float64(bits)
	}
}

func (t Type) bytes(bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()]
}

// Int returns an argument of an integer type, which keeps the low bits of value.
func Int(name string, t Type, value int64) Arg {
	return Arg{Name: name, Type: t, Value: t.bytes(uint64(value))}
}

// Scalar returns an argument of any type, rounded to nearest if that is a float type.
func Scalar(name string, t Type, value float64) Arg {
	return Arg{Name: name, Type: t, Value: t.bytes(t.bits(value))}
}

// Null returns a null pointer argument.
func Null(name string) Arg {
	return Arg{Name: name, Value: make([]byte, pointerBytes)}
}
