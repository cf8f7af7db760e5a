package gemm

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// values returns columns from up to to of each different row, scales applied.
func (o *operand) values(from, to int) [][]float32 {
	codes, format := o.codes(), o.floats(o.element)
	rows := make([][]float32, min(o.rows, o.period))
	for row := range rows {
		rows[row] = make([]float32, to-from)
		for col := from; col < to; col++ {
			value := format.Decode(uint32(o.code(codes, row, col)))
			if o.scaled {
				value *= minifloat.FromE8M0(o.scale(row, col/scaleBlock))
			}
			rows[row][col-from] = value
		}
	}
	return rows
}

// reference returns the products of the different rows of a and b, and their root mean square.
func reference(a, b *operand) (products [periodA][periodB]float64, rms float64) {
	const chunk = 256
	for from := 0; from < a.K; from += chunk {
		to := min(from+chunk, a.K)
		right := b.values(from, to)
		for i, x := range a.values(from, to) {
			for j, y := range right {
				products[i][j] += dot(x, y)
			}
		}
	}
	for i := range products {
		for _, product := range products[i] {
			rms += float64(product * product)
		}
	}
	return products, math.Sqrt(rms / float64(min(a.rows, periodA)*min(b.rows, periodB)))
}

// dot is the same on every host: each product is exact, so fusing it with the sum changes nothing.
func dot(x, y []float32) float64 {
	var sums [2]float64
	for i := range x {
		sums[i&1] += float64(x[i]) * float64(y[i])
	}
	return sums[0] + sums[1]
}

// verify checks every element of C. It allows for the rounding of the result, and a
// thousandth of a typical result for the order of the sum; a missing step of K is many times that.
func (p plan) verify(c []byte, a, b operand) error {
	pitch := p.resultPitch()
	if len(c) != 2*p.M*pitch {
		return fmt.Errorf("the result has %d bytes, not %d", len(c), 2*p.M*pitch)
	}
	products, rms := reference(&a, &b)
	format, relative := p.floats(p.result), 1.0/(1<<8)
	if p.result == tile.F16 {
		relative = 1.0 / (1 << 11)
	}
	wrong, first := 0, ""
	for i := range p.M {
		for j := range p.N {
			got := float64(format.Decode(uint32(binary.LittleEndian.Uint16(c[2*(i*pitch+j):]))))
			want := products[i%periodA][j%periodB]
			if math.Abs(got-want) <= float64(relative*math.Abs(want))+rms/1024 {
				continue
			}
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("C[%d][%d] is %g and should be %.6g", i, j, got, want)
			}
		}
	}
	if wrong > 0 {
		return fmt.Errorf("%d of %d elements are wrong: %s", wrong, p.M*p.N, first)
	}
	return nil
}
