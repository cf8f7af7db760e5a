package launch

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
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
	args, err := ParseArgs([]string{text}, "", isa.GFX942)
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
		"buf:f32:4KB": "element count", "n=i32:5": "not a byte offset", "buf:@absent.npy": "cannot read absent.npy",
		"buf:f32:4:below:5": "for integer types", "buf:i8:4:below:129": "wider type", "buf:i32:4:below:0": "from 1", "buf:i32:4:below": "from 1",
		"buf:fp8:4:300": "does not fit in fp8", "fp8:inf": "does not fit", "bf8:1e6": "does not fit in bf8",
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
	args, err := ParseArgs([]string{"buf:f32:8:random", "buf:f32:8:random", "buf:f32:8:random:0"}, "", isa.GFX942)
	require.NoError(t, err)
	assert.NotEqual(t, argHex(args[0]), argHex(args[1]))
	assert.Equal(t, argHex(args[0]), argHex(args[2]))
}

func TestBelowCoversItsRangeEvenly(t *testing.T) {
	for _, name := range typeNames[:8] {
		arg, err := parseOne("buf:" + name + ":12800:below:128")
		require.NoError(t, err)
		counts := make([]float64, 128)
		for element := range slices.Chunk(contents(arg.Buffer), Type(name).Size()) {
			value := binary.LittleEndian.Uint64(append(slices.Clone(element), make([]byte, 8)...))
			require.Less(t, value, uint64(128), name)
			counts[value]++
		}
		assert.InDeltaSlice(t, slices.Repeat([]float64{100}, 128), counts, 45, name)
		again, err := ParseArgs([]string{"null", arg.String(), "buf:" + name + ":12800:below:128"}, "", isa.GFX942)
		require.NoError(t, err)
		assert.Equal(t, argHex(arg), argHex(again[1]))
		assert.NotEqual(t, argHex(arg), argHex(again[2]))
	}
}

// The codes follow from the formats' biases: 7 and 15 in the OCP encodings, 8 and 16 in the FNUZ ones.
func TestByteFloatsUseTheEncodingOfTheGPU(t *testing.T) {
	for text, want := range map[string][2]string{
		"fp8:1": {"40", "38"}, "bf8:1": {"40", "3c"}, "buf:fp8:2:-1.5": {"c4c4", "bcbc"}, "buf:bf8:3:iota": {"004044", "003c40"}, "fp8:240": {"7f", "77"},
	} {
		for i, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
			spelled := text
			for range 2 {
				args, err := ParseArgs([]string{spelled}, "", arch)
				require.NoError(t, err, spelled)
				assert.Equal(t, want[i], argHex(args[0]), "%s on %s", spelled, arch)
				spelled = args[0].String()
			}
		}
	}
	for kind, format := range byteFloats {
		sum, squares := 0.0, 0.0
		for _, code := range contents(&Buffer{Type: kind, Count: 20000, Fill: Random}) {
			value := float64(format.Decode(uint32(code)))
			require.True(t, value >= -1 && value < 1, value)
			sum, squares = sum+value, squares+value*value
		}
		assert.InDelta(t, 0, sum/20000, 0.02, kind)
		assert.InDelta(t, 0.3, squares/20000, 0.04, kind)
		counted := &Buffer{Type: kind, Count: 100_000, Fill: Iota}
		assert.InDelta(t, format.Max(), format.Decode(uint32(contents(counted)[99_999])), 0, kind)
		assert.Contains(t, string(counted.numpyHeader()), "'|u1'")
	}
}

func BenchmarkRandomFill(b *testing.B) {
	buffer, page := &Buffer{Type: BF16, Count: 1 << 30, Fill: Random}, make([]byte, 1<<16)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		buffer.ReadAt(page, 1<<20)
	}
}

func TestUndefinedBufferKeepsItsMark(t *testing.T) {
	arg, err := parseOne("buf:f32:8:Undefined")
	require.NoError(t, err)
	assert.True(t, arg.Buffer.Undefined)
	assert.Equal(t, "buf:f32:8:undefined", arg.String())
}
