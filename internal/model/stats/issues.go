package stats

// firstRunCycles is how long the log goes on recording after an instruction's first execution, to show what goes on around it.
const firstRunCycles = 2000

// IssueLog records the instructions of one compute unit. Where it cannot keep them all, it keeps first those around
// each instruction's first execution, so that every loop has a trip in it, and then as many of the earliest as fit.
type IssueLog struct {
	Log[Issue]
	seen []bool
	// preferred marks the entries around a first execution, of which there are preferences. The latest such stretch ends at until.
	preferred   []bool
	preferences int
	until       int64
}

// Append returns the index of the entry, or -1 if it is not recorded. Until Finish the log holds up to twice its limit.
func (l *IssueLog) Append(entry Issue) int32 {
	if missing := int(entry.Index) + 1 - len(l.seen); missing > 0 {
		l.seen = append(l.seen, make([]bool, missing)...)
	}
	if !l.seen[entry.Index] {
		l.seen[entry.Index], l.until = true, max(l.until, entry.Start+firstRunCycles)
	}
	preferred := entry.Start < l.until && l.preferences < l.Limit
	if preferred {
		l.preferences++
	} else if len(l.Entries) >= l.Limit {
		l.Truncated = true
		return -1
	}
	l.Entries, l.preferred = append(l.Entries, entry), append(l.preferred, preferred)
	return int32(len(l.Entries) - 1)
}

// Finish returns the entries that are kept.
func (l *IssueLog) Finish() Log[Issue] {
	kept, spare := Log[Issue]{Limit: l.Limit, Truncated: l.Truncated || len(l.Entries) > l.Limit}, l.Limit-l.preferences
	for i, entry := range l.Entries {
		if !l.preferred[i] {
			if spare--; spare < 0 {
				continue
			}
		}
		kept.Entries = append(kept.Entries, entry)
	}
	return kept
}
