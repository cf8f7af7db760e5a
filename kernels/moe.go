package kernels

import (
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/moe"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "moe",
		Summary: "a routed layer of gated MLPs: routing, a sort, two grouped GEMMs and the weighted sum",
		Options: []Option{
			{Name: "tokens", Usage: "tokens; the batch in decode", Default: "256"},
			{Name: "experts", Usage: "experts", Default: "8"},
			{Name: "top-k", Usage: "experts of each token, up to 16; auto is 2", Default: "auto"},
			{Name: "hidden", Usage: "values of a token: a multiple of 8, or of 16 in fp8", Default: "4096"},
			{Name: "intermediate", Usage: "values inside an expert: a multiple of 8, or of 16 in fp8", Default: "1792"},
			{Name: "dtype", Usage: "type of the tokens and weights: bf16 or fp8", Default: "bf16"},
			{Name: "imbalance", Usage: "how many times as popular the first expert is as the last", Default: "4"},
			{
				Name: "tile", Usage: "the tile of both GEMMs, such as 32x128; each expert's tokens are padded to its rows", Default: "auto",
				Choices: strings.Fields("16x32 16x64 16x128 32x32 32x64 32x128 48x64 64x64 64x128 96x64 96x128 128x64 128x128 128x256 256x256"),
			},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return moe.New(dev, moe.Config{
				Tokens: v.Number("tokens"), Experts: v.Number("experts"), TopK: v.Number("top-k"), Hidden: v.Number("hidden"),
				Intermediate: v.Number("intermediate"), FP8: v.isSecond("dtype", "bf16", "fp8"), Imbalance: v.Number("imbalance"), Tile: v.tile(),
			})
		},
	})
}
