package gemm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// Limits on the sizes. A tile's rows of A, B and C must each lie within the 2 GiB that a buffer
// descriptor reaches, and so must all the scales of a matrix.
const (
	maxM        = 1 << 30
	maxNK       = 1 << 21
	maxScaled   = 1 << 35
	maxTileEdge = 512
	maxTileK    = 2048
	maxWaves    = 16
	maxSplitK   = 64
	// maxIntegerK keeps a sum of INT8 products within I32.
	maxIntegerK = 1<<17 - 1
)

// Tile is the part of C that a workgroup computes, and how much of K it takes in a step.
type Tile struct{ M, N, K int }

// ParseTile reads "256x256x64", or "256x256" to leave K to the library.
func ParseTile(text string) (Tile, error) {
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("x×*, ", r) })
	var edges []int
	for _, field := range fields {
		if edge, err := strconv.Atoi(field); err == nil && edge > 0 {
			edges = append(edges, edge)
		}
	}
	if len(edges) != len(fields) || len(edges) < 2 || len(edges) > 3 {
		return Tile{}, fmt.Errorf("--tile %q: want MxN or MxNxK, such as 256x256x64", text)
	}
	edges = append(edges, 0)
	return Tile{edges[0], edges[1], edges[2]}, nil
}

// String returns the form that ParseTile reads.
func (t Tile) String() string {
	if t.K == 0 {
		return fmt.Sprintf("%dx%d", t.M, t.N)
	}
	return fmt.Sprintf("%dx%dx%d", t.M, t.N, t.K)
}

// format is what a Type means to the kernel.
type format struct {
	element, result tile.Type
	scaled          bool
}

var formats = map[Type]format{
	BF16:  {tile.BF16, tile.BF16, false},
	FP16:  {tile.F16, tile.F16, false},
	FP8:   {tile.FP8, tile.BF16, false},
	MXFP8: {tile.FP8, tile.BF16, true},
	MXFP4: {tile.FP4, tile.BF16, true},
	INT8:  {tile.I8, tile.BF16, false},
}

// elements returns how many elements fill so many bytes.
func (f format) elements(bytes int) int { return 8 * bytes / f.element.Bits() }

// normalise checks everything but the tile, and fills in the defaults that do not depend on it.
func (c *Config) normalise(dev *device.Device) error {
	if dev == nil {
		return errors.New("a GEMM needs a device")
	}
	c.Type = cmp.Or(c.Type, BF16)
	if c.Type == "fp4" {
		return errors.New("fp4 always comes with scales: the nearest that works is --dtype mxfp4")
	}
	if err := cmp.Or(
		oneOf("dtype", c.Type, BF16, FP16, FP8, INT8, MXFP8, MXFP4),
		oneOf("reduction", c.Reduction, LastWave, SecondLaunch),
		oneOf("epilogue", c.Epilogue, None, SwiGLU),
		oneOf("schedule", c.Schedule, Simple, PingPong, Interleave, Specialized),
		oneOf("kind of store", c.Stores, Narrow, Wide),
	); err != nil {
		return err
	}
	if formats[c.Type].scaled && dev.Arch != isa.GFX950 {
		return fmt.Errorf("%s has no %s instructions: the nearest that works is --dtype fp8, or --gpu mi355x", dev.Name, c.Type)
	}
	return cmp.Or(c.checkSizes(dev), c.resolveSchedule(), c.checkEpilogue())
}

func oneOf[T ~string](kind string, name T, names ...T) error {
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	var texts []string
	for _, n := range names {
		texts = append(texts, string(n))
	}
	return suggest.Unknown(kind, string(name), texts)
}

func (c *Config) checkSizes(dev *device.Device) error {
	if min(c.M, c.N, c.K) < 1 || c.M > maxM || max(c.N, c.K) > maxNK {
		return fmt.Errorf("the sizes are %dx%dx%d: M may be 1 to %d, and N and K 1 to %d", c.M, c.N, c.K, maxM, maxNK)
	}
	if bytes := c.bytes(); bytes > float64(dev.HBM.Bytes) {
		return fmt.Errorf("the matrices take %.0f GB and %s has %.0f GB: use smaller sizes", bytes/1e9, dev.Name, float64(dev.HBM.Bytes)/1e9)
	}
	if formats[c.Type].scaled && max(c.M, c.N)*c.K > maxScaled {
		return fmt.Errorf("a matrix of %s may have %d elements: use smaller sizes", c.Type, maxScaled)
	}
	return nil
}

// bytes is the size of the operands and the result, without padding.
func (c *Config) bytes() float64 {
	f := formats[c.Type]
	perElement := float64(f.element.Bits()) / 8
	if f.scaled {
		perElement += 1.0 / scaleBlock
	}
	return float64(float64((c.M+c.N)*c.K)*perElement) + float64(2*c.M*c.resultCols())
}

func (c *Config) resultCols() int {
	if c.Epilogue == SwiGLU {
		return c.N / 2
	}
	return c.N
}

// checkEpilogue checks the options that decide how the sums reach C.
func (c *Config) checkEpilogue() error {
	switch c.Epilogue = cmp.Or(c.Epilogue, None); {
	case c.SplitK < 0 || c.SplitK > maxSplitK:
		return fmt.Errorf("--split-k %d is outside 1 to %d: the nearest that works is %d", c.SplitK, maxSplitK, min(max(c.SplitK, 1), maxSplitK))
	case c.Epilogue == SwiGLU && c.N%2 != 0:
		return fmt.Errorf("swiglu takes the rows of B in pairs: the nearest that works is --n %d", c.N+1)
	case c.Type == INT8 && c.K > maxIntegerK:
		return fmt.Errorf("a sum of so many int8 products may overflow 32 bits: the nearest that works is --k %d", maxIntegerK)
	case c.Stores == Narrow && (c.Epilogue == SwiGLU || c.SplitK > 1):
		return errors.New("swiglu and split sums need neighbours in one lane: the nearest that works is --stores wide")
	}
	return nil
}

// resolveSchedule picks the schedule that an option implies, and checks that the options agree.
func (c *Config) resolveSchedule() error {
	if c.Producers != 0 || c.Consumers != 0 {
		if c.Schedule = cmp.Or(c.Schedule, Specialized); c.Schedule != Specialized {
			return fmt.Errorf("%s has no producers and consumers: use --schedule specialized", c.Schedule)
		}
	}
	if c.FullWaits {
		if c.Schedule = cmp.Or(c.Schedule, PingPong); c.Schedule != PingPong {
			return fmt.Errorf("%s always counts its waits: --waits full needs --schedule pingpong", c.Schedule)
		}
	}
	producers, consumers := cmp.Or(c.Producers, defaultProducers), cmp.Or(c.Consumers, 1)
	if producers < 1 || consumers < 1 || producers+consumers > maxWaves {
		return fmt.Errorf("a workgroup has at most %d waves, with at least one of each kind: the nearest that works is --producers 4 --consumers 12", maxWaves)
	}
	return nil
}
