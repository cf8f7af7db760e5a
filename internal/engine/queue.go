package engine

// Queue is a die's share of a grid. Workgroups are dealt to the dies in rotation, and a die numbers its own places from 0.
type Queue struct {
	// Places counts the die's workgroups, Next is the place of the next to start, and Started counts those that have.
	Places, Next, Started int64
	// skips holds the ranges of places that are still to be passed over, in order.
	skips []placeRange
}

type placeRange struct{ from, to int64 }

// Skip has the die pass over the places from from up to to, which must be below Places. It leaves out those that
// have started or are skipped already, and returns the first that it did not leave out.
func (q *Queue) Skip(from, to int64) int64 {
	if from = max(from, q.Next); len(q.skips) > 0 {
		from = max(from, q.skips[len(q.skips)-1].to)
	}
	if from < to {
		q.skips = append(q.skips, placeRange{from, to})
	}
	return min(from, to)
}

// take returns the place of the die's next workgroup, and reports whether another follows.
func (q *Queue) take() (place int64, more bool) {
	for len(q.skips) > 0 && q.Next >= q.skips[0].from {
		q.Next, q.skips = q.skips[0].to, q.skips[1:]
	}
	q.Next, q.Started = q.Next+1, q.Started+1
	return q.Next - 1, q.Next < q.Places
}
