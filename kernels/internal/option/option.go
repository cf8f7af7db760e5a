// Package option checks the kernels' configurations. Each error names the nearest value that works.
package option

import (
	"fmt"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

// Range checks that a value lies from least to most.
func Range[N int | int64](name string, value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("--%s %d is outside %d to %d: the nearest that works is %d", name, value, least, most, min(max(value, least), most))
	}
	return nil
}

// Multiple checks that a value is a positive multiple of step, up to most.
func Multiple[N int | int64](name string, value, step, most N) error {
	if value < step || value > most || value%step != 0 {
		nearest := min(max((value+step/2)/step, 1), most/step) * step
		return fmt.Errorf("--%s %d is not a multiple of %d up to %d: the nearest that works is %d", name, value, step, most, nearest)
	}
	return nil
}

// Among checks that a value is one of a few.
func Among(name string, value int, allowed ...int) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("--%s %d is not one of %v: the nearest that works is %d", name, value, allowed, nearest(value, allowed))
}

// Divides checks that the KV heads divide the query heads.
func Divides(kvHeads, heads int) error {
	if kvHeads > 0 && heads%kvHeads == 0 {
		return nil
	}
	divisors := []int{1}
	for d := 2; d <= min(heads, MaxHeads); d++ {
		if heads%d == 0 {
			divisors = append(divisors, d)
		}
	}
	return fmt.Errorf("--kv-heads %d does not divide --heads %d: the nearest that works is %d", kvHeads, heads, nearest(kvHeads, divisors))
}

// The largest batch, number of heads and sequence length.
const (
	MaxBatch = 1 << 16
	MaxHeads = 1 << 10
	MaxSeq   = 1 << 24
)

func nearest(value int, allowed []int) int {
	distance := func(n int) int { return max(n-value, value-n) }
	return slices.MinFunc(allowed, func(a, b int) int { return distance(a) - distance(b) })
}

// Named checks that a value is one of a few names.
func Named[S ~string](kind string, value S, allowed ...S) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return suggest.Unknown(kind, string(value), names)
}

// Fits checks that the buffers fit in the device's memory. shrink names the options that size them.
func Fits(dev *device.Device, bytes float64, shrink string) error {
	if bytes > float64(dev.HBM.Bytes) {
		return fmt.Errorf("the buffers take %s and %s has %s: divide %s by %.1f or more",
			plain.Bytes(bytes), dev.Name, plain.Bytes(float64(dev.HBM.Bytes)), shrink, bytes/float64(dev.HBM.Bytes)+0.05)
	}
	return nil
}

// Launchable checks that the workgroups of a batch have under 2^31 threads in all.
func Launchable(batch, workgroups, waves int) error {
	most := math.MaxInt32 / (64 * waves)
	if workgroups <= most {
		return nil
	}
	advice := "use fewer --heads or a shorter --seq"
	if fitting := most / (workgroups / batch); fitting > 0 {
		advice = fmt.Sprintf("the nearest that works is --batch %d", fitting)
	}
	return fmt.Errorf("this takes %d workgroups, and a launch can have %d: %s", workgroups, most, advice)
}

// CeilDiv returns n / d, rounded up.
func CeilDiv[N int | int64](n, d N) N { return (n + d - 1) / d }
