package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/decode"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "decode",
		Summary: "attention for one new token a request, over a paged BF16 KV cache",
		Options: []Option{
			{Name: "batch", Usage: "requests", Default: "64"},
			{Name: "heads", Usage: "query heads", Default: "64"},
			{Name: "kv-heads", Usage: "key and value heads; auto is the first of 8, 4, 2 and 1 that divides the heads", Default: "auto"},
			{Name: "seq", Usage: "cached tokens of a request", Default: "4096"},
			{Name: "head-dim", Usage: "size of a head: 64 or 128", Default: "128"},
			{Name: "page", Usage: "tokens of a page: a multiple of 16", Default: "16"},
		},
		build: func(dev *device.Device, v *values) (*launch.Launch, error) {
			return decode.New(dev, decode.Config{
				Batch: v.number("batch"), Heads: v.number("heads"), KVHeads: v.number("kv-heads"),
				Seq: v.number("seq"), HeadDim: v.number("head-dim"), Page: v.number("page"),
			})
		},
	})
}
