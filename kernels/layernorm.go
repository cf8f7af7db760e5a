package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/layernorm"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "layernorm",
		Summary: "fused dropout, residual and layer norm in BF16",
		Options: []Option{
			{Name: "batch", Usage: "sequences", Default: "16"},
			{Name: "seq", Usage: "tokens of a sequence", Default: "4096"},
			{Name: "hidden", Usage: "values of a token: a multiple of 8 up to 12288", Default: "2048"},
			{Name: "dropout", Usage: "probability of dropping a value", Default: "0.01"},
			accessOption,
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return layernorm.New(dev, layernorm.Config{
				Batch: v.Number("batch"), Seq: v.Number("seq"), Hidden: v.Number("hidden"), Dropout: v.Fraction("dropout"), Strided: v.strided(),
			})
		},
	})
}
