// Package gemm generates matrix multiplications, C = A × Bᵀ, in four schedules.
//
// A is M×K and B is N×K, both row-major, with each row padded with zeros to a multiple of 16 bytes
// (of 32 elements in the MX types). Products are summed in F32. C is M×N in BF16, or in FP16 for FP16
// inputs; with wide stores its rows are padded to a multiple of 4 elements. The MX types add the
// scales of A and of B as arguments, each stored as [K/128][rows][4] bytes.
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
	// Stores is Narrow unless set.
	Stores Stores
	// FullWaits makes the PingPong schedule wait for all its loads once a step, instead of counting them.
	FullWaits bool
}

// Type is the type of A and B.
type Type string

// The types. The MX types have one E8M0 scale for every 32 elements, and need gfx950.
const (
	BF16  Type = "bf16"
	FP16  Type = "fp16"
	FP8   Type = "fp8"
	MXFP8 Type = "mxfp8"
	MXFP4 Type = "mxfp4"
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
