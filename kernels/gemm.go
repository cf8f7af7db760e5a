package kernels

import (
	"cmp"
	"strings"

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
			{Name: "split-k", Usage: "workgroups that share the K of a tile", Default: "auto", Choices: strings.Fields("1 2 3 4 5 6 7 8 10 12 16 24 32")},
			{Name: "reduce", Usage: "who adds up the parts of a split K: last-wave, or a second launch", Default: "auto", Choices: []string{"last-wave", "launch"}},
			{Name: "tile", Usage: "a workgroup's tile and its step along K, such as 256x256x64 or 128x128", Default: "auto", Choices: gemmTiles()},
			{Name: "schedule", Usage: "simple, pingpong, interleave or specialized", Default: "auto", Choices: schedules},
			{Name: "producers", Usage: "waves that load, in the specialized schedule", Default: "auto"},
			{Name: "consumers", Usage: "waves that multiply, in the specialized schedule", Default: "auto"},
			{Name: "swizzle", Usage: "LDS layout: auto (free of bank conflicts) or none", Default: "auto"},
			{Name: "order", Usage: "order of the tiles: row, col, window:W, chiplet:W:C, contiguous:W, morton, hilbert or file:PATH", Default: "auto"},
			{Name: "stores", Usage: "how C is written: narrow (2 bytes a lane) or wide (8); auto is narrow where that works", Default: "auto", Choices: []string{"wide", "narrow"}},
			{Name: "waits", Usage: "pingpong's waits: loose (counted) or full (for every load, once a step)", Default: "loose"},
		},
		Build: func(dev *device.Device, v *Values) (*launch.Launch, error) { return gemm.New(dev, gemmConfig(v)) },
		Estimate: func(dev *device.Device, v *Values) (Estimate, error) {
			outlook, err := gemm.Estimate(dev, gemmConfig(v))
			return Estimate(outlook), err
		},
	})
}

// gemmTiles lists the tiles that the tuner tries. Those too shallow or too deep for a type are ruled out by their estimate.
func gemmTiles() (tiles []string) {
	for shape := range strings.FieldsSeq(`16x16 16x32 16x64 16x128 32x32 32x64 32x128 48x64 64x32 64x64 64x128 64x256 96x64 96x128
		128x32 128x64 128x128 128x192 128x256 192x128 192x192 192x256 256x128 256x192 256x256`) {
		for depth := range strings.FieldsSeq("32 64 128 256 512") {
			tiles = append(tiles, shape+"x"+depth)
		}
	}
	return tiles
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
