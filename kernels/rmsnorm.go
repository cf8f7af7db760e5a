package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/rmsnorm"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "rmsnorm",
		Summary: "RMS norm of BF16 rows, with an optional residual and FP8 output",
		Options: []Option{
			{Name: "batch", Usage: "sequences", Default: "16"},
			{Name: "seq", Usage: "tokens of a sequence", Default: "2048"},
			{Name: "hidden", Usage: "values of a token: a multiple of 8 up to 32768", Default: "4096"},
			{Name: "residual", Usage: "add a second input first, and store that sum too", Default: "false", Bool: true},
			{Name: "quantize", Usage: "none, or fp8 with a scale for each row", Default: "none"},
			{Name: "waves", Usage: "waves that share a row", Default: "auto", Choices: []string{"1", "2", "4", "8", "16"}},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return rmsnorm.New(dev, rmsnorm.Config{
				Batch: v.Number("batch"), Seq: v.Number("seq"), Hidden: v.Number("hidden"),
				Residual: v.Flag("residual"), FP8: v.isSecond("quantize", "none", "fp8"), Waves: v.Number("waves"),
			})
		},
	})
}
