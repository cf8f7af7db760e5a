// Package paged holds what the decode kernels share: a cache of scattered pages, requests of different
// lengths, and the split of each request's tokens between workgroups.
package paged

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// Edge is M and N of the MFMA's shape, and the fewest tokens that lie together in the cache.
const Edge = 16

// Requests describes the cached tokens. Every request has pages for Seq of them.
type Requests struct {
	Batch, Seq, Page int
	// Lengths gives the tokens of each request, or is nil if all have Seq.
	Lengths []int
	tokens  float64
}

// NewRequests fills in the defaults and checks the sizes. lengths, if given, sets the batch and the longest request.
// Otherwise minSeq, if given, spreads the lengths evenly from there to seq, in a scrambled order.
func NewRequests(batch, seq, minSeq, page int, lengths []int) (Requests, error) {
	if len(lengths) > 0 {
		if batch != 0 && batch != len(lengths) || seq != 0 && seq != slices.Max(lengths) || minSeq != 0 {
			return Requests{}, fmt.Errorf("--lengths names %d requests of up to %d tokens: leave out --batch, --seq and --min-seq", len(lengths), slices.Max(lengths))
		}
		if err := option.Range("lengths", slices.Min(lengths), 1, option.MaxSeq); err != nil {
			return Requests{}, err
		}
		batch, seq = len(lengths), slices.Max(lengths)
	}
	r := Requests{Batch: cmp.Or(batch, 64), Seq: cmp.Or(seq, 4096), Page: cmp.Or(page, Edge), Lengths: slices.Clone(lengths)}
	if err := cmp.Or(
		option.Range("batch", r.Batch, 1, option.MaxBatch), option.Range("seq", r.Seq, 1, option.MaxSeq),
		option.Range("min-seq", cmp.Or(minSeq, 1), 1, r.Seq), option.Multiple("page", r.Page, Edge, 4096),
	); err != nil {
		return r, err
	}
	for i := 0; minSeq != 0 && minSeq < r.Seq && i < r.Batch; i++ {
		rank := int(reference.Permutation(r.Batch).At(int64(i)))
		r.Lengths = append(r.Lengths, r.Seq-rank*(r.Seq-minSeq)/max(r.Batch-1, 1))
	}
	for request := range r.Batch {
		r.tokens += float64(r.Length(request))
	}
	return r, nil
}

// Length returns the number of tokens of a request.
func (r Requests) Length(request int) int {
	if len(r.Lengths) == 0 {
		return r.Seq
	}
	return r.Lengths[request]
}

// Tokens counts those of all requests.
func (r Requests) Tokens() float64 { return r.tokens }

// Span gives the lengths as a title does.
func (r Requests) Span() string {
	if len(r.Lengths) == 0 {
		return fmt.Sprint(r.Seq)
	}
	return fmt.Sprintf("%d to %d", slices.Min(r.Lengths), r.Seq)
}

// Pages is the number of pages of one request.
func (r Requests) Pages() int { return option.CeilDiv(r.Seq, r.Page) }

// Place returns where in the cache a page of a request lies.
func (r Requests) Place(request, page int) int64 {
	return reference.Permutation(r.Batch * r.Pages()).At(int64(request*r.Pages() + page))
}

// Table is one request's row of the block table.
type Table struct {
	Requests
	k   *tile.Kernel
	row tile.Global
}

// Table adds the block table as the kernel's next argument.
func (r Requests) Table(k *tile.Kernel, request tile.Value) Table {
	all := k.Input("block_table", tile.I32, r.Batch, r.Pages())
	k.Fill(all, func(request, page int) float64 { return float64(r.Place(request, page)) })
	return Table{r, k, all.Window(request, 0, 1, r.Pages())}
}

// Find returns the page that holds Edge tokens from a multiple of that on, and their place in it.
// Past the last page it gives that one.
func (t Table) Find(token tile.Value) (page, inPage tile.Value) {
	t.k.Helper()
	entry := token.Div(t.Page).Min(t.Pages() - 1)
	return t.k.LoadScalar(t.row.At(0, entry)).Within(0, t.Batch*t.Pages()-1), token.Div(Edge).Mod(t.Page / Edge).Mul(Edge)
}

// LengthOf returns the number of tokens of a request. If those differ, it adds their table as the kernel's next argument.
func (r Requests) LengthOf(k *tile.Kernel, request tile.Value) tile.Value {
	if len(r.Lengths) == 0 {
		return k.Int(r.Seq)
	}
	lengths := k.Input("lengths", tile.I32, 1, r.Batch)
	k.Fill(lengths, func(_, request int) float64 { return float64(r.Lengths[request]) })
	return k.LoadScalar(lengths.At(0, request)).Within(1, r.Seq)
}
