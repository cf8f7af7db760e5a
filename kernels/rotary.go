package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/rotary"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "rotary",
		Summary: "rotary position embedding in BF16",
		Options: []Option{
			{Name: "batch", Usage: "sequences", Default: "16"},
			{Name: "heads", Usage: "heads", Default: "16"},
			{Name: "seq", Usage: "tokens of a sequence", Default: "2048"},
			{Name: "head-dim", Usage: "size of a head: a multiple of 32 up to 256", Default: "128"},
			accessOption,
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return rotary.New(dev, rotary.Config{
				Batch: v.Number("batch"), Heads: v.Number("heads"), Seq: v.Number("seq"), HeadDim: v.Number("head-dim"), Strided: v.strided(),
			})
		},
	})
}
