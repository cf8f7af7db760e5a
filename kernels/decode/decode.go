// Package decode generates attention for one new token a request, over a paged BF16 KV cache.
//
// A page of the key cache is KV head, token, dimension. A page of the value cache is KV head,
// dimension, token, so that both go from memory straight into MFMA operands. The block table scatters
// each request's pages over the cache.
package decode

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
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
}

// New returns the kernel's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c.Batch, c.Heads, c.Seq = cmp.Or(c.Batch, 64), cmp.Or(c.Heads, 64), cmp.Or(c.Seq, 4096)
	c.KVHeads, c.HeadDim, c.Page = cmp.Or(c.KVHeads, min(c.Heads&-c.Heads, 8)), cmp.Or(c.HeadDim, 128), cmp.Or(c.Page, edge)
	if err := cmp.Or(
		option.Range("batch", c.Batch, 1, option.MaxBatch), option.Range("heads", c.Heads, 1, option.MaxHeads),
		option.Divides(c.KVHeads, c.Heads), option.Range("seq", c.Seq, 1, option.MaxSeq),
		option.Among("head-dim", c.HeadDim, 64, 128), option.Multiple("page", c.Page, edge, 4096),
	); err != nil {
		return nil, err
	}
	// A cache is addressed as a matrix of under 2^31 rows.
	perRequest := c.pages() * c.KVHeads * max(c.Page, c.HeadDim)
	if err := cmp.Or(
		option.Fits(dev, 4*float64(c.Batch*c.pages())*float64(c.KVHeads*c.Page*c.HeadDim), "--batch or --seq"),
		option.Range("batch", c.Batch, 1, max(math.MaxInt32/perRequest, 1)),
	); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "decode", Grid: c.Batch * c.KVHeads * c.workgroupsPerKVHead(), Waves: waves, NoNaNPayloads: true}, func(k *tile.Kernel) {
		newKernel(k, c).run()
	})
	if err != nil {
		return nil, err
	}
	l.Args[3].Buffer = reference.Words(launch.I32, int64(c.Batch*c.pages()), func(i int64) uint32 { return uint32(c.place(i)) })
	cached := float64(c.Batch) * float64(c.Seq) * float64(c.HeadDim)
	l.FLOPs, l.Bytes = 4*cached*float64(c.Heads), 4*cached*float64(c.KVHeads)+4*float64(c.Batch*c.Heads*c.HeadDim)
	l.Name = fmt.Sprintf("decode, batch %d, %d:%d heads of %d, seq %d, pages of %d", c.Batch, c.Heads, c.KVHeads, c.HeadDim, c.Seq, c.Page)
	l.Verify = func(read reference.Reader) error { return c.verify(l, read) }
	return l, nil
}

func (c Config) group() int { return c.Heads / c.KVHeads }

// workgroupsPerKVHead is how many workgroups share a KV head: one MFMA has rows for 16 of its query heads.
func (c Config) workgroupsPerKVHead() int { return option.CeilDiv(c.group(), edge) }

// pages is the number of pages of one request.
func (c Config) pages() int { return option.CeilDiv(c.Seq, c.Page) }

// place returns where in the cache the i-th of all requests' pages lies.
func (c Config) place(i int64) int64 { return reference.Permutation(c.Batch * c.pages()).At(i) }

func (c Config) verify(l *launch.Launch, read reference.Reader) error {
	out, err := reference.Outputs(l, read, "o")
	if err != nil {
		return err
	}
	return reference.Each(c.Batch*c.KVHeads, func(i int) error {
		keys, values := c.gather(l, i/c.KVHeads, i%c.KVHeads)
		for head := i * c.group(); head < (i+1)*c.group(); head++ {
			first := int64(head) * int64(c.HeadDim)
			weights, _ := reference.Softmax(reference.Input(l.Args[0].Buffer, first, c.HeadDim), keys)
			if err := reference.Mix(weights, values).Check(out[0], first); err != nil {
				return err
			}
		}
		return nil
	})
}

// gather returns a request's keys and values for one KV head, a row for each token.
func (c Config) gather(l *launch.Launch, request, kvHead int) (keys, values [][]float64) {
	for page := range c.pages() {
		first := (c.place(int64(request*c.pages()+page))*int64(c.KVHeads) + int64(kvHead)) * int64(c.Page*c.HeadDim)
		keys = append(keys, reference.Rows(l.Args[1].Buffer, first, int64(c.HeadDim), c.Page, c.HeadDim)...)
		transposed := reference.Input(l.Args[2].Buffer, first, c.HeadDim*c.Page)
		for token := range c.Page {
			row := make([]float64, c.HeadDim)
			for i := range row {
				row[i] = transposed[i*c.Page+token]
			}
			values = append(values, row)
		}
	}
	return keys[:c.Seq], values[:c.Seq]
}
