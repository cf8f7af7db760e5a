// Package mla generates multi-head latent attention for one new token a request, as DeepSeek's models decode.
//
// The paged BF16 cache holds one row of 576 values for each token, which all heads share: 512 latent ones, then 64 that
// carry the position. The whole row is the key and its latent part is the value, so the projections from the latent
// space belong to the GEMMs before and after. Q is request, head, 576, and O is request, head, 512.
//
// A workgroup passes 32 tokens at a time through the LDS, for up to 64 heads. With 32 heads or fewer, its waves also
// divide the output's columns.
package mla

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/paged"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// The sizes of a token's row in the cache.
const (
	Latent = 512
	Rotary = 64
	width  = Latent + Rotary
	// scaleDim is the size of a head before it is projected to the latent space, which sets the scale of the scores.
	scaleDim = 128 + Rotary
)

// Config describes the problem. A zero field takes its default.
type Config struct {
	// The defaults are 64 requests, 128 heads, 4096 cached tokens, and pages of 16. A page is a multiple of 16.
	Batch, Heads, Seq, Page int
	// MinSeq spreads the requests' lengths evenly from there to Seq. Lengths lists them, in place of Batch and Seq.
	MinSeq  int
	Lengths []int
	// SplitKV is the most workgroups that share a request's tokens. By default it is chosen for the shape.
	SplitKV int
}

// problem is a checked configuration.
type problem struct {
	paged.Requests
	heads int
	split paged.Split
}

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	p, err := newProblem(dev, c)
	if err != nil {
		return nil, err
	}
	spec := tile.Spec{Name: "mla", Grid: p.Batch * p.headBlocks() * p.split.Parts, Waves: waves, NoNaNPayloads: true}
	l, err := tile.Build(dev, spec, func(k *tile.Kernel) { newKernel(k, p).run() })
	if err != nil {
		return nil, err
	}
	l.FLOPs, l.Bytes = 2*p.Tokens()*float64(p.heads*(width+Latent)), 2*(float64(width*p.Tokens())+float64(p.Batch*p.heads*(width+Latent)))
	l.Name = fmt.Sprintf("mla, batch %d, %d heads, seq %s, pages of %d", p.Batch, p.heads, p.Span(), p.Page)
	l.Verify = func(read reference.Reader) error { return p.verify(l, read) }
	if err := p.split.Finish(dev, l); err != nil {
		return nil, err
	}
	return l, nil
}

func newProblem(dev *device.Device, c Config) (p problem, err error) {
	p.heads = cmp.Or(c.Heads, 128)
	p.Requests, err = paged.NewRequests(c.Batch, c.Seq, c.MinSeq, c.Page, c.Lengths)
	if err := cmp.Or(err, option.Range("heads", p.heads, 1, option.MaxHeads)); err != nil {
		return p, err
	}
	bytes := 2 * float64(p.Batch) * float64(width*p.Pages()*p.Page+p.heads*(width+Latent))
	if err := option.Fits(dev, bytes, "--batch or --seq"); err != nil {
		return p, err
	}
	// A tile's time is mostly that of the waves' LDS reads, which grow with the columns that each computes.
	tileUS := 0.6 + float64(0.15*float64(p.headWaves()))
	if dev.Arch == isa.GFX942 {
		tileUS *= 2.5
	}
	p.split, err = paged.NewSplit(dev, paged.Work{
		Requests: p.Requests, Rows: p.Batch * p.heads, Dim: Latent, Workgroups: p.Batch * p.headBlocks(), Bytes: 2 * width * p.Tokens(),
		StepTokens: tilesPerStep * tokensPerTile, StepUS: tilesPerStep * tileUS,
	}, c.SplitKV)
	return p, err
}

// headWaves is how many ways a workgroup's waves divide its heads. They divide the output's columns in the other ways.
func (p problem) headWaves() int {
	if p.heads > 2*edge {
		return waves
	}
	return option.CeilDiv(p.heads, edge)
}

func (p problem) headBlocks() int { return option.CeilDiv(p.heads, p.headWaves()*edge) }

func (p problem) verify(l *launch.Launch, read reference.Reader) error {
	out, err := reference.Outputs(l, read, "o")
	if err != nil {
		return err
	}
	for request := range p.Batch {
		var keys, values [][]float64
		for page := range option.CeilDiv(p.Length(request), p.Page) {
			keys = append(keys, reference.Rows(l.Args[1].Buffer, p.Place(request, page)*int64(p.Page*width), width, p.Page, width)...)
		}
		keys = keys[:p.Length(request)]
		for _, key := range keys {
			values = append(values, key[:Latent])
		}
		if err := reference.Each(p.heads, func(head int) error {
			row := int64(request*p.heads + head)
			query := reference.Input(l.Args[0].Buffer, row*width, width)
			reference.Scale(query, math.Sqrt(width/scaleDim))
			weights, _ := reference.Softmax(query, keys)
			return reference.Mix(weights, values).Check(out[0], row*Latent)
		}); err != nil {
			return err
		}
	}
	return nil
}
