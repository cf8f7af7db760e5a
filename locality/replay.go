package locality

import (
	"context"

	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// A result's history has from about fewMoments to mostMoments points.
const fewMoments, mostMoments = 16, 120

// replay runs the launch in an order, so many times back to back, and reports on the last.
// All resident workgroups advance together, one step of their main loop at a time.
func (m *quickModel) replay(ctx context.Context, order grid.Order, launches int) (*Result, error) {
	order = order.WithGroup(m.group)
	if err := order.Check(m.rows, m.cols, m.dev.XCDs); err != nil {
		return nil, err
	}
	c := newCaches(m.dev, m.period)
	var r *replay
	for range max(launches, 1) {
		c.counters = stats.Counters{}
		r = &replay{quickModel: m, caches: c, order: order, starts: make([]int32, len(m.tiles))}
		if err := r.run(ctx); err != nil {
			return nil, err
		}
	}
	total := c.counters
	for i := range total {
		total[i] *= int64(m.period)
	}
	result := &Result{Order: order.String(), order: order, history: r.history, starts: r.starts}
	result.setCounters(m.dev, &total)
	return result, nil
}

// replay is one launch under way.
type replay struct {
	*quickModel
	caches *caches
	order  grid.Order
	now    int
	// starts holds the step in which each tile began.
	starts  []int32
	history []moment
}

// die places workgroups as the simulator's dispatcher does: on its shader engines in rotation, waiting when one is full.
type die struct {
	index, next, turn int
	room              []int
	resident          []workgroup
}

type workgroup struct {
	*work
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
	var earlier stats.Counters
	for left := len(r.tiles); left > 0; {
		for i := range dies {
			r.dispatch(&dies[i])
			left -= r.step(&dies[i])
		}
		if r.now++; r.now%interval == 0 || left == 0 {
			recent := r.caches.counters
			for i, n := range earlier {
				recent[i] -= n
			}
			r.history, earlier = append(r.history, moment{r.now, recent.At(stats.L2).HitRate(), recent.At(stats.LLC).HitRate()}), r.caches.counters
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	r.caches.writeBack()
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
		r.starts[row*r.cols+col] = int32(r.now)
		d.resident = append(d.resident, workgroup{&r.tiles[row*r.cols+col], engine, r.now})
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
				r.caches.touch(d.index, s.kind, s.lines[s.starts[s.first+n]:s.starts[s.first+n+1]])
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
