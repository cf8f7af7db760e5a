package aiter

import (
	"fmt"
	"math"
)

// checkedRows bounds the reference's work. Larger outputs are sampled in rows and in columns.
const checkedRows = 640

func (p *problem) verify(g gemm, read func(arg int) ([]byte, error)) error {
	var buffers [][]byte
	for i := 0; p.args[i].Buffer != nil; i++ {
		data, err := read(i)
		if err != nil {
			return err
		}
		buffers = append(buffers, data)
	}
	columns := sample(g.n)
	b := make([][]float64, len(columns))
	for i, column := range columns {
		b[i] = p.row(buffers, matrixB, column, g.k)
	}
	for _, row := range sample(g.m) {
		a := p.row(buffers, matrixA, row, g.k)
		for i, column := range columns {
			want, magnitude := dot(a, b[i])
			if len(buffers) > bias {
				want += float32At(buffers[bias], column)
			}
			// The tolerance is one unit in the last place of BF16, and a little for the rounding of sums in f32.
			got, tolerance := bf16At(buffers[output], 2*(row*g.n+column)), math.Abs(want)/128+magnitude*1e-6
			if math.IsNaN(got) || math.Abs(got-want) > tolerance {
				return fmt.Errorf("out[%d][%d] is %g, but the reference gives %g", row, column, got, want)
			}
		}
	}
	return nil
}

// sample spreads up to checkedRows indices over 0 to n-1, both ends included.
func sample(n int) []int {
	indices := make([]int, min(n, checkedRows))
	for i := 1; i < len(indices); i++ {
		indices[i] = i * (n - 1) / (len(indices) - 1)
	}
	return indices
}

func (p *problem) row(buffers [][]byte, matrix, row, length int) []float64 {
	values := make([]float64, length)
	for k := range values {
		values[k] = p.element(buffers, matrix, row, k)
	}
	return values
}

func dot(a, b []float64) (sum, magnitude float64) {
	for k, x := range a {
		sum += x * b[k]
		magnitude += math.Abs(x * b[k])
	}
	return sum, magnitude
}
