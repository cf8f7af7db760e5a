package launch

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func contents(b *Buffer) []byte {
	data := make([]byte, b.Bytes())
	b.ReadAt(data, 0)
	return data
}

func argHex(a Arg) string {
	if a.Buffer != nil {
		return hex.EncodeToString(contents(a.Buffer))
	}
	return hex.EncodeToString(a.Value)
}

func parseOne(text string) (Arg, error) {
	args, err := ParseArgs([]string{text}, "")
	if err != nil {
		return Arg{}, err
	}
	return args[0], nil
}

func TestParseArg(t *testing.T) {
	for text, want := range map[string]string{
		"i32:5": "05000000", "I8:-128": "80", "u16:0xBEEF": "efbe", "i32:0xffffffff": "ffffffff", "i32:010": "0a000000",
		"i32:1e3": "e8030000", "u64:18446744073709551615": "ffffffffffffffff", "f32:0.5": "0000003f", "f16:1": "003c",
		"bf16:-2": "00c0", "f64:1": "000000000000f03f", "f32:-inf": "000080ff", "null": "0000000000000000",
		"bytes:0a00ff00": "0a00ff00", "buf:u8:3": "000000", "buf:u16:3:iota": "000001000200", "buf:f16:2:1.5": "003e003e",
		"buf:i8:9:-1": "ffffffffffffffffff", "buf:f32:2:iota": "000000000000803f", "48=i16:-2": "feff",
	} {
		arg, err := parseOne(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, argHex(arg), text)
		again, err := parseOne(arg.String())
		require.NoError(t, err, arg.String())
		assert.Equal(t, want, argHex(again), arg.String())
		assert.Equal(t, arg.Offset, again.Offset)
	}
}

func TestWideConstantIsExact(t *testing.T) {
	arg, err := parseOne("buf:u64:1:0xfffffffffffffffe")
	require.NoError(t, err)
	assert.Equal(t, "feffffffffffffff", argHex(arg))
}

func TestParseArgErrors(t *testing.T) {
	for text, want := range map[string]string{
		"5": "say what it is", "i33:5": `did you mean "i32"`, "i8:128": "does not fit in i8", "u8:-1": "does not fit",
		"i32:1.5": "not a whole number", "f16:1e6": "does not fit in f16", "f32:x": "not a number", "bytes:abc": "two hex digits",
		"buf:f32": "buf:TYPE:COUNT", "buf:f32:-1": "cannot have -1", "buf:f32:1e15": "1 TiB", "buf:f32:4:rand": "random, iota",
		"n=i32:5": "not a byte offset", "buf:@absent.npy": "cannot read absent.npy",
	} {
		_, err := parseOne(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestFillsReadTheSameFromAnyOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range typeNames {
		for _, fill := range []Fill{Random, Iota, Constant} {
			buffer := &Buffer{Type: Type(name), Count: 101, Fill: fill, Constant: 3}
			whole := append(contents(buffer), make([]byte, 40)...)
			for range 50 {
				offset, part := random.Int64N(buffer.Bytes()), make([]byte, random.IntN(40))
				buffer.ReadAt(part, offset)
				require.Equal(t, whole[offset:][:len(part)], part)
			}
		}
	}
}

func TestRandomFloatsAreUniform(t *testing.T) {
	for _, kind := range []Type{F16, BF16, F32, F64} {
		data := contents(&Buffer{Type: kind, Count: 20000, Fill: Random})
		var quarters [4]float64
		for ; len(data) > 0; data = data[kind.Size():] {
			value, err := strconv.ParseFloat(Arg{Type: kind, Value: data[:kind.Size()]}.String()[len(kind)+1:], 64)
			require.NoError(t, err)
			require.True(t, value >= -1 && value < 1, value)
			quarters[int(math.Floor(2*value))+2]++
		}
		assert.InDeltaSlice(t, []float64{5000, 5000, 5000, 5000}, quarters[:], 250, kind)
	}
}

func TestRandomBuffersDiffer(t *testing.T) {
	args, err := ParseArgs([]string{"buf:f32:8:random", "buf:f32:8:random", "buf:f32:8:random:0"}, "")
	require.NoError(t, err)
	assert.NotEqual(t, argHex(args[0]), argHex(args[1]))
	assert.Equal(t, argHex(args[0]), argHex(args[2]))
}

func BenchmarkRandomFill(b *testing.B) {
	buffer, page := &Buffer{Type: BF16, Count: 1 << 30, Fill: Random}, make([]byte, 1<<16)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		buffer.ReadAt(page, 1<<20)
	}
}
