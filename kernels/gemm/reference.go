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
			code := o.code(codes, row, col)
			value := format.Decode(uint32(code))
			if o.element == tile.I8 {
				value = float32(int8(code)) * float32(o.rowScale(row))
			}
			if o.scaled {
				value *= minifloat.FromE8M0(o.scale(row, col/scaleBlock))
			}
			rows[row][col-from] = value
		}
	}
	return rows
}

// distinctProducts returns the products of the different rows of a and b, and their root mean square.
func distinctProducts(a, b *operand) (products [periodA][periodB]float64, rms float64) {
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

// expected returns column j of C, given a row's products and their typical size. noise allows for the order of the sums.
func (p plan) expected(product func(j int) float64, j int, rms float64) (want, noise float64) {
	if p.Epilogue != SwiGLU {
		return product(j), rms / 1024
	}
	gate, value := product(2*j), product(2*j+1)
	return gate / (1 + math.Exp(-gate)) * value, rms / 1024 * (math.Abs(gate) + math.Abs(value))
}

// verify checks every element of C. It allows for the rounding of the result, and a
// thousandth of a typical result for the order of the sum; a missing step of K is many times that.
func (p plan) verify(c []byte, a, b operand) error {
	pitch := p.resultPitch()
	if len(c) != 2*p.M*pitch {
		return fmt.Errorf("the result has %d bytes, not %d", len(c), 2*p.M*pitch)
	}
	products, rms := distinctProducts(&a, &b)
	format, relative := p.floats(p.result), 1.0/(1<<8)
	if p.result == tile.F16 {
		relative = 1.0 / (1 << 11)
	}
	wrong, first := 0, ""
	for i := range p.M {
		product := func(j int) float64 { return products[i%periodA][j%periodB] }
		for j := range p.resultCols() {
			got := float64(format.Decode(uint32(binary.LittleEndian.Uint16(c[2*(i*pitch+j):]))))
			want, noise := p.expected(product, j, rms)
			// A result that overflows FP16 must be the infinity that it rounds to.
			if math.Abs(got-want) <= float64(relative*math.Abs(want))+noise || got == float64(format.Decode(format.Encode(float32(want)))) {
				continue
			}
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("C[%d][%d] is %g and should be %.6g", i, j, got, want)
			}
		}
	}
	if wrong > 0 {
		return fmt.Errorf("%d of %d elements are wrong: %s", wrong, p.M*p.resultCols(), first)
	}
	return nil
}
