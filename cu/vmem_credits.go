package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
)

// Returned credits are counted in buckets of time, on a ring that reaches 4096 cycles ahead.
const (
	creditShift   = 3
	creditBuckets = 512
)

// credits limits the requests that a compute unit has outstanding at L2. Unlike L1's lines,
// which are freed in order, a credit comes back as soon as its own request is answered.
type credits struct {
	free int32
	// returning counts the credits that come back in each bucket after the current one, and due has a bit for each that has any.
	bucket    int64
	due       [creditBuckets / 64]uint64
	returning [creditBuckets]uint16
}

// now returns the start of the current bucket, before which no credit can be used.
func (c *credits) now() int64 { return c.bucket << creditShift }

// wait takes back the next credits to return, and reports false if none is known to before the horizon.
func (c *credits) wait(horizon int64) bool { return c.takeNext((horizon - 1) >> creditShift) }

// catchUp takes back the credits that have returned by a time.
func (c *credits) catchUp(now int64) {
	for last := now >> creditShift; c.bucket < last; {
		c.takeNext(last)
	}
}

// takeNext moves on to the first bucket in which credits return, and takes them, or else to the last.
func (c *credits) takeNext(last int64) bool {
	for from, to := c.bucket+1, min(last, c.bucket+creditBuckets); from <= to; from = (from | 63) + 1 {
		word := &c.due[from>>6&(creditBuckets/64-1)]
		if due := *word >> (from & 63); due != 0 {
			bucket := from + int64(bits.TrailingZeros64(due))
			if bucket > to {
				break
			}
			returned := &c.returning[bucket&(creditBuckets-1)]
			c.bucket, c.free, *returned, *word = bucket, c.free+int32(*returned), 0, *word&^(1<<(bucket&63))
			return true
		}
	}
	c.bucket = max(c.bucket, last)
	return false
}

// returnBucket returns the bucket for a credit that returns at a time, and that became known in some bucket.
func returnBucket(at, known int64) int64 {
	return min(max(at>>creditShift, known+1), known+creditBuckets)
}

// giveBack returns a credit at a time, which became known in some bucket.
func (c *credits) giveBack(at, known int64) {
	bucket := returnBucket(at, known) & (creditBuckets - 1)
	c.returning[bucket]++
	c.due[bucket>>6] |= 1 << (bucket & 63)
}

// expected returns about how many credits will be free by a time that is near.
func (c *credits) expected(by int64) int {
	from := c.bucket + 1
	due := c.due[from>>6&(creditBuckets/64-1)]>>(from&63) | c.due[(from>>6+1)&(creditBuckets/64-1)]<<1<<(63-from&63)
	if ahead := by>>creditShift - from; ahead < 64 {
		due &= 1<<max(ahead, 0) - 1
	}
	count := int(c.free)
	for ; due != 0; due &= due - 1 {
		count += int(c.returning[(from+int64(bits.TrailingZeros64(due)))&(creditBuckets-1)])
	}
	return count
}

// prefetch prepares the host for the credits that return within about the latency of memory.
func (c *credits) prefetch() {
	const ahead = 96
	hostcpu.PrefetchRing(c.returning[:], int(c.bucket&(creditBuckets-1)), ahead)
}
