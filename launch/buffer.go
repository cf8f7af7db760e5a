package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

// maxBufferBytes is 1 TiB, several times the memory of any supported GPU.
const maxBufferBytes = 1 << 40

// FromBytes returns a buffer that holds data, which must not change afterwards.
func FromBytes(t Type, data []byte) *Buffer {
	return &Buffer{
		Type: t, Count: int64(len(data) / max(t.Size(), 1)), Fill: Generated,
		Generate: func(dst []byte, offset int64) {
			clear(dst[copy(dst, data[min(offset, int64(len(data))):]):])
		},
	}
}

// FromFunc returns a buffer of count elements, which are rounded as Scalar rounds. element must be pure.
func FromFunc(t Type, count int64, element func(i int64) float64) *Buffer {
	size := int64(t.Size())
	return &Buffer{Type: t, Count: count, Fill: Generated, Generate: func(dst []byte, offset int64) {
		var word [8]byte
		for len(dst) > 0 {
			binary.LittleEndian.PutUint64(word[:], t.bits(element(offset/size)))
			n := copy(dst, word[offset%size:size])
			dst, offset = dst[n:], offset+int64(n)
		}
	}}
}

// Values returns count elements of the buffer's first contents, from element first on.
func (b *Buffer) Values(first int64, count int) []float64 {
	data := make([]byte, count*b.Type.Size())
	b.ReadAt(data, first*int64(b.Type.Size()))
	return b.Type.Values(data)
}

// Bytes returns the buffer's size.
func (b *Buffer) Bytes() int64 { return b.Count * int64(b.Type.Size()) }

// ReadAt fills dst with the buffer's first contents from a byte offset on, and with zeros past its end.
// It is pure and safe for concurrent use. Random floats are uniform in [-1, 1); random integers use every bit
// unless Below bounds them.
func (b *Buffer) ReadAt(dst []byte, offset int64) {
	inside := min(int64(len(dst)), max(b.Bytes()-offset, 0))
	clear(dst[inside:])
	dst = dst[:inside]
	switch {
	case len(dst) == 0:
	case b.Fill == Zeros:
		clear(dst)
	case b.Fill == Generated:
		b.Generate(dst, offset)
	default:
		b.readWords(dst, offset)
	}
}

// readWords fills dst from any byte offset, although fills are defined in aligned 8-byte words.
func (b *Buffer) readWords(dst []byte, offset int64) {
	word := b.words()
	index := uint64(offset / 8)
	var edge [8]byte
	if skip := offset % 8; skip > 0 {
		binary.LittleEndian.PutUint64(edge[:], word(index))
		dst = dst[copy(dst, edge[skip:]):]
		index++
	}
	for ; len(dst) >= 8; dst, index = dst[8:], index+1 {
		binary.LittleEndian.PutUint64(dst, word(index))
	}
	binary.LittleEndian.PutUint64(edge[:], word(index))
	copy(dst, edge[:])
}

func (b *Buffer) words() func(index uint64) uint64 {
	t := b.Type
	width := uint64(8 * t.Size())
	pack := func(element func(i uint64) uint64, index uint64) (word uint64) {
		for i := range 64 / width {
			word |= element(index*(64/width)+i) << (64 - width) >> (64 - width) << (i * width)
		}
		return word
	}
	switch b.Fill {
	case Random:
		key, bound := mix(b.Seed+1), b.Below
		if bound == 0 {
			return randomWords(t, key)
		}
		below := func(i uint64) uint64 { scaled, _ := bits.Mul64(randomAt(key, i), bound); return scaled }
		return func(index uint64) uint64 { return pack(below, index) }
	case Iota:
		return func(index uint64) uint64 { return pack(func(i uint64) uint64 { return t.bits(float64(i)) }, index) }
	default:
		word := pack(func(uint64) uint64 { return t.bits(b.Constant) }, 0)
		return func(uint64) uint64 { return word }
	}
}

// randomWords returns the function that gives each word of a random fill. No float is rounded up, so none reaches 1.
func randomWords(t Type, key uint64) func(index uint64) uint64 {
	random := func(index uint64) uint64 { return randomAt(key, index) }
	switch t {
	case FP8, BF8, FP8FNUZ, BF8FNUZ:
		codes := randomByteFloats[t]
		return func(index uint64) (word uint64) {
			r := random(index)
			for shift := 0; shift < 64; shift += 8 {
				word |= uint64(codes[uint8(r>>shift)]) << shift
			}
			return word
		}
	case F16, BF16:
		codes := randomBF16
		if t == F16 {
			codes = randomF16
		}
		return func(index uint64) uint64 {
			r := random(index)
			return uint64(codes[r%halfSteps]) | uint64(codes[r>>16%halfSteps])<<16 |
				uint64(codes[r>>32%halfSteps])<<32 | uint64(codes[r>>48%halfSteps])<<48
		}
	case F32:
		return func(index uint64) uint64 {
			r := random(index)
			low, high := float32(int32(r)>>7)/(1<<24), float32(int32(r>>32)>>7)/(1<<24)
			return uint64(math.Float32bits(low)) | uint64(math.Float32bits(high))<<32
		}
	case F64:
		return func(index uint64) uint64 { return math.Float64bits(float64(int64(random(index))>>10) / (1 << 53)) }
	}
	return random
}

// halfSteps is the number of evenly spaced values from which random 16-bit floats are drawn.
const halfSteps = 4096

var (
	randomF16  = halfCodes(minifloat.ToF16)
	randomBF16 = halfCodes(func(x float32) uint16 { return uint16(math.Float32bits(x) >> 16) })
)

func halfCodes(encode func(float32) uint16) *[halfSteps]uint16 {
	var codes [halfSteps]uint16
	for i := range codes {
		codes[i] = encode(float32(i-halfSteps/2) / (halfSteps / 2))
	}
	return &codes
}

// randomByteFloats holds the codes of 256 evenly spaced values between -1 and 1, rounded toward zero, for each 8-bit float.
var randomByteFloats = func() map[Type]*[256]uint8 {
	tables := map[Type]*[256]uint8{}
	for t, format := range byteFloats {
		tables[t] = new([256]uint8)
		for i := range tables[t] {
			tables[t][i] = uint8(format.Round((float64(i)-127.5)/128, minifloat.TowardZero, false))
		}
	}
	return tables
}()

// randomAt returns one word of the SplitMix64 sequence that starts from key.
func randomAt(key, index uint64) uint64 { return mix(key + index*0x9e3779b97f4a7c15) }

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (b *Buffer) validate() error {
	switch {
	case b.Type.Size() == 0:
		return fmt.Errorf("the buffer has no valid element type (%q)", b.Type)
	case b.Count < 0:
		return fmt.Errorf("a buffer cannot have %d elements", b.Count)
	case b.Count > maxBufferBytes/int64(b.Type.Size()):
		return fmt.Errorf("a buffer of %d %s elements is past the limit of 1 TiB", b.Count, b.Type)
	case b.Below > 0 && b.Type.IsFloat():
		return fmt.Errorf("below is for integer types, not %s: use random for floats from -1 to 1", b.Type)
	case b.Below > 0 && b.Below-1 > b.Type.largest(false, false):
		return fmt.Errorf("%s holds no value above %d, so below:%d needs a wider type", b.Type, b.Type.largest(false, false), b.Below)
	case b.Fill > Generated || b.Fill == Generated && b.Generate == nil:
		return errors.New("the buffer has no valid fill")
	}
	return nil
}
