package locality

import "github.com/cdnasim/cdnasim/internal/model/stats"

// moment holds the reads of the interval that ends with a step. Writes are left out, since they come in bursts
// at the end of a tile and would make the rates leap.
type moment struct {
	step int
	readCounts
}

// readCounts counts the reads that reach each level.
type readCounts struct{ l2, llc, hbm int64 }

func readsOf(c *stats.Counters) readCounts {
	return readCounts{c[stats.L2Reads], c[stats.FabricReads], c[stats.HBMReads]}
}

func (c readCounts) l2HitRate() float64 { return hitRate(c.l2, c.llc) }

func (c readCounts) llcHitRate() float64 { return hitRate(c.llc, c.hbm) }

func hitRate(requests, misses int64) float64 {
	return float64(max(requests-misses, 0)) / float64(max(requests, 1))
}

// intervals turns running totals into what each interval added. One with too few reads to give a rate joins the next,
// or at the end of the launch the one before.
func intervals(totals []moment) []moment {
	last := totals[len(totals)-1]
	enough := last.l2/int64(len(totals))/2 + 1
	var kept []moment
	var earlier readCounts
	for _, m := range totals {
		if m.l2-earlier.l2 >= enough && (last.l2-m.l2 >= enough || m == last) {
			kept = append(kept, moment{m.step, readCounts{m.l2 - earlier.l2, m.llc - earlier.llc, m.hbm - earlier.hbm}})
			earlier = m.readCounts
		}
	}
	return kept
}
