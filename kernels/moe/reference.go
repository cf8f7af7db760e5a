package moe

import (
	"cmp"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

// logits returns the router's logit for a token and an expert. It is a random number over the expert's popularity,
// negated, so an expert comes first about in proportion to that.
func (c Config) logits() func(token, expert int) float64 {
	popularity := make([]float64, c.Experts)
	for e := range popularity {
		rank := float64(reference.Permutation(c.Experts).At(int64(e)))
		popularity[e] = 1 + float64(c.Imbalance-1)*rank/float64(max(c.Experts-1, 1))
	}
	return func(token, expert int) float64 {
		// This is the finaliser of SplitMix64.
		x := uint64(token*c.Experts+expert+1) * 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return float64(float32(-8 * float64(x>>40) / (1 << 24) / popularity[expert]))
	}
}

// choose returns a token's experts, best first.
func (c Config) choose(logit func(token, expert int) float64, token int) []int {
	var experts []int
	var logits []float64
	for e := range c.Experts {
		x, at := logit(token, e), len(logits)
		for at > 0 && logits[at-1] < x {
			at--
		}
		if at < c.TopK {
			n := min(len(logits)+1, c.TopK)
			experts, logits = slices.Insert(experts, at, e)[:n], slices.Insert(logits, at, x)[:n]
		}
	}
	return experts
}

// counts returns how many tokens choose each expert.
func (c Config) counts() []int {
	counts, logit := make([]int, c.Experts), c.logits()
	for token := range c.Tokens {
		for _, expert := range c.choose(logit, token) {
			counts[expert]++
		}
	}
	return counts
}

// verify routes the tokens itself, and checks each stage against what the one before it stored.
// Rounding errors then do not pile up, so every tolerance is that of one rounding.
func (c Config) verify(l *launch.Launch, read reference.Reader, checkUp, checkDown gemm.GroupedCheck) error {
	out, err := reference.Outputs(l, read, "activations", "expert_outputs", "y")
	if err != nil {
		return err
	}
	activations, outputs, y := out[0], out[1], out[2]
	logit, x := c.logits(), reference.Buffer(l, "x")
	var experts []int
	for token := range c.Tokens {
		experts = append(experts, c.choose(logit, token)...)
	}
	return cmp.Or(
		checkUp(activations.Bytes(), func(slot int) (int, []float64) { return experts[slot], x.Values(int64(slot/c.TopK*c.Hidden), c.Hidden) }),
		checkDown(outputs.Bytes(), func(slot int) (int, []float64) {
			return experts[slot], activations.Values(slot*c.Intermediate, c.Intermediate)
		}),
		reference.Each(c.Tokens, func(token int) error {
			chosen, total := experts[token*c.TopK:][:c.TopK], 0.0
			for _, expert := range chosen {
				total += math.Exp(logit(token, expert))
			}
			want, size := make([]float64, c.Hidden), make([]float64, c.Hidden)
			for rank, expert := range chosen {
				weight := math.Exp(logit(token, expert)) / total
				for i, value := range outputs.Values((token*c.TopK+rank)*c.Hidden, c.Hidden) {
					want[i], size[i] = want[i]+float64(weight*value), size[i]+math.Abs(weight*value)
				}
			}
			for i := range want {
				if err := y.Check(int64(token*c.Hidden+i), want[i], y.Rounding(want[i])+float64(1e-5*size[i])); err != nil {
					return err
				}
			}
			return nil
		}),
	)
}
