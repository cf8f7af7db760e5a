// Package reference holds what the kernels' CPU references share: reading inputs, and comparing outputs.
package reference

import (
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/launch"
)

// BF16Error is the largest relative error of rounding to BF16.
const BF16Error = 1.0 / 256

// Reader returns the contents of an argument's buffer after a launch.
type Reader = func(arg int) ([]byte, error)

// Input returns count elements of a buffer's first contents, from element first on.
func Input(b *launch.Buffer, first int64, count int) []float64 { return b.Values(first, count) }

// Rows returns count rows of a buffer's first contents, each width elements long and stride after the last.
func Rows(b *launch.Buffer, first, stride int64, count, width int) [][]float64 {
	rows := make([][]float64, count)
	for i := range rows {
		rows[i] = Input(b, first+int64(i)*stride, width)
	}
	return rows
}

func element(t launch.Type, data []byte, i int64) float64 {
	switch t {
	case launch.BF16:
		return float64(minifloat.FromBF16(binary.LittleEndian.Uint16(data[2*i:])))
	case launch.F32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	case launch.F64:
		return math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
	case launch.FP8, launch.FP8FNUZ:
		return t.Values(data[i : i+1])[0]
	default:
		return float64(int32(binary.LittleEndian.Uint32(data[4*i:])))
	}
}

// Output is a buffer of FP8, BF16, F32, F64 or 32-bit integers after a launch.
type Output struct {
	name string
	kind launch.Type
	data []byte
}

// Outputs reads the buffers of the named arguments.
func Outputs(l *launch.Launch, read Reader, names ...string) ([]Output, error) {
	var outputs []Output
	for _, name := range names {
		i := l.ArgIndex(name)
		data, err := read(i)
		if err != nil {
			return nil, err
		}
		b := l.AllArgs()[i].Buffer
		if int64(len(data)) < b.Bytes() {
			return nil, fmt.Errorf("%s came back with %d of its %d bytes", name, len(data), b.Bytes())
		}
		outputs = append(outputs, Output{name, b.Type, data})
	}
	return outputs, nil
}

// Buffer returns the buffer of the argument of a name.
func Buffer(l *launch.Launch, name string) *launch.Buffer {
	return l.AllArgs()[l.ArgIndex(name)].Buffer
}

// NewOutput wraps the contents of a buffer.
func NewOutput(name string, t launch.Type, data []byte) Output { return Output{name, t, data} }

// Bytes returns the contents.
func (o Output) Bytes() []byte { return o.data }

// Values returns count elements from element first on.
func (o Output) Values(first, count int) []float64 {
	return o.kind.Values(o.data[first*o.kind.Size():][:count*o.kind.Size()])
}

// Rounding returns how far a BF16 or FP8 element may lie from a value that was computed in F32.
func (o Output) Rounding(want float64) float64 {
	const singleError, fp8Error, fp8Step = 1e-5, 1.0 / 16, 1.0 / 512
	if o.kind.Size() == 1 {
		return max((fp8Error+singleError)*math.Abs(want), fp8Step/2+singleError)
	}
	return (BF16Error + singleError) * math.Abs(want)
}

// At returns element i.
func (o Output) At(i int64) float64 { return element(o.kind, o.data, i) }

// Check reports an element that is further than tolerance from want, or not a number.
func (o Output) Check(i int64, want, tolerance float64) error {
	if got := o.At(i); !(math.Abs(got-want) <= tolerance) {
		return fmt.Errorf("%s[%d] is %.7g, and the reference gives %.7g within %.2g", o.name, i, got, want, tolerance)
	}
	return nil
}

// Each runs check for 0 to n-1 on all cores, and returns the error of the lowest index that has one.
func Each(n int, check func(i int) error) error {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		mu      sync.Mutex
		first   error
	)
	lowest := n
	for range min(runtime.GOMAXPROCS(0), n) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if err := check(i); err != nil {
					next.Store(int64(n))
					mu.Lock()
					if i < lowest {
						lowest, first = i, err
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return first
}

// Words returns a lazy buffer of 32-bit elements. word must be pure.
func Words(t launch.Type, count int64, word func(i int64) uint32) *launch.Buffer {
	return &launch.Buffer{Type: t, Count: count, Fill: launch.Generated, Generate: func(dst []byte, offset int64) {
		var bytes [4]byte
		for len(dst) > 0 {
			binary.LittleEndian.PutUint32(bytes[:], word(offset/4))
			n := copy(dst, bytes[offset%4:])
			dst, offset = dst[n:], offset+int64(n)
		}
	}}
}

// Zeros returns a buffer for a result.
func Zeros(t launch.Type, count int64) *launch.Buffer { return &launch.Buffer{Type: t, Count: count} }
