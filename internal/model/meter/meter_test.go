package meter_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/internal/model/meter"
)

const shift, width = 4, 1 << 4

// book spends a cost one unit at a time, never putting more in a bucket than it holds, and returns when the first is served.
func book(used map[int64]int64, from, at int64, cost int32) int64 {
	start := int64(-1)
	for bucket := max(from, at) / width; cost > 0; {
		if used[bucket] == width {
			bucket++
			continue
		}
		if start < 0 {
			start = max(at, bucket*width+used[bucket])
		}
		used[bucket]++
		cost--
	}
	return start
}

func TestBankAgreesWithAMapOfBuckets(t *testing.T) {
	bank := meter.New(2, shift)
	for seed := range uint64(20) {
		r, used, forgotten := rand.New(rand.NewPCG(seed, 0)), [2]map[int64]int64{{}, {}}, int64(0)
		bank.Reset()
		for range 1000 {
			if r.IntN(20) == 0 {
				forgotten += r.Int64N(20 << r.IntN(8))
				bank.Forget(forgotten)
			}
			channel, at, cost := r.IntN(2), max(forgotten-40+r.Int64N(10<<r.IntN(11)), 0), 1+r.Int32N(3*width)
			if got, want := bank.Reserve(channel, at, cost), book(used[channel], forgotten, at, cost); got != want {
				t.Fatalf("seed %d: %d units at %d start at %d, want %d", seed, cost, at, got, want)
			}
		}
	}
}

func TestBookingsTogetherStartWhenTheyDoOneByOne(t *testing.T) {
	r, together, single := rand.New(rand.NewPCG(1, 0)), meter.New(3, shift), meter.New(3, shift)
	for now := range int64(500) {
		together.Forget(now * width)
		single.Forget(now * width)
		cost, count := 1+r.Int32N(width/2), r.IntN(12)
		channels, times, want := make([]uint8, count), make([]int64, count), make([]int64, count)
		for i := range count {
			channels[i], times[i] = uint8(r.IntN(3)), max(now*width-20+r.Int64N(10<<r.IntN(9)), 0)
			want[i] = single.Reserve(int(channels[i]), times[i], cost)
		}
		together.ReserveAll(channels, times, cost)
		assert.Equal(t, want, times)
	}
}

func TestALateRequestDoesNotDelayAnEarlierOne(t *testing.T) {
	bank := meter.New(1, shift)
	bank.Reserve(0, 5000, 100)
	assert.EqualValues(t, 20, bank.Reserve(0, 20, 4))
}
