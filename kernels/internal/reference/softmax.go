package reference

import "math"

// Dot returns the inner product of a and b.
func Dot(a, b []float64) float64 {
	sum := 0.0
	b = b[:len(a)]
	for i, x := range a {
		sum += float64(x * b[i])
	}
	return sum
}

// Scale multiplies values by a factor, in place.
func Scale(values []float64, factor float64) {
	for i := range values {
		values[i] *= factor
	}
}

// Softmax returns the attention weights of a query over keys, and the logarithm of the sum that normalised them.
func Softmax(query []float64, keys [][]float64) (weights []float64, logSum float64) {
	weights = make([]float64, len(keys))
	scale, most, sum := 1/math.Sqrt(float64(len(query))), math.Inf(-1), 0.0
	for j, key := range keys {
		weights[j] = Dot(query, key) * scale
		most = max(most, weights[j])
	}
	for j := range weights {
		weights[j] = math.Exp(weights[j] - most)
		sum += weights[j]
	}
	for j := range weights {
		weights[j] /= sum
	}
	return weights, most + math.Log(sum)
}

// Blend is a weighted sum of rows, whose weights a kernel rounds to BF16 before it multiplies.
type Blend struct {
	Sum []float64
	// squares adds up the squared terms, which sets the size of the rounding noise.
	squares []float64
}

// NewBlend returns an empty sum of rows of a width.
func NewBlend(width int) Blend { return Blend{make([]float64, width), make([]float64, width)} }

// Add adds weight times row.
func (b Blend) Add(weight float64, row []float64) {
	sum, squares := b.Sum[:len(row)], b.squares[:len(row)]
	for i, x := range row {
		term := float64(weight * x)
		sum[i] += term
		squares[i] += float64(term * term)
	}
}

// Mix returns the rows weighted and summed.
func Mix(weights []float64, rows [][]float64) Blend {
	b := NewBlend(len(rows[0]))
	for j, weight := range weights {
		b.Add(weight, rows[j])
	}
	return b
}

// Tolerance allows for rounding element i to BF16, and for seven standard deviations of the weights' rounding.
func (b Blend) Tolerance(i int) float64 {
	// singleNoise covers F32 arithmetic where the exact result is zero.
	const sevenDeviations, singleNoise = 0.012, 2e-6
	return BF16Error*math.Abs(b.Sum[i]) + sevenDeviations*math.Sqrt(b.squares[i]) + singleNoise
}

// Check compares the sum with the elements of an output from first on.
func (b Blend) Check(out Output, first int64) error {
	for i, want := range b.Sum {
		if err := out.Check(first+int64(i), want, b.Tolerance(i)); err != nil {
			return err
		}
	}
	return nil
}
