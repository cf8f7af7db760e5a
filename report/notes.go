package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// The notes in this file stand under a table where two of the report's figures would seem to contradict each other.

// unitsNote says how a busy matrix unit or ALU can go with a small share of the peak. It is empty if the two are close.
func (r *Run) unitsNote() string {
	const apart = 0.8
	unit := largestFirst(r.units()[:2])[0]
	inWaves, clock := 1-ratio(r.OverheadUS, r.TimeUS), r.ClockMHz/r.dev.BoostMHz
	if unit.Value < 0.05 || r.Utilization.CU*inWaves*clock > apart {
		return ""
	}
	var losses []string
	for _, kept := range []share{
		{Label: "the CUs are idle %s of the time", Value: r.Utilization.CU},
		{Label: "the clock is %s under boost", Value: clock},
		{Label: "launch overhead takes %s of the time", Value: inWaves},
	} {
		if kept.Value < throttled {
			losses = append(losses, fmt.Sprintf(kept.Label, plain.Percent(1-kept.Value)))
		}
	}
	return fmt.Sprintf("The %s are %s busy while their CU has work, but do only %s of what they could, because %s.",
		unit.Label, plain.Percent(unit.Value), plain.Percent(unit.Value*r.Utilization.CU*inWaves*clock), joinWithAnd(losses))
}

// waveTimeNote names the bars that the verdict's share of wave time adds up, if no one bar shows it.
func (r *Run) waveTimeNote() string {
	top := r.mainCause()
	// The verdict of a sequence is that of one launch, and its bars are those of all.
	if top.key != r.Bottleneck || len(r.Steps) > 1 {
		return ""
	}
	var parts []string
	for _, part := range r.partsOf(top) {
		if part.Value >= smallestBar {
			parts = append(parts, strconv.Quote(part.Label))
		}
	}
	if len(parts) < 2 {
		return ""
	}
	return fmt.Sprintf("The bottleneck's %s adds up %s.", plain.Percent(r.shareOf(top)), joinWithAnd(parts))
}

// memoryNote says where a level is read more than the one above it, where writes move a hit rate, and where written bytes have stayed.
func (r *Run) memoryNote() string {
	const apart = 0.1
	var notes, byWrites, readRates []string
	if ratio(lineBytes*r.L1.Misses, r.L1.ReadBytes) > 1+apart {
		notes = append(notes, "L2 is read more than L1, because each miss fetches a whole 128-byte line.")
	}
	for _, c := range []struct {
		name string
		gpu.CacheCounters
		readMisses int64
	}{{"L2", r.L2, r.Fabric.Reads}, {"the Infinity Cache", r.LLC, r.HBM.ReadBytes / lineBytes}} {
		switch readHits := max(c.Reads-c.readMisses, 0); {
		case c.HitRate > apart && ratio(readHits, c.Hits) < material:
			byWrites = append(byWrites, c.name)
		case ratio(c.Reads, c.Requests) >= material && math.Abs(ratio(readHits, c.Reads)-c.HitRate) > apart:
			readRates = append(readRates, plain.Percent(ratio(readHits, c.Reads))+" in "+c.name)
		}
	}
	if len(byWrites) > 0 {
		notes = append(notes, "Hits in "+joinWithAnd(byWrites)+" are nearly all writes.")
	}
	if len(readRates) > 0 {
		notes = append(notes, "Hit rates count writes too: reads alone hit "+joinWithAnd(readRates)+".")
	}
	if r.HBM.WriteBytes < r.LLC.WriteBytes/2 && ratio(r.LLC.WriteBytes, r.LLC.ReadBytes+r.LLC.WriteBytes) >= material {
		notes = append(notes, "The Infinity Cache keeps writes from HBM.")
	}
	return strings.Join(notes, " ")
}

// joinWithAnd writes a list of one or more as "a, b and c".
func joinWithAnd(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

func writeNote(out *strings.Builder, note string) {
	if note != "" {
		fmt.Fprintf(out, "  %s\n", plain.Wrap(note, textWidth-2, "  "))
	}
}
