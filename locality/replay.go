package locality

import (
	"context"

	"github.com/cdnasim/cdnasim/kernels/grid"
)

// A result's history has from about fewMoments to mostMoments points.
const fewMoments, mostMoments = 16, 120

// replay runs the launch in an order, so many times back to back, and reports on the last. All resident workgroups
// advance together, one step at a time. With each round, those of a die spread over drift more steps.
func (m *quickModel) replay(ctx context.Context, order grid.Order, launches int, drift float64) (*Result, error) {
	order = order.WithGroup(m.group)
	if err := order.Check(m.rows, m.cols, m.dev.XCDs); err != nil {
		return nil, err
	}
	c := newCaches(m.dev, m.period, m.buffers)
	var r *replay
	for range max(launches, 1) {
		clear(c.counters)
		r = &replay{quickModel: m, caches: c, order: order, drift: drift, tileRuns: make([]tileRun, len(m.tiles))}
		if err := r.run(ctx); err != nil {
			return nil, err
		}
	}
	for buffer := range c.counters {
		for i := range c.counters[buffer] {
			c.counters[buffer][i] *= int64(m.period)
		}
	}
	total := sum(c.counters)
	result := &Result{
		Order: order.String(), Buffers: m.buffers.results(c.counters),
		order: order, history: r.history, tiles: r.tileRuns, llcReadHitRate: readsOf(&total).llcHitRate(),
	}
	result.setCounters(m.dev, &total)
	return result, nil
}

// replay is one launch under way.
type replay struct {
	*quickModel
	caches   *caches
	order    grid.Order
	drift    float64
	now      int
	tileRuns []tileRun
	history  []moment
}

// die places workgroups as the simulator's dispatcher does: on its shader engines in rotation, waiting when one is full.
type die struct {
	index, next, turn int
	room              []int
	resident          []workgroup
}

type workgroup struct {
	*work
	reads         *reads
	engine, start int
}

func (r *replay) run(ctx context.Context) error {
	d := r.dev
	dies := make([]die, d.XCDs)
	for i := range dies {
		dies[i] = die{index: i, next: i, room: make([]int, min(d.EnginesPerXCD, d.CUsPerXCD))}
		for unit := range d.CUsPerXCD {
			dies[i].room[unit%len(dies[i].room)] += r.groupsPerCU
		}
	}
	steps := int(r.steps / int64(min(len(r.tiles), d.CUs()*r.groupsPerCU)))
	// One step has too few of its lines in the followed sets to give a rate, so a sparser sample takes longer intervals.
	interval := max(steps/mostMoments+1, min(r.period/4, steps/fewMoments))
	for left := len(r.tiles); left > 0; {
		for i := range dies {
			r.dispatch(&dies[i])
			left -= r.step(&dies[i])
		}
		if r.now++; r.now%interval == 0 || left == 0 {
			total := sum(r.caches.counters)
			r.history = append(r.history, moment{r.now, readsOf(&total)})
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	r.caches.writeBack()
	r.history = intervals(r.history)
	return nil
}

func (r *replay) dispatch(d *die) {
	for ; d.next < len(r.tiles); d.next += r.dev.XCDs {
		engine := d.turn % len(d.room)
		if d.room[engine] == 0 {
			return
		}
		d.room[engine]--
		d.turn = (d.turn + 1) % r.dev.CUsPerXCD
		row, col := r.order.Tile(d.next, r.rows, r.cols, r.dev.XCDs)
		tile, start := row*r.cols+col, r.now+r.delay(d.next/r.dev.XCDs)
		r.tileRuns[tile].start = int32(start)
		d.resident = append(d.resident, workgroup{&r.tiles[tile], &r.tileRuns[tile].reads, engine, start})
	}
}

// step advances a die's workgroups, and returns how many have ended.
func (r *replay) step(d *die) (ended int) {
	staying := d.resident[:0]
	for _, g := range d.resident {
		step := r.now - g.start
		for i := range g.streams {
			s := &g.streams[i]
			if n := step - s.start; n >= 0 && n < s.count {
				r.caches.touch(d.index, s.lines[s.starts[s.first+n]:s.starts[s.first+n+1]], g.reads)
			}
		}
		if step+1 < g.steps {
			staying = append(staying, g)
		} else {
			d.room[g.engine]++
			ended++
		}
	}
	d.resident = staying
	return ended
}
