package kernels

import (
	"cmp"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/launch"
)

func init() {
	register(Kernel{
		Name:    "gemm",
		Summary: "matrix multiplication: C (M x N) = A (M x K) times the transpose of B (N x K)",
		Options: []Option{
			{Name: "size", Usage: "M, N and K at once", Default: "4096"},
			{Name: "m", Usage: "rows of A and C, if not --size; the batch in decode"},
			{Name: "n", Usage: "rows of B and columns of C, if not --size"},
			{Name: "k", Usage: "columns of A and B, if not --size"},
			{Name: "dtype", Usage: "type of A and B: bf16, fp16, fp8, mxfp8 or mxfp4", Default: "bf16"},
			{Name: "tile", Usage: "a workgroup's tile and its step along K, such as 256x256x64 or 128x128", Default: "auto"},
			{Name: "schedule", Usage: "simple, pingpong, interleave or specialized", Default: "auto"},
			{Name: "producers", Usage: "waves that load, in the specialized schedule", Default: "auto"},
			{Name: "consumers", Usage: "waves that multiply, in the specialized schedule", Default: "auto"},
			{Name: "swizzle", Usage: "LDS layout: auto (free of bank conflicts) or none", Default: "auto"},
			{Name: "order", Usage: "order of the tiles: row, col, window:W, chiplet:W:C, contiguous:W, morton, hilbert or file:PATH", Default: "auto"},
			{Name: "stores", Usage: "how C is written: narrow (2 bytes a lane) or wide (8)", Default: "narrow"},
			{Name: "waits", Usage: "pingpong's waits: loose (counted) or full (for every load, once a step)", Default: "loose"},
		},
		build: buildGEMM,
	})
}

func buildGEMM(dev *device.Device, v *values) (*launch.Launch, error) {
	size := cmp.Or(v.number("size"), 4096)
	c := gemm.Config{
		M: cmp.Or(v.number("m"), size), N: cmp.Or(v.number("n"), size), K: cmp.Or(v.number("k"), size),
		Type: gemm.Type(v.dtype()), Schedule: gemm.Schedule(v.choice("schedule")), Stores: gemm.Stores(v.choice("stores")),
		Producers: v.number("producers"), Consumers: v.number("consumers"), Order: v.order("order"),
		NoSwizzle: v.unswizzled(), FullWaits: v.isSecond("waits", "loose", "full"),
	}
	if v.err == nil && v.choice("tile") != "" {
		c.Tile, v.err = gemm.ParseTile(v.choice("tile"))
	}
	if v.err != nil {
		return nil, v.err
	}
	return gemm.New(dev, c)
}
