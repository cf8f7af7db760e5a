package locality

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/launch"
)

// BufferResult is one buffer's part of a Result. The bytes are those that reach each level, read and written.
type BufferResult struct {
	Name       string  `json:"name"`
	L2HitRate  float64 `json:"l2_hit_rate"`
	LLCHitRate float64 `json:"llc_hit_rate"`
	L2Bytes    int64   `json:"l2_bytes"`
	LLCBytes   int64   `json:"llc_bytes"`
	HBMBytes   int64   `json:"hbm_bytes"`
}

// buffer is an argument of a launch, or with an arg of -1 a piece of captured memory that arguments only point into.
// It has the lines from first up to end.
type buffer struct {
	name       string
	arg        int
	first, end uint64
}

// buffers lists a launch's buffers. The index that follows the last stands for all other memory, such as scratch.
type buffers []buffer

// newBuffers takes the address of each argument. Captured memory counts as other memory once an index would not fit a byte.
func newBuffers(l *launch.Launch, addresses []uint64) (all buffers) {
	add := func(name string, arg int, address uint64, b *launch.Buffer) {
		if len(all) < math.MaxUint8 {
			all = append(all, buffer{name, arg, hbm.Line(address), (hbm.Offset(address) + uint64(b.Bytes()) + cache.LineBytes - 1) >> cache.LineShift})
		}
	}
	for i, arg := range l.Args {
		if arg.Buffer != nil {
			add(cmp.Or(l.ArgName(i), fmt.Sprint("arg ", i)), i, addresses[i], arg.Buffer)
		}
	}
	for _, piece := range l.Layout.Pieces {
		if int(all.of(hbm.Line(piece.Address))) == len(all) {
			add(filepath.Base(piece.Buffer.Path), -1, piece.Address, piece.Buffer)
		}
	}
	return all
}

// of returns the first buffer that holds a line.
func (all buffers) of(line uint64) uint8 {
	for i := range all {
		if all[i].first <= line && line < all[i].end {
			return uint8(i)
		}
	}
	return uint8(len(all))
}

// results has an entry for every buffer argument, and for other memory if that takes a real share of the requests.
// counters has an entry for each buffer and one for other memory.
func (all buffers) results(counters []stats.Counters) (results []BufferResult) {
	// Even a small launch loads its arguments once for each pair of CUs.
	const realShare, few = 0.01, 1024
	total := sum(counters)
	// A line leaves the Infinity Cache long after it was written, when nothing says whose it is.
	hbmWrites := apportion(total[stats.HBMWrites], len(counters), func(i int) int64 { return counters[i][stats.LLCWrites] })
	for i, b := range append(slices.Clone(all), buffer{name: "other", arg: -1}) {
		c := counters[i]
		c[stats.HBMWrites] = hbmWrites[i]
		l2, llc, memory := c.At(stats.L2), c.At(stats.LLC), c.At(stats.HBM)
		if b.arg >= 0 || float64(l2.Requests) > max(realShare*float64(total.At(stats.L2).Requests), few) {
			results = append(results, BufferResult{
				b.name, l2.HitRate(), llc.HitRate(), l2.ReadBytes + l2.WriteBytes, llc.ReadBytes + llc.WriteBytes, memory.ReadBytes + memory.WriteBytes,
			})
		}
	}
	return results
}

// split divides the counters of a profiled run among the buffers, by the instructions that use each.
// The profile knows which level served a load. Writes are counted as a whole, and are divided by their lines.
func (all buffers) split(run *gpu.Result) []stats.Counters {
	type use struct{ reads, l2Misses, llcMisses, writes int64 }
	uses := make([]use, len(all)+1)
	for _, p := range run.Profile {
		u := &uses[len(all)]
		if i := slices.IndexFunc(all, func(b buffer) bool { return b.arg == p.Arg }); i >= 0 && p.Arg >= 0 {
			u = &uses[i]
		}
		if reads := p.FromL2 + p.FromLLC + p.FromHBM; reads+p.FromL1 > 0 {
			u.reads, u.l2Misses, u.llcMisses = u.reads+reads, u.l2Misses+p.FromLLC+p.FromHBM, u.llcMisses+p.FromHBM
		} else {
			u.writes += p.Lines
		}
	}
	counters := make([]stats.Counters, len(uses))
	divide := func(total int64, weight func(int) int64, into ...stats.Counter) {
		for i, n := range apportion(max(total, 0), len(uses), weight) {
			for _, counter := range into {
				counters[i][counter] += n
			}
		}
	}
	hbmReads, writes := run.HBM.ReadBytes/cache.LineBytes, func(i int) int64 { return uses[i].writes }
	divide(run.L2.Reads, func(i int) int64 { return uses[i].reads }, stats.L2Reads)
	divide(run.Fabric.Reads, func(i int) int64 { return uses[i].l2Misses }, stats.L2Misses, stats.FabricReads, stats.LLCReads)
	// Atomics read HBM too.
	loaded := min(hbmReads, run.LLC.Reads)
	if !slices.ContainsFunc(uses, func(u use) bool { return u.llcMisses > 0 }) {
		loaded = 0
	}
	divide(loaded, func(i int) int64 { return uses[i].llcMisses }, stats.LLCMisses, stats.HBMReads)
	for counter, total := range map[stats.Counter]int64{
		stats.L2Writes: run.L2.Writes, stats.L1WriteBytes: run.L2.WriteBytes, stats.L2Misses: run.L2.Misses - run.Fabric.Reads,
		stats.FabricWrites: run.Fabric.Writes, stats.LLCWrites: run.LLC.Writes, stats.LLCMisses: run.LLC.Misses - loaded,
		stats.HBMReads: hbmReads - loaded, stats.HBMWrites: run.HBM.WriteBytes / cache.LineBytes,
	} {
		divide(total, writes, counter)
	}
	return counters
}

// apportion divides a total into n parts in proportion to their weights. The parts add up, unless all weights are 0.
func apportion(total int64, n int, weight func(i int) int64) []int64 {
	parts := make([]int64, n)
	var all, before, given int64
	for i := range parts {
		all += weight(i)
	}
	for i := 0; i < n && all > 0; i++ {
		before += weight(i)
		parts[i] = int64(math.Round(float64(total)*(float64(before)/float64(all)))) - given
		given += parts[i]
	}
	return parts
}

func sum(counters []stats.Counters) (total stats.Counters) {
	for i := range counters {
		total.Add(&counters[i])
	}
	return total
}
