package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/attention"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "attention",
		Summary: "flash attention in BF16, forward or backward, with grouped KV heads and a causal mask",
		Options: []Option{
			{Name: "batch", Usage: "sequences", Default: "4"},
			{Name: "heads", Usage: "query heads", Default: "16"},
			{Name: "kv-heads", Usage: "key and value heads; auto is as many as query heads", Default: "auto"},
			{Name: "seq", Usage: "tokens of a sequence", Default: "2048"},
			{Name: "head-dim", Usage: "size of a head: 64 or 128", Default: "128"},
			{Name: "causal", Usage: "hide the keys after each query", Default: "false", Bool: true},
			{Name: "backward", Usage: "the backward pass, in three launches", Default: "false", Bool: true},
			{Name: "only-main", Usage: "time only the main kernel of the backward pass", Default: "false", Bool: true},
			{Name: "schedule", Usage: "simple, pingpong, interleave or specialized (forward); auto is pingpong forward, interleave backward", Default: "auto", Choices: schedules},
			{Name: "order", Usage: "walk over heads (rows) and blocks of tokens (columns): head-first[:G], or any order of gemm", Default: "head-first"},
			{Name: "swizzle", Usage: "auto, or none for plain shared tiles", Default: "auto"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return attention.New(dev, attention.Config{
				Batch: v.Number("batch"), Heads: v.Number("heads"), KVHeads: v.Number("kv-heads"), Seq: v.Number("seq"), HeadDim: v.Number("head-dim"),
				Causal: v.Flag("causal"), Backward: v.Flag("backward"), OnlyMain: v.Flag("only-main"), Schedule: attention.Schedule(v.Choice("schedule")),
				Order: v.Order("order"), NoSwizzle: v.unswizzled(),
			})
		},
	})
}
