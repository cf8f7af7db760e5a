package attention

import (
	"cmp"
	"math"
	"sync"

	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

// gradient is the backward pass of one query.
type gradient struct {
	// weights is a row of P, and scores the same row of dS, scaled for dQ and dK.
	weights, scores []float64
	logSum, delta   float64
}

func (p *problem) gradient(h head, token int, dO []float64) gradient {
	var g gradient
	g.weights, g.logSum = reference.Softmax(h.q[token], h.k[:p.visible(token)])
	g.scores = make([]float64, len(g.weights))
	for j, weight := range g.weights {
		g.scores[j] = reference.Dot(dO, h.v[j])
		g.delta += float64(weight * g.scores[j])
	}
	for j, weight := range g.weights {
		g.scores[j] = weight * (g.scores[j] - g.delta) * p.scale()
	}
	return g
}

// statistics returns the two inputs that earlier kernels would supply: each row's log-sum-exp from the forward
// pass, and its sum of dO times O. A head is computed when it is first read. Where that could not finish,
// rows get typical values instead, which cannot change the timing.
func (p *problem) statistics(s shape) (logSums, deltas *launch.Buffer) {
	var heads sync.Map
	padded := int64(s.slices * s.slice)
	row := func(i int64) [2]float32 {
		index, token := int(i/padded), int(i%padded)
		if token >= p.Seq {
			return [2]float32{}
		}
		if p.tooLargeForReference() {
			return [2]float32{float32(math.Log(float64(p.visible(token)))), 0}
		}
		compute, _ := heads.LoadOrStore(index, sync.OnceValue(func() [][2]float32 { return p.headStatistics(index) }))
		return compute.(func() [][2]float32)()[token]
	}
	buffer := func(which int) *launch.Buffer {
		return reference.Words(launch.F32, int64(p.Batch*p.Heads)*padded, func(i int64) uint32 { return math.Float32bits(row(i)[which]) })
	}
	return buffer(0), buffer(1)
}

func (p *problem) headStatistics(index int) [][2]float32 {
	h := p.head(index)
	rows := make([][2]float32, p.Seq)
	for token, dO := range p.rows(p.dO, h.batch, h.index, p.Heads) {
		g := p.gradient(h, token, dO)
		rows[token] = [2]float32{float32(g.logSum), float32(g.delta)}
	}
	return rows
}

func (p *problem) verifyBackward(l *launch.Launch, read reference.Reader, s shape) error {
	if p.tooLargeForReference() {
		return errTooLarge
	}
	out, err := reference.Outputs(l, read, "dq", "dk", "dv")
	if err != nil {
		return err
	}
	return reference.Each(p.Batch*p.KVHeads, func(kv int) error {
		dK, dV := make([]reference.Blend, p.Seq), make([]reference.Blend, p.Seq)
		for j := range dK {
			dK[j], dV[j] = reference.NewBlend(p.HeadDim), reference.NewBlend(p.HeadDim)
		}
		for index := kv * p.group(); index < (kv+1)*p.group(); index++ {
			if err := p.verifyHead(index, out[0], s, dK, dV); err != nil {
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
func (p *problem) verifyHead(index int, dQ reference.Output, s shape, dK, dV []reference.Blend) error {
	h := p.head(index)
	for token, dO := range p.rows(p.dO, h.batch, h.index, p.Heads) {
		g := p.gradient(h, token, dO)
		for j := range g.weights {
			dK[j].Add(g.scores[j], h.q[token])
			dV[j].Add(g.weights[j], dO)
		}
		// Each atomic addition rounds to BF16 once more, and the errors add up like a random walk.
		additions := option.CeilDiv(len(g.scores), s.keys()) * s.waves / s.groups
		want, first := reference.Mix(g.scores, h.k), int64(index*s.slices+token/s.slice)*int64(s.slice*p.HeadDim)
		for col, x := range want.Sum {
			tolerance := want.Tolerance(col) * math.Sqrt(float64(2*additions-1))
			if err := dQ.Check(first+int64(s.dQIndex(token%s.slice, col)), x, tolerance); err != nil {
				return err
			}
		}
	}
	return nil
}
