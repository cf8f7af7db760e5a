package ir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Holder is one row of the table that says why a kernel does not fit.
type Holder struct {
	Name   string
	Amount int
	Source hsaco.Position
}

// Table lists holders, largest first. Those with the same name share a row.
func Table(unit string, holders []Holder) string {
	var rows []Holder
	for _, h := range holders {
		if i := slices.IndexFunc(rows, func(r Holder) bool { return r.Name == h.Name }); i >= 0 {
			rows[i].Amount += h.Amount
		} else {
			rows = append(rows, h)
		}
	}
	slices.SortStableFunc(rows, func(a, b Holder) int { return cmp.Compare(b.Amount, a.Amount) })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n  %s\theld by\tmade at", unit)
	for _, row := range rows {
		fmt.Fprintf(table, "\n  %d\t%s\t%s:%d", row.Amount, row.Name, row.Source.File, row.Source.Line)
	}
	_ = table.Flush() // A strings.Builder takes every write.
	return text.String()
}

// pressureError describes the instruction at which most registers of the given kinds are in use.
func (a *allocator) pressureError(kinds ...isa.Kind) error {
	pressure := make([]int, len(a.Code))
	for i, owner := range a.owners {
		if slices.Contains(kinds, owner.kind) {
			for at := range a.times[firstVirtual+i].all() {
				pressure[at]++
			}
		}
	}
	peak := slices.Index(pressure, slices.Max(pressure))
	var holders []Holder
	for i, owner := range a.owners {
		if times := a.times[firstVirtual+i]; times != nil && times.has(peak) && slices.Contains(kinds, owner.kind) {
			holders = append(holders, Holder{owner.Name, 1, owner.Source})
		}
	}
	unit, limit, advice := "VGPRs", a.limit(kinds[0]), "use smaller tiles or shorten their lives"
	switch {
	case len(kinds) > 1:
		unit, limit = "VGPRs and AGPRs", a.VectorBudget
	case kinds[0] == isa.AGPR:
		unit = "AGPRs"
	case kinds[0] == isa.SGPR:
		unit, advice = "SGPRs", "keep fewer windows and scalar values alive"
	case a.VectorBudget > fileSize:
		advice += ", or pin some to AGPRs"
	}
	need := fmt.Sprintf("%d %s are in use here", pressure[peak], unit)
	if pressure[peak] <= limit {
		need += ", more with alignment,"
	}
	return &Error{a.Code[peak].Source, fmt.Sprintf("%s and each of %d waves may have %d: %s%s",
		need, a.Threads/64, limit, advice, Table(unit, holders))}
}
