package attention

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// An iteration is five products, each cut into jobs whose operands fit beside the accumulators:
// the scores, dP, dV, dK, and then dQ, for which the waves exchange dS through the LDS.

// chunk is how many of a head's dimensions one job covers.
const chunk = 32

// iteration is one slice of one query head, and the stage that holds it.
type iteration struct {
	index tile.Value
	stage int
}

// job is some MFMAs, the reads of their operands, and vector work on earlier results that can go beside them.
type job struct {
	read     func(iteration)
	multiply func()
	beside   func(iteration)
	// exchanges says that the reads need what other waves have written.
	exchanges bool
}

func nothing(iteration) {}

func (b *backward) run() {
	k := b.k
	b.fetch(0, b.first)
	k.Load(b.sharedK, b.keyRows)
	k.Load(b.value, b.valueRows)
	b.commit(0)
	b.loadStatistic(b.logSum, b.logSums, b.first)
	b.fetch(1, b.first.Add(1))
	k.Zero(b.dK, b.dV)
	k.Barrier()

	jobs := slices.Concat(b.scoreJobs(), b.dPJobs(), b.dVJobs(), b.dKJobs(), b.dQJobs())
	switch b.Schedule {
	case PingPong:
		b.pingPong(jobs)
	case Interleave:
		b.readAhead(jobs, k.Interleave)
	default:
		b.readAhead(jobs, sequential)
	}
	k.Store(b.dVRows, b.dV)
	k.Store(b.dKRows, b.dK)
}

// eachIteration calls body for each iteration and the next, and adds the iteration's dQ to memory.
func (b *backward) eachIteration(body func(now, next iteration)) {
	b.k.Loop(b.last.Add(1).Sub(b.first).Div(2), func(pair tile.Value) {
		for stage := range 2 {
			index := b.first.Add(pair.Mul(2)).Add(stage)
			body(iteration{index, stage}, iteration{index.Add(1), 1 - stage})
			b.addDQ(index)
		}
	})
}

// readAhead reads each job's operands during the job before. It needs one barrier an iteration.
func (b *backward) readAhead(jobs []job, combine func(streams ...func())) {
	jobs[0].read(iteration{b.first, 0})
	b.eachIteration(func(now, next iteration) {
		for i, j := range jobs {
			following, its := jobs[(i+1)%len(jobs)], now
			if i == len(jobs)-1 {
				its = next
			}
			if following.exchanges {
				b.k.Barrier()
			}
			combine(func() { following.read(its) }, j.multiply, func() { j.beside(now) })
		}
	})
}

// pingPong alternates clusters that read the operands of two jobs with clusters that compute them.
func (b *backward) pingPong(jobs []job) {
	k := b.k
	k.Stagger(k.Wave().Less(4).Not())
	b.eachIteration(func(now, _ iteration) {
		for pair := range slices.Chunk(jobs, 2) {
			pair[0].read(now)
			pair[1].read(now)
			k.Barrier()
			k.Priority(1)
			for _, j := range pair {
				k.Interleave(j.multiply, func() { j.beside(now) })
			}
			k.Priority(0)
			k.Barrier()
		}
	})
	k.Unstagger()
}

// chunks returns a job for each chunk of the head's dimensions.
func (b *backward) chunks(each func(i, col, count int) job) []job {
	jobs := make([]job, b.HeadDim/chunk)
	for i := range jobs {
		jobs[i] = each(i, i*chunk, len(jobs))
	}
	return jobs
}

// product is MatMul for the first part of a sum and MMA for the others.
func (b *backward) product(part int, d, x, y tile.Reg) func() {
	if part == 0 {
		return func() { b.k.MatMul(d, x, y) }
	}
	return func() { b.k.MMA(d, x, y) }
}

func (b *backward) scoreJobs() []job {
	return b.chunks(func(i, col, count int) job {
		q, keys := b.k.Reg("Q", tile.BF16, b.slice, chunk, narrowRows), b.k.Reg("K", tile.BF16, b.keysPerWave, chunk, narrowRows)
		return job{multiply: b.product(i, b.scores, q, keys.T()), beside: nothing, read: func(v iteration) {
			b.k.Load(q, b.sharedQ[v.stage].At(0, col))
			b.k.Load(keys, b.sharedK.At(b.k.Wave().Mul(b.keysPerWave), col))
			if i == count-1 {
				b.loadStatistic(b.delta, b.deltas, v.index)
			}
		}}
	})
}

func (b *backward) dPJobs() []job {
	return b.chunks(func(i, col, count int) job {
		dO := b.k.Reg("dO", tile.BF16, b.slice, chunk, narrowRows)
		return job{
			read:     func(v iteration) { b.k.Load(dO, b.sharedDO[v.stage].At(0, col)) },
			multiply: b.product(i, b.dP, dO, b.value.Sub(0, col, b.keysPerWave, chunk).T()),
			beside:   func(v iteration) { b.exponentiate(v.index, i, count) },
		}
	})
}

func (b *backward) dVJobs() []job {
	return b.chunks(func(i, col, count int) job {
		dO := b.k.Reg("dO by columns", tile.BF16, b.slice, chunk, byKey)
		return job{
			read:     func(v iteration) { b.k.Load(dO, b.sharedDO[v.stage].At(0, col)) },
			multiply: func() { b.k.MMA(b.dV.Sub(0, col, b.keysPerWave, chunk), b.weights.T(), dO) },
			beside:   func(iteration) { b.differentiate(i, count) },
		}
	})
}

func (b *backward) dKJobs() []job {
	return b.chunks(func(i, col, _ int) job {
		q := b.k.Reg("Q by columns", tile.BF16, b.slice, chunk, byKey)
		return job{
			read: func(v iteration) {
				b.k.Load(q, b.sharedQ[v.stage].At(0, col))
				if i == 1 {
					b.k.Store(b.sharedDS[v.stage].At(b.k.Wave().Mul(b.keysPerWave), 0), b.dS.T())
					b.commit(1 - v.stage)
					b.loadStatistic(b.logSum, b.logSums, v.index.Add(1))
				}
			},
			multiply: func() { b.k.MMA(b.dK.Sub(0, col, b.keysPerWave, chunk), b.dS.T(), q) },
			beside:   nothing,
		}
	})
}

func (b *backward) dQJobs() []job {
	k, jobs := b.k, make([]job, 4)
	share := b.keys() * b.groups / b.waves
	first, col, depth := k.Wave().Div(b.groups).Mul(share), k.Wave().Mod(b.groups).Mul(b.dQCols), share/len(jobs)
	for i := range jobs {
		dS, keys := k.Reg("all waves' dS", tile.BF16, depth, b.slice, byKey), k.Reg("K by columns", tile.BF16, depth, b.dQCols, byKey)
		readKeys := func() { k.Load(keys, b.sharedK.At(first.Add(i*depth), col)) }
		if k.Arch() == isa.GFX942 {
			// gfx942 has no transposing LDS read, so K is read once and kept in the registers that its smaller block leaves free.
			readKeys()
			readKeys = func() {}
		}
		jobs[i] = job{multiply: b.product(i, b.dQ, dS.T(), keys), beside: nothing, exchanges: i == 0, read: func(v iteration) {
			readKeys()
			k.Load(dS, b.sharedDS[v.stage].At(first.Add(i*depth), 0))
			if i == 0 {
				b.fetch(v.stage, v.index.Add(2))
			}
		}}
	}
	return jobs
}
