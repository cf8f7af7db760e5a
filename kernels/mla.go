package kernels

import (
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/mla"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "mla",
		Summary: "latent attention for one new token a request, over a paged BF16 cache of 576 values a token",
		Options: slices.Concat([]Option{
			{Name: "batch", Usage: "requests", Default: "64"},
			{Name: "heads", Usage: "query heads", Default: "128"},
			{Name: "seq", Usage: "cached tokens of a request", Default: "4096"},
		}, pagedOptions),
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return mla.New(dev, mla.Config{
				Batch: v.numberIfGiven("batch"), Heads: v.Number("heads"), Seq: v.numberIfGiven("seq"), Page: v.Number("page"),
				MinSeq: v.Number("min-seq"), Lengths: v.lengths(), SplitKV: v.Number("split-kv"),
			})
		},
	})
}
