package sweep

import "math/bits"

// Shard is part Index, counted from 1, of Count parts of a plan. The zero value is the whole plan.
type Shard struct{ Index, Count int }

// Has reports whether a point belongs to the shard. Each group of Count points gives one to every shard, starting at a
// shard that a hash picks. With point modulo Count, a last axis of Count sizes would give every large problem to one shard.
func (s Shard) Has(point int) bool {
	if s.Count == 0 {
		return true
	}
	const golden = 0x9e3779b97f4a7c15
	start, _ := bits.Mul64(uint64(point/s.Count)*golden, uint64(s.Count))
	return (point+int(start))%s.Count == s.Index-1
}
