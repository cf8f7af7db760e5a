package check

import (
	"fmt"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// gapCause identifies a missing step, so that the copies that unrolling makes of its two accesses give one finding.
type gapCause struct {
	missing       gap
	first, second int
}

// gapFinding is where a cause's finding is, and whether every instance so far works because its workgroups share a die.
type gapFinding struct {
	index    int
	onOneDie bool
}

func (w *waveRun) reportGap(missing gap, t deviceTouch, now *event, addr uint64) {
	c, e := w.checker, t.event
	key := gapCause{missing, c.copyNumber(e.step), c.copyNumber(now.step)}
	if missing == noOrder && key.second < key.first {
		key.first, key.second = key.second, key.first
	}
	old, repeated := c.gaps[key]
	if repeated && !old.onOneDie || len(c.findings) >= maxFindings {
		return
	}
	onOneDie := w.holdsOnOneDie(missing, t, now)
	if repeated && onOneDie {
		return
	}
	kind := GlobalRace
	if missing != noOrder && e.step.Mem.Action != memop.Load && now.step.Mem.Action != memop.Store {
		kind = StaleRead
	}
	cause, fix := w.explain(missing, e, now)
	// A race names its accesses in the order in which the report lists them. Other causes go on to speak of the earlier one, so that comes last.
	a, b := now, e
	if missing == noOrder {
		a, b = e, now
	}
	problem := fmt.Sprintf("%s %s %s, which %s %s%s", c.who(a, b, "Wave"), verb(a.step), c.byteName(addr), c.who(b, a, "wave"), verb(b.step), cause)
	if onOneDie {
		problem += fmt.Sprintf(". This holds only because the workgroups that were checked together share a die and its L2: workgroup i runs on die i mod %d, which nothing promises", c.xcds)
	}
	w.report(kind, now.step, c.site(e.step, int(e.wave)), problem, fix)
	last := len(c.findings) - 1
	if repeated {
		// An instance that fails on this GPU replaces one that happens to work.
		c.findings[old.index], c.findings, last = c.findings[last], c.findings[:last], old.index
	}
	c.gaps[key] = gapFinding{last, onOneDie}
}

// who names an event's wave, with its workgroup if the other event's is a different one.
func (c *checker) who(e, other *event, wave string) string {
	if e.group == other.group {
		return fmt.Sprintf("%s %d", wave, e.wave)
	}
	id := c.dispatch.WorkgroupID(e.group.number)
	return fmt.Sprintf("%s %d of workgroup %d,%d,%d", wave, e.wave, id[0], id[1], id[2])
}

// byteName places an address that lies inside a buffer or a variable.
func (c *checker) byteName(addr uint64) string {
	if v := c.variableAt(addr); v != nil {
		return fmt.Sprintf("byte %d of %s", addr-v.start, v.name)
	}
	b := c.bufferAt(addr)
	return fmt.Sprintf("byte %d of %s", addr-b.Start, b.name)
}

// fixes words one fix for each of the three languages.
func fixes(hip, triton, assembly string) string {
	return fmt.Sprintf("in HIP, %s. In Triton, %s. In assembly, %s", hip, triton, assembly)
}

const (
	hipWait    = `asm volatile("s_waitcnt vmcnt(0)" ::: "memory")`
	tritonWait = `tl.inline_asm_elementwise("s_waitcnt vmcnt(0)", "=v,~{memory}", [], tl.int32, False, 1)`
)

// explain continues a sentence that names both accesses, and gives the fix.
func (w *waveRun) explain(missing gap, e, now *event) (cause, fix string) {
	switch missing {
	case noOrder:
		return explainRace(e, now)
	case noWait:
		return explainWait(e, now)
	case noWriteBack:
		return explainWriteBack(e)
	case noWaitBeforeWriteBack:
		return ". The wait for the store is missing: another wave writes L2 back while the store may still be on its way there, and neither a barrier nor a release waits for other waves' stores",
			fixes("put "+hipWait+" or __threadfence() in every wave that stores, before the __syncthreads() that precedes the release",
				"put "+tritonWait+" and then tl.debug_barrier() between the stores and the releasing atomic",
				"put s_waitcnt vmcnt(0) in every wave that stores, before the s_barrier that precedes buffer_wbl2 sc1")
	case noWaitAfterWriteBack:
		return ". The wait after the write-back is missing: the flag can be seen while buffer_wbl2 is still at work. LLVM 22 drops that wait when nothing else is outstanding",
			fixes("follow __threadfence() with "+hipWait+", and then raise the flag with a relaxed atomic",
				`store the data with cache_modifier=".wt", and put `+tritonWait+" and then tl.debug_barrier() before the atomic",
				"put s_waitcnt vmcnt(0) between buffer_wbl2 sc1 and the flag, or the s_barrier that leads to it")
	case noScalarInvalidate:
		return ". The invalidation of the scalar cache is missing: this is a scalar load of a line that was read before the write, and buffer_inv leaves that cache alone",
			fixes("read it with a relaxed __hip_atomic_load of agent scope or through a volatile pointer, which gives a vector load",
				`load it with volatile=True or cache_modifier=".cv"`, "put s_dcache_inv before the load, or give the load glc")
	}
	return w.explainInvalidate(e, now)
}

func explainRace(e, now *event) (cause, fix string) {
	if e.group == now.group {
		return ", with no barrier between them",
			fixes("put __syncthreads() between the two", "put tl.debug_barrier() between the two", "put s_barrier between the two, or give each wave its own bytes")
	}
	for _, pair := range [][2]*event{{e, now}, {now, e}} {
		narrow, other := pair[0].step, pair[1].step
		polled := other.scope == deviceScope && other.Mem.Action == memop.Load && pair[0].single
		if narrow.scope == groupScope || narrow.scope == waveScope && (polled || pair[0].single && pair[1].single && other.mayBeAtomic()) {
			where := "the load may keep hitting in its CU's L1"
			if narrow.Mem.Action == memop.Store {
				where = "the store may stay in its die's L2"
			}
			return ", and nothing orders the two. If this is a flag, its scope is too narrow: " + where,
				fixes("access a flag only with atomics of agent scope, such as __hip_atomic_load and __hip_atomic_store with __HIP_MEMORY_SCOPE_AGENT",
					`access it only with tl.atomic_* and scope="gpu"`, "give the flag's loads and stores sc1")
		}
	}
	return ", and nothing orders the two",
		"give each workgroup its own bytes, update them with atomics, or use two launches. Or order the two with a flag: " +
			fixes("__threadfence(), __syncthreads() and an atomic on one side, and an atomic, __threadfence() and __syncthreads() on the other",
				`tl.debug_barrier() and an atomic with sem="release" on one side, and an atomic with sem="acquire" on the other`,
				"buffer_wbl2 sc1 and s_waitcnt vmcnt(0) before the flag, and buffer_inv sc1 after it is seen")
}

func explainWait(e, now *event) (cause, fix string) {
	switch {
	case e.isScalar() && e.step.Mem.Action == memop.Store && e.step.scope == waveScope:
		return ". The write-back of the scalar cache is missing", "put s_dcache_wb and s_waitcnt lgkmcnt(0) after the scalar store, or give it glc"
	case e.isScalar():
		return ". The wait for that scalar access is missing", "put s_waitcnt lgkmcnt(0) after it, before the flag or the barrier"
	case now.isScalar() && e.group == now.group:
		return ". The wait for that access is missing: a scalar one can overtake it", "put s_waitcnt vmcnt(0) after it, or use a vector instruction"
	}
	return ". The wait for that access is missing: a flag orders the two, but can be raised while that access is still on its way, and no barrier waits for it",
		fixes("put "+hipWait+" after the access in every wave that makes it, before __syncthreads() and the flag",
			"put "+tritonWait+" and then tl.debug_barrier() before the atomic", "put s_waitcnt vmcnt(0) after the access, before the s_barrier and the flag")
}

func explainWriteBack(e *event) (cause, fix string) {
	cause = ". The write-back is missing: a flag orders the two, but the store may still be in its own die's L2, which other dies do not see"
	switch {
	case e.isScalar():
		return cause, "follow the scalar store with s_dcache_wb, s_waitcnt lgkmcnt(0), buffer_wbl2 sc1 and s_waitcnt vmcnt(0) before the flag, or give it glc"
	case e.group.narrowWriteBack != nil:
		cause = fmt.Sprintf(". The scope of the write-back is too narrow: %s leaves the store in its own die's L2", e.group.narrowWriteBack.Text())
	case e.step.Flags.Has(isa.SC0):
		cause += ". The store's own scope, sc0, is too narrow to write it through"
	}
	return cause, fixes("call __threadfence() after the stores, before __syncthreads() and the flag",
		`raise the flag with sem="release" and scope="gpu" after tl.debug_barrier(), or store with cache_modifier=".wt"`,
		"put buffer_wbl2 sc1 and s_waitcnt vmcnt(0) between the stores and the flag, or give the stores sc1 and wait for them")
}

func (w *waveRun) explainInvalidate(e, now *event) (cause, fix string) {
	cause = ". The invalidation is missing: the write is complete, but this CU's cache may still hold the old line"
	switch last := now.group.lastInvalidate; {
	case e.group == now.group && w.checker.splitsGroups():
		return cause + ", since tgsplit puts the waves on different CUs", "put buffer_inv sc0 after the barrier"
	case last != nil && last.scope < deviceScope:
		cause = fmt.Sprintf(". The scope of the invalidation is too narrow: %s leaves the old line in this CU's L1", last.Text())
	case last != nil:
		cause += fmt.Sprintf(". The buffer_inv at 0x%x does not lie between the wait for the flag and this load", last.PC)
	case now.step.scope == groupScope:
		cause += ". The load's own scope, sc0, is too narrow to miss L1"
	}
	return cause, fixes("call __threadfence() after the flag is seen, before __syncthreads() and the loads",
		`read the flag with sem="acquire" and scope="gpu", or load with cache_modifier=".cv"`,
		"wait for the flag's value and then put buffer_inv sc1 before the loads, or give the loads sc1")
}

// reportCollision reports that two lanes of one store put different values at one address.
func (w *waveRun) reportCollision(kind Kind, st *step, lanes [2]int, place string) {
	if w.badAddress || !w.checker.isNew(kind, st, nil) {
		return
	}
	w.report(kind, st, nil, fmt.Sprintf("Lanes %d and %d of this one instruction store different values to %s, and either may be the one that stays", lanes[0], lanes[1], place),
		"give each lane its own address (a wave has 64 lanes, not 32), let only one of them store, or use an atomic")
}
