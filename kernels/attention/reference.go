package attention

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

// problem is a checked configuration with its inputs. Tensors are batch, sequence, head, dimension.
type problem struct {
	Config
	// dO is an input only to the backward pass.
	q, k, v, dO *launch.Buffer
}

func newProblem(c Config, l *launch.Launch) *problem {
	args := l.AllArgs()
	return &problem{c, args[0].Buffer, args[1].Buffer, args[2].Buffer, args[3].Buffer}
}

func (c Config) elements(heads int) int64 { return c.offset(c.Batch, 0, 0, heads) }

// offset returns where a token's head starts in a tensor with a number of heads.
func (c Config) offset(batch, token, head, heads int) int64 {
	return ((int64(batch)*int64(c.Seq)+int64(token))*int64(heads) + int64(head)) * int64(c.HeadDim)
}

// visible returns how many keys a query attends to.
func (c Config) visible(token int) int {
	if c.Causal {
		return token + 1
	}
	return c.Seq
}

func (p *problem) rows(b *launch.Buffer, batch, head, heads int) [][]float64 {
	return reference.Rows(b, p.offset(batch, 0, head, heads), int64(heads*p.HeadDim), p.Seq, p.HeadDim)
}

// head holds the inputs of one query head.
type head struct {
	batch, index int
	q, k, v      [][]float64
}

// head returns the i-th of all batches' query heads.
func (p *problem) head(i int) head {
	h := head{batch: i / p.Heads, index: i % p.Heads}
	h.q = p.rows(p.q, h.batch, h.index, p.Heads)
	h.k = p.rows(p.k, h.batch, h.index/p.group(), p.KVHeads)
	h.v = p.rows(p.v, h.batch, h.index/p.group(), p.KVHeads)
	return h
}

// maxReferenceFLOPs is a few minutes of the reference on one core.
const maxReferenceFLOPs = 1 << 39

func (p *problem) tooLargeForReference() bool { return p.forwardFLOPs() > maxReferenceFLOPs }

var errTooLarge = fmt.Errorf("%w: this shape is too large for the CPU reference; verify a smaller --batch, --heads or --seq", errors.ErrUnsupported)

func (p *problem) verifyForward(l *launch.Launch, read reference.Reader) error {
	const logSumTolerance = 2e-5
	if p.tooLargeForReference() {
		return errTooLarge
	}
	out, err := reference.Outputs(l, read, "o", "lse")
	if err != nil {
		return err
	}
	return reference.Each(p.Batch*p.Heads, func(i int) error {
		h := p.head(i)
		for token, query := range h.q {
			weights, logSum := reference.Softmax(query, h.k[:p.visible(token)])
			if err := cmp.Or(
				reference.Mix(weights, h.v).Check(out[0], p.offset(h.batch, token, h.index, p.Heads)),
				out[1].Check(int64(i)*int64(p.Seq)+int64(token), logSum, logSumTolerance),
			); err != nil {
				return err
			}
		}
		return nil
	})
}
