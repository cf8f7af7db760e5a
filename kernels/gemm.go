package kernels

import (
	"cmp"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/launch"
)

var schedules = []string{"pingpong", "interleave", "specialized", "simple"}

func init() {
	register(Kernel{
		Name:    "gemm",
		Summary: "matrix multiplication: C (M x N) = A (M x K) times the transpose of B (N x K)",
		Options: []Option{
			{Name: "size", Usage: "M, N and K at once", Default: "4096"},
			{Name: "m", Usage: "rows of A and C, if not --size; the batch in decode"},
			{Name: "n", Usage: "rows of B and columns of C, if not --size"},
			{Name: "k", Usage: "columns of A and B, if not --size"},
			{Name: "dtype", Usage: "type of A and B: bf16, fp16, fp8, int8, mxfp8 or mxfp4", Default: "bf16"},
			{Name: "epilogue", Usage: "none, or swiglu of pairs of columns, which halves C", Default: "none"},
			{Name: "split-k", Usage: "workgroups that share the K of a tile", Default: "auto"},
			{Name: "reduce", Usage: "who adds up the parts of a split K: last-wave, or a second launch", Default: "auto"},
			{Name: "tile", Usage: "a workgroup's tile and its step along K, such as 256x256x64 or 128x128", Default: "auto"},
			{Name: "schedule", Usage: "simple, pingpong, interleave or specialized", Default: "auto"},
			{Name: "producers", Usage: "waves that load, in the specialized schedule", Default: "auto"},
			{Name: "consumers", Usage: "waves that multiply, in the specialized schedule", Default: "auto"},
			{Name: "swizzle", Usage: "LDS layout: auto (free of bank conflicts) or none", Default: "auto"},
			{Name: "order", Usage: "order of the tiles: row, col, window:W, chiplet:W:C, contiguous:W, morton, hilbert or file:PATH", Default: "auto"},
			{Name: "stores", Usage: "how C is written: narrow (2 bytes a lane) or wide (8); auto is narrow where that works", Default: "auto"},
			{Name: "waits", Usage: "pingpong's waits: loose (counted) or full (for every load, once a step)", Default: "loose"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) { return gemm.New(dev, gemmConfig(v)) },
	})
}

func gemmConfig(v *Values) gemm.Config {
	size := cmp.Or(v.Number("size"), 4096)
	return gemm.Config{
		M: cmp.Or(v.Number("m"), size), N: cmp.Or(v.Number("n"), size), K: cmp.Or(v.Number("k"), size),
		Type: gemm.Type(v.dtype()), Schedule: gemm.Schedule(v.Choice("schedule")), Stores: gemm.Stores(v.Choice("stores")),
		Producers: v.Number("producers"), Consumers: v.Number("consumers"), Order: v.Order("order"), Tile: v.tile(),
		SplitK: v.Number("split-k"), Reduction: gemm.Reduction(v.Choice("reduce")), Epilogue: gemm.Epilogue(v.Choice("epilogue")),
		NoSwizzle: v.unswizzled(), FullWaits: v.isSecond("waits", "loose", "full"),
	}
}
