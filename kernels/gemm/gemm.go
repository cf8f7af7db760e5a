// Package gemm generates matrix multiplications, C = A × Bᵀ, in four schedules.
//
// A is M×K and B is N×K, both row-major, with each row padded with zeros to a multiple of 16 bytes
// (of 32 elements in the MX types). Products are summed in F32. C is M×N in BF16, or in FP16 for FP16
// inputs; with wide stores its rows are padded to a multiple of 4 elements. The MX types add the
// scales of A and of B as arguments, each stored as [K/128][rows][4] bytes.
// INT8 products are summed in I32, and multiplied by an F32 scale of the row and one of the column.
//
// The default tile weighs the loads for each product against idle CUs. A rough estimate then ranks the other tiles,
// schedules and splits of K, and one that promises to gain 5% becomes the default. Problems with rows of under 1,536
// bytes are not searched. The parts of a split K are summed in F32 in a fixed order, so results repeat exactly.
//
// At 256x256x64, PingPong has the clusters and instruction counts of HipKittens' kernels. Unlike those, its waits are
// computed, and on gfx950 each load covers whole cache lines.
//
// Verification checks every element of C to within its rounding plus 1/1024 of a typical element. That stays cheap at
// any size because the random rows of A repeat after 251 and those of B after 241.
package gemm

import (
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
)

// Config describes a GEMM. Except for the sizes, a zero field is chosen to suit the device.
type Config struct {
	M, N, K  int
	Type     Type
	Tile     Tile
	Schedule Schedule
	// Producers and Consumers count the waves of the Specialized schedule.
	Producers, Consumers int
	// Order is the order in which workgroups take the tiles of C.
	Order *grid.Order
	// NoSwizzle stores the LDS tiles plainly, bank conflicts and all.
	NoSwizzle bool
	// Stores is Narrow unless set, but split sums and SwiGLU need Wide.
	Stores Stores
	// FullWaits makes the PingPong schedule wait for all its loads once a step, instead of counting them.
	FullWaits bool
	// SplitK is the number of workgroups that share each tile's K. It is chosen for the shape only if Tile
	// is, and is otherwise 1. Reduction says who adds up their sums.
	SplitK    int
	Reduction Reduction
	// Epilogue is applied to the sums before they are rounded.
	Epilogue Epilogue
}

// Reduction is the way in which the parts of a split K are added up. Both add F32 sums in a fixed order.
type Reduction string

// The reductions.
const (
	// LastWave leaves each piece of C to the last of the waves that computed a part of it. It takes one launch.
	LastWave Reduction = "last-wave"
	// SecondLaunch spreads the additions over the whole GPU, at the cost of a launch.
	SecondLaunch Reduction = "launch"
)

// Epilogue is what happens to the sums on their way to C.
type Epilogue string

// The epilogues.
const (
	// None stores the sums as they are.
	None Epilogue = "none"
	// SwiGLU takes rows 2j and 2j+1 of B as a gate and its value, and stores silu(gate) * value. C then has N/2 columns.
	SwiGLU Epilogue = "swiglu"
)

// Type is the type of A and B.
type Type string

// The types. The MX types have one E8M0 scale for every 32 elements, and need gfx950.
const (
	BF16  Type = "bf16"
	FP16  Type = "fp16"
	FP8   Type = "fp8"
	MXFP8 Type = "mxfp8"
	MXFP4 Type = "mxfp4"
	INT8  Type = "int8"
)

// Schedule is the way in which a workgroup overlaps loads with arithmetic.
type Schedule string

// The schedules.
const (
	// Simple has up to four waves that prefetch, multiply and meet at a barrier.
	Simple Schedule = "simple"
	// PingPong has two groups of four waves that take turns loading and multiplying.
	PingPong Schedule = "pingpong"
	// Interleave has four waves that each mix their loads in among their MFMAs.
	Interleave Schedule = "interleave"
	// Specialized has producer waves that only load and consumer waves that only multiply.
	Specialized Schedule = "specialized"
)

// Stores is the way in which C is written.
type Stores string

// The kinds of store.
const (
	// Narrow stores each element by itself, as HipKittens' published kernels do.
	Narrow Stores = "narrow"
	// Wide swaps the MFMA's operands, so that a lane holds and stores four neighbours.
	Wide Stores = "wide"
)

// New returns the launch of a GEMM, with inputs and a check of the result.
// If the tile cannot be built, the error names the nearest one that can.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	if err := c.normalise(dev); err != nil {
		return nil, err
	}
	var first error
	for _, p := range plans(dev, c) {
		l, err := p.build()
		if err == nil {
			if c.SplitK > p.SplitK {
				l.Warnings = append(l.Warnings, fmt.Sprintf("K is %d steps of %d, which fill only %d of the %d parts of --split-k", ceilDiv(p.K, p.Tile.K), p.Tile.K, p.SplitK, c.SplitK))
			}
			return l, nil
		}
		if first == nil {
			first = fmt.Errorf("%s with tile %s: %w", p.Schedule, p.Tile, err)
		}
	}
	if advice := nearest(dev, c); advice != "" {
		return nil, fmt.Errorf("%w\nThe nearest that works is %s", first, advice)
	}
	return nil, first
}
