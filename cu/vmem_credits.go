package cu

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

// Returned credits are counted in buckets of time, on a ring that reaches 4096 cycles ahead.
const (
	creditShift   = 3
	creditBuckets = 512
)

// credits limits the requests that a compute unit has outstanding at L2. Unlike L1's lines,
// which are freed in order, a credit comes back as soon as its own request is answered.
type credits struct {
	free int32
	// returning counts the credits that come back in each bucket after the current one.
	bucket    int64
	returning [creditBuckets]uint16
}

// wait returns the first time from now on at which a credit is free, or false if none is known before the horizon.
func (c *credits) wait(now, horizon int64) (int64, bool) {
	for c.free == 0 {
		if (c.bucket+1)<<creditShift >= horizon {
			return now, false
		}
		c.step()
	}
	return max(now, c.bucket<<creditShift), true
}

func (c *credits) step() {
	c.bucket++
	returned := &c.returning[c.bucket&(creditBuckets-1)]
	c.free += int32(*returned)
	*returned = 0
}

// catchUp takes back the credits that have returned by a time.
func (c *credits) catchUp(now int64) {
	target := now >> creditShift
	for steps := min(target-c.bucket, creditBuckets); steps > 0; steps-- {
		c.step()
	}
	c.bucket = max(c.bucket, target)
}

// giveBack returns a credit at a time.
func (c *credits) giveBack(at int64) {
	c.returning[min(max(at>>creditShift, c.bucket+1), c.bucket+creditBuckets)&(creditBuckets-1)]++
}

// prefetch prepares the host for the credits that return within about the latency of memory.
func (c *credits) prefetch() {
	const ahead = 160
	from := int(c.bucket & (creditBuckets - 1))
	if hostcpu.Prefetch(c.returning[from:min(from+ahead, creditBuckets)]); from+ahead > creditBuckets {
		hostcpu.Prefetch(c.returning[:from+ahead-creditBuckets])
	}
}
