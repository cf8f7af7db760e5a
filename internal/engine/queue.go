package engine

// lane is a die's share of the grid. Workgroups are dealt to the dies in rotation, and a die numbers its own places from 0.
type lane struct {
	places, next int64
	// started counts the workgroups that the die has taken.
	started int64
	// jumps holds the ranges of places that are still to be passed over, in order.
	jumps []span
}

type span struct{ from, to int64 }

// take returns a die's next workgroup, and reports whether another follows.
func (r *run) take(die int) (id int64, more bool) {
	l := &r.lanes[die]
	for len(l.jumps) > 0 && l.next >= l.jumps[0].from {
		l.next, l.jumps = l.jumps[0].to, l.jumps[1:]
	}
	l.next, l.started = l.next+1, l.started+1
	return r.workgroup(die, l.next-1), l.next < l.places
}

// workgroup returns the id of the workgroup in one of a die's places.
func (r *run) workgroup(die int, place int64) int64 {
	return r.ordered(place*int64(r.Device.XCDs) + int64(die))
}

// ordered returns the id of the workgroup in one of the launch's places.
func (r *run) ordered(place int64) int64 {
	if r.Order != nil {
		return r.Order(place)
	}
	return place
}

// round returns the number of workgroups that a die holds at once.
func (r *run) round() int64 { return int64(r.kernel.Occupancy.GroupsPerCU * r.Device.CUsPerXCD) }
