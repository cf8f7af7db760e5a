package layernorm

import (
	"cmp"
	"math"

	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

func (c Config) verify(l *launch.Launch, read reference.Reader) error {
	out, err := reference.Outputs(l, read, "sum", "out")
	if err != nil {
		return err
	}
	// The second term covers F32 arithmetic where a result cancels to almost nothing.
	tolerance := func(want float64) float64 { return reference.BF16Error*math.Abs(want) + 1e-5/(1-c.Dropout) }
	weight, bias := reference.Input(l.Args[2].Buffer, 0, c.Hidden), reference.Input(l.Args[3].Buffer, 0, c.Hidden)
	return reference.Each(c.rows(), func(row int) error {
		first := int64(row) * int64(c.Hidden)
		sum := c.sum(row, reference.Input(l.Args[0].Buffer, first, c.Hidden), reference.Input(l.Args[1].Buffer, first, c.Hidden))
		mean, variance := moments(sum)
		for i, x := range sum {
			want := (x-mean)/math.Sqrt(variance+epsilon)*weight[i] + bias[i]
			if err := cmp.Or(out[0].Check(first+int64(i), x, tolerance(x)), out[1].Check(first+int64(i), want, tolerance(want))); err != nil {
				return err
			}
		}
		return nil
	})
}

// sum adds what dropout keeps of x to the residual.
func (c Config) sum(row int, x, residual []float64) []float64 {
	var words [4]uint32
	for i := range x {
		if i%4 == 0 {
			words = philox([4]uint32{uint32(i / 4), uint32(row)}, dropoutKey)
		}
		if words[i%4] >= c.threshold() {
			residual[i] += x[i] / (1 - c.Dropout)
		}
	}
	return residual
}

func moments(values []float64) (mean, variance float64) {
	n := float64(len(values))
	for _, x := range values {
		mean += x / n
	}
	for _, x := range values {
		variance += (x - mean) * (x - mean) / n
	}
	return mean, variance
}
