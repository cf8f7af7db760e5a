package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/chase"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "chase",
		Summary: "a pointer chase through every cache line of a buffer: memory latency (use --launches 2)",
		Options: []Option{
			{Name: "bytes", Usage: "size of the buffer", Default: "1MiB"},
			{Name: "loads", Usage: "length of the chain; auto warms every cache that can hold the buffer", Default: "auto"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return chase.New(dev, chase.Config{
				Bytes: v.Bytes("bytes"), Loads: v.Number("loads"),
			})
		},
	})
}
