package report

import (
	"fmt"
	"strings"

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
	for _, loss := range []share{
		{Label: "CUs in use %s", Value: r.Utilization.CU},
		{Label: "clock %s of boost", Value: clock},
		{Label: "waves run %s of the time", Value: inWaves},
	} {
		if loss.Value < throttled {
			losses = append(losses, fmt.Sprintf(loss.Label, plain.Percent(loss.Value)))
		}
	}
	return fmt.Sprintf("The %s' %s is of CUs with work, and %s of what the whole GPU could do: %s.",
		unit.Label, plain.Percent(unit.Value), plain.Percent(unit.Value*r.Utilization.CU*inWaves*clock), strings.Join(losses, ", "))
}

// memoryNote says where a hit rate is that of writes, and where written bytes have stayed.
func (r *Run) memoryNote() string {
	const apart = 0.1
	var notes []string
	readHitRate := max(1-ratio(r.Fabric.Reads, r.L2.Reads), 0)
	switch readHits := max(r.L2.Reads-r.Fabric.Reads, 0); {
	case r.L2.HitRate > apart && ratio(readHits, r.L2.Hits) < material:
		notes = append(notes, "L2's hits are nearly all writes.")
	case r.L2.Reads > 0 && r.L2.HitRate > readHitRate+apart:
		notes = append(notes, fmt.Sprintf("L2's hit rate counts writes too: %s of its reads hit.", plain.Percent(readHitRate)))
	}
	if r.HBM.WriteBytes < r.LLC.WriteBytes/2 && ratio(r.LLC.WriteBytes, r.LLC.ReadBytes+r.LLC.WriteBytes) >= material {
		notes = append(notes, "The Infinity Cache keeps writes from HBM.")
	}
	return strings.Join(notes, " ")
}

func writeNote(out *strings.Builder, note string) {
	if note != "" {
		fmt.Fprintf(out, "  %s\n", plain.Wrap(note, textWidth-2, "  "))
	}
}
