package kernels

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/decode"
	"github.com/cdnasim/cdnasim/launch"
)

// pagedOptions are those of the kernels that read a paged cache.
var pagedOptions = []Option{
	{Name: "page", Usage: "tokens of a page: a multiple of 16", Default: "16"},
	{Name: "min-seq", Usage: "spread the requests' lengths evenly from this to --seq"},
	{Name: "lengths", Usage: "tokens of each request, such as 100,2000,7, in place of --batch and --seq"},
	{
		Name: "split-kv", Usage: "workgroups that share a request's tokens; a second launch merges them", Default: "auto",
		Choices: strings.Fields("1 2 3 4 6 8 12 16 24 32 48 64 96 128 192 256"),
	},
}

func init() {
	register(Kernel{
		Name:    "decode",
		Summary: "attention for one new token a request, over a paged KV cache",
		Options: slices.Concat([]Option{
			{Name: "batch", Usage: "requests", Default: "64"},
			{Name: "heads", Usage: "query heads", Default: "64"},
			{Name: "kv-heads", Usage: "key and value heads; auto is the first of 8, 4, 2 and 1 that divides the heads", Default: "auto"},
			{Name: "seq", Usage: "cached tokens of a request", Default: "4096"},
			{Name: "head-dim", Usage: "size of a head: 64 or 128", Default: "128"},
			{Name: "kv-dtype", Usage: "type of the cache: bf16 or fp8", Default: "bf16"},
		}, pagedOptions),
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return decode.New(dev, decode.Config{
				Batch: v.numberIfGiven("batch"), Heads: v.Number("heads"), KVHeads: v.Number("kv-heads"),
				Seq: v.numberIfGiven("seq"), HeadDim: v.Number("head-dim"), Page: v.Number("page"),
				MinSeq: v.Number("min-seq"), Lengths: v.lengths(), FP8: v.isSecond("kv-dtype", "bf16", "fp8"), SplitKV: v.Number("split-kv"),
			})
		},
	})
}
