package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/stream"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "stream",
		Summary: "read, write, copy or triad over large arrays: memory bandwidth",
		Options: []Option{
			{Name: "op", Usage: "read, write, copy or triad", Default: "copy"},
			{Name: "bytes", Usage: "size of each array", Default: "1GiB"},
			{Name: "passes", Usage: "sweeps over the arrays in one launch", Default: "1"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return stream.New(dev, stream.Config{
				Op: stream.Op(v.text("op")), Bytes: v.Bytes("bytes"), Passes: v.Number("passes"),
			})
		},
	})
}
