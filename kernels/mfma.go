package kernels

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/mfma"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "mfma",
		Summary: "a loop of matrix instructions on registers: the peak that the matrix units reach",
		Options: []Option{
			{Name: "dtype", Usage: "input type: bf16, fp16, fp8, int8, fp32, fp64, xf32 (gfx942), mxfp8 or mxfp4 (gfx950)", Default: "bf16"},
			{Name: "shape", Usage: "instruction shape, such as 32x32x16; auto is the deepest 16x16", Default: "auto"},
			{Name: "ilp", Usage: "independent accumulators of a wave", Default: "4"},
			{Name: "waves-per-simd", Usage: "waves that share a matrix unit", Default: "1"},
			{Name: "mfmas", Usage: "instructions that each wave runs; auto is 16384 a SIMD", Default: "auto"},
			{Name: "unroll", Usage: "instructions of each accumulator in a trip of the loop; auto is about 128 in all", Default: "auto"},
			{Name: "workgroups", Usage: "workgroups of four waves; auto fills the GPU once", Default: "auto"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) {
			return mfma.New(dev, mfma.Config{
				Type: v.dtype(), Shape: v.Choice("shape"), ILP: v.Number("ilp"),
				WavesPerSIMD: v.Number("waves-per-simd"), MFMAs: v.Number("mfmas"), Unroll: v.Number("unroll"), Workgroups: v.Number("workgroups"),
			})
		},
	})
}
