package attention

import (
	"cmp"
	"math"

	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

// gradient is the backward pass of one query.
type gradient struct {
	// weights is a row of P, and scores the same row of dS, scaled for dQ and dK.
	weights, scores []float64
}

// gradient takes the sum of dO times O that the kernels found, and checks it. It is off by the rounding of O to BF16,
// which would otherwise have to be allowed for in every result.
func (p *problem) gradient(h head, token int, dO []float64, deltas reference.Output, at int64) (gradient, error) {
	var g gradient
	g.weights, _ = reference.Softmax(h.q[token], h.k[:p.visible(token)])
	o, variance := reference.Mix(g.weights, h.v), 0.0
	for i, x := range dO {
		variance += math.Pow(x*o.Tolerance(i), 2)
	}
	g.scores = make([]float64, len(g.weights))
	for j, weight := range g.weights {
		g.scores[j] = weight * (reference.Dot(dO, h.v[j]) - deltas.At(at)) * p.scale()
	}
	return g, deltas.Check(at, reference.Dot(dO, o.Sum), 2*math.Sqrt(variance))
}

func (p *problem) verifyBackward(l *launch.Launch, read reference.Reader, s shape) error {
	if p.tooLargeForReference() {
		return errTooLarge
	}
	dQ := "dq"
	if p.OnlyMain {
		dQ = "dq_sums"
	}
	out, err := reference.Outputs(l, read, dQ, "dk", "dv", "delta")
	if err != nil {
		return err
	}
	return reference.Each(p.Batch*p.KVHeads, func(kv int) error {
		dK, dV := make([]reference.Blend, p.Seq), make([]reference.Blend, p.Seq)
		for j := range dK {
			dK[j], dV[j] = reference.NewBlend(p.HeadDim), reference.NewBlend(p.HeadDim)
		}
		for index := kv * p.group(); index < (kv+1)*p.group(); index++ {
			if err := p.verifyHead(index, out[0], out[3], s, dK, dV); err != nil {
				return err
			}
		}
		for j := range dK {
			first := p.offset(kv/p.KVHeads, j, kv%p.KVHeads, p.KVHeads)
			if err := cmp.Or(dK[j].Check(out[1], first), dV[j].Check(out[2], first)); err != nil {
				return err
			}
		}
		return nil
	})
}

// verifyHead checks one query head's dQ, and adds its share to dK and dV.
func (p *problem) verifyHead(index int, dQ, deltas reference.Output, s shape, dK, dV []reference.Blend) error {
	h := p.head(index)
	for token, dO := range p.rows(p.dO, h.batch, h.index, p.Heads) {
		g, err := p.gradient(h, token, dO, deltas, int64(index*s.slices*s.slice+token))
		if err != nil {
			return err
		}
		for j := range g.weights {
			dK[j].Add(g.scores[j], h.q[token])
			dV[j].Add(g.weights[j], dO)
		}
		// Each atomic addition rounds to BF16 once more, and the errors add up like a random walk.
		additions := option.CeilDiv(len(g.scores), s.keys()) * s.waves / s.groups
		want, first := reference.Mix(g.scores, h.k), int64(index*s.slices+token/s.slice)*int64(s.slice*p.HeadDim)
		for col, x := range want.Sum {
			tolerance := want.Tolerance(col) * math.Sqrt(float64(2*additions-1))
			at := p.offset(h.batch, token, h.index, p.Heads) + int64(col)
			if p.OnlyMain {
				at = first + int64(s.dQIndex(token%s.slice, col))
			}
			if err := dQ.Check(at, x, tolerance); err != nil {
				return err
			}
		}
	}
	return nil
}
