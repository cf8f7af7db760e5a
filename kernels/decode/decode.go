// Package decode generates attention for one new token a request, over a paged KV cache in BF16 or FP8.
//
// A page of the key cache is KV head, token, dimension. A page of the value cache is KV head,
// dimension, token, so that both go from memory straight into MFMA operands. The block table scatters
// each request's pages over the cache.
//
// A workgroup takes one KV head of one request, for up to 16 query heads. Its four waves share the tokens and merge
// through the LDS. With a split, each workgroup takes an equal part of the longest request and writes its output in
// F32, and a second launch merges the parts.
package decode

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/paged"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config describes the problem. A zero field takes its default.
type Config struct {
	// The defaults are 64 requests and 64 query heads. KVHeads defaults to the largest divisor that Heads shares with 8.
	Batch, Heads, KVHeads int
	// Seq is the number of cached tokens of each request, 4096 by default.
	Seq int
	// HeadDim is 64 or 128, the default.
	HeadDim int
	// Page is the number of tokens in a page, a multiple of 16, the default.
	Page int
	// MinSeq spreads the requests' lengths evenly from there to Seq. Lengths lists them, in place of Batch and Seq.
	MinSeq  int
	Lengths []int
	// FP8 keeps the cache in E4M3, with one scale for the keys and one for the values.
	FP8 bool
	// SplitKV is the most workgroups that share a request's tokens. By default it is chosen for the shape.
	SplitKV int
}

// The scales of an FP8 cache.
const keyScale, valueScale = 1.5, 0.75

// problem is a checked configuration.
type problem struct {
	paged.Requests
	heads, kvHeads, dim int
	cached              tile.Type
	split               paged.Split
}

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	p, err := newProblem(dev, c)
	if err != nil {
		return nil, err
	}
	spec := tile.Spec{Name: "decode", Grid: p.workgroups() * p.split.Parts, Waves: waves, NoNaNPayloads: true}
	l, err := tile.Build(dev, spec, func(k *tile.Kernel) { newKernel(k, p).run() })
	if err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes = 4*p.Tokens()*float64(p.dim*p.heads), p.cacheBytes(p.Tokens())+4*float64(p.Batch*p.heads*p.dim)
	l.Name = fmt.Sprintf("decode, batch %d, %d:%d heads of %d, seq %s, pages of %d", p.Batch, p.heads, p.kvHeads, p.dim, p.Span(), p.Page)
	if c.FP8 {
		l.Name += ", fp8 cache"
	}
	l.Verify = func(read reference.Reader) error { return p.verify(l, read) }
	if err := p.split.Finish(dev, l); err != nil {
		return nil, err
	}
	return l, nil
}

func newProblem(dev *device.Device, c Config) (p problem, err error) {
	p = problem{heads: cmp.Or(c.Heads, 64), dim: cmp.Or(c.HeadDim, 128), cached: tile.BF16}
	if p.kvHeads = cmp.Or(c.KVHeads, min(p.heads&-p.heads, 8)); c.FP8 {
		p.cached = tile.FP8
	}
	p.Requests, err = paged.NewRequests(c.Batch, c.Seq, c.MinSeq, c.Page, c.Lengths)
	if err := cmp.Or(err, option.Range("heads", p.heads, 1, option.MaxHeads), option.Divides(p.kvHeads, p.heads), option.Among("head-dim", p.dim, 64, 128)); err != nil {
		return p, err
	}
	// A cache is addressed as a matrix of under 2^31 rows.
	perRequest := p.Pages() * p.kvHeads * max(p.Page, p.dim)
	if err := cmp.Or(
		option.Fits(dev, p.cacheBytes(float64(p.Batch*p.Pages()*p.Page)), "--batch or --seq"),
		option.Range("batch", p.Batch, 1, max(math.MaxInt32/perRequest, 1)),
	); err != nil {
		return p, err
	}
	// A CU's loads in flight limit it to about this rate, and FP8 takes as many loads as BF16 does for V.
	const cuBytesPerUS = 40e3
	p.split, err = paged.NewSplit(dev, paged.Work{
		Requests: p.Requests, Rows: p.Batch * p.heads, Dim: p.dim, Workgroups: p.workgroups(), Bytes: p.cacheBytes(p.Tokens()),
		StepTokens: waves * tokensPerTile, StepUS: float64(waves*tokensPerTile*p.dim*(2+p.cached.Bits()/8)) / cuBytesPerUS,
	}, c.SplitKV)
	return p, err
}

func (p problem) cacheBytes(tokens float64) float64 {
	return tokens * float64(2*p.kvHeads*p.dim*p.cached.Bits()/8)
}

func (p problem) group() int { return p.heads / p.kvHeads }

// workgroupsPerKVHead is how many workgroups share a KV head: one MFMA has rows for 16 of its query heads.
func (p problem) workgroupsPerKVHead() int { return option.CeilDiv(p.group(), edge) }

// workgroups counts those of one part of the tokens.
func (p problem) workgroups() int { return p.Batch * p.kvHeads * p.workgroupsPerKVHead() }

func (p problem) verify(l *launch.Launch, read reference.Reader) error {
	out, err := reference.Outputs(l, read, "o")
	if err != nil {
		return err
	}
	return reference.Each(p.Batch*p.kvHeads, func(i int) error {
		keys, values := p.gather(l, i/p.kvHeads, i%p.kvHeads)
		for head := i * p.group(); head < (i+1)*p.group(); head++ {
			first := int64(head) * int64(p.dim)
			weights, _ := reference.Softmax(reference.Input(l.Args[0].Buffer, first, p.dim), keys)
			if err := reference.Mix(weights, values).Check(out[0], first); err != nil {
				return err
			}
		}
		return nil
	})
}

// gather returns a request's keys and values for one KV head, a row for each token.
func (p problem) gather(l *launch.Launch, request, kvHead int) (keys, values [][]float64) {
	for page := range option.CeilDiv(p.Length(request), p.Page) {
		first := (p.Place(request, page)*int64(p.kvHeads) + int64(kvHead)) * int64(p.Page*p.dim)
		keys = append(keys, reference.Rows(l.Args[1].Buffer, first, int64(p.dim), p.Page, p.dim)...)
		transposed := reference.Input(l.Args[2].Buffer, first, p.dim*p.Page)
		for token := range p.Page {
			row := make([]float64, p.dim)
			for i := range row {
				row[i] = transposed[i*p.Page+token]
			}
			values = append(values, row)
		}
	}
	for token := 0; p.cached == tile.FP8 && token < len(keys); token++ {
		reference.Scale(keys[token], keyScale)
		reference.Scale(values[token], valueScale)
	}
	return keys[:p.Length(request)], values[:p.Length(request)]
}
