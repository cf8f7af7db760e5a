package cu

// Collect has some units take in the answers to the last quantum's tickets, as Begin would.
func Collect(units []*CU) {
	for _, c := range units {
		c.collectScalar()
		c.collectVector()
	}
}

func (c *CU) collect(end int64) {
	// The other unit of the pair may have left tickets in the scalar cache, and may already have run and left new ones.
	if c.front.collected != end {
		c.front.collected = end
		for _, unit := range c.die.units[c.index&^1 : min(c.index&^1+2, len(c.die.units))] {
			unit.collectScalar()
		}
	}
	c.collectVector()
}

// Begin is Run for the first part of a quantum that lasts until end. It first takes in the answers to the last quantum's tickets.
func Begin(units []*CU, until, end int64) {
	// Each step of prefetching reads what the one before it asked for, while a unit ran in between.
	const steps = 4
	for i := -steps; i < len(units); i++ {
		if uint(i+4) < uint(len(units)) {
			units[i+4].prefetchFields()
		}
		if uint(i+3) < uint(len(units)) {
			units[i+3].prefetchQueues()
		}
		if uint(i+2) < uint(len(units)) {
			units[i+2].prefetchWaiting(end)
		}
		if uint(i+1) < uint(len(units)) {
			units[i+1].collect(end)
			units[i+1].prefetchWork(end)
		}
		if i >= 0 {
			units[i].run(until)
		}
	}
}

// Run simulates some units of a die up to a time, one after another.
func Run(units []*CU, until int64) {
	for _, c := range units {
		c.run(until)
	}
}

func (c *CU) run(until int64) {
	c.horizon = until
	c.advancePath()
	c.unpark()
	c.issueAll()
	c.advancePath()
	for _, l := range c.launches {
		l.occupy(c.index, until)
	}
}
