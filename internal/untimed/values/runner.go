package values

import (
	"context"
	"errors"
	"slices"

	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// Lengths are those of untimed.Cursor: roughly cycles.
const (
	// A batch has a share for each worker, whose waves should add up to about batchLength.
	workers, batchLength = 16, 1 << 20
	// A wave's turn is short if it may be waiting for another workgroup.
	longTurn, shortTurn = 1 << 16, 1 << 11
	// A wave that could be polling is taken to be, once it is pollingLength long.
	pollingLength = 1 << 18
	// Running is given up when waves poll for stuckLength while memory stays as it is, or when one reaches endlessLength.
	stuckLength, endlessLength = 1 << 21, 1 << 29
	// fewWaves are not worth more than one thread, unless they are long.
	fewWaves = 256
	// One in pricedShare workgroups has its lanes sorted into lines and banks.
	pricedShare = 16
)

// errInTurn means that the launch must run on one thread.
var errInTurn = errors.New("the workgroups depend on each other")

// runner executes the launches of one kernel. It keeps its executors, since a short launch costs less than making them.
type runner struct {
	*Computer
	// kernel is overwritten for each launch.
	kernel  kernel.Kernel
	workers []*worker
	// needsTiming is set for a kernel that reads what an untimed wave does not have.
	needsTiming bool
	// dependent is set once a launch has needed one thread, and long if the last one was worth several.
	dependent, long bool
	out             *Outcome
}

// worker runs a share of each batch: the workgroups from next to end.
type worker struct {
	*untimed.Executor
	view      *view
	group     *untimed.Workgroup
	next, end int64
	// length adds up the waves of the share, and longest is the longest wave of the launch.
	length, longest int64
	err             error
}

func newRunner(c *Computer, k *kernel.Kernel) *runner {
	return &runner{Computer: c, needsTiming: untimed.ReadsClock(k) || readsPlace(k)}
}

// readsPlace reports whether a kernel reads HW_ID, the CU and slot that a wave has.
func readsPlace(k *kernel.Kernel) bool {
	const registerBits, hardwareID = 63, 4
	for i := range k.Program.Insts {
		if inst := &k.Program.Insts[i]; inst.Op != nil && inst.Op.Name == "s_getreg_b32" && inst.Imm&registerBits == hardwareID {
			return true
		}
	}
	return false
}

func (r *runner) run(ctx context.Context, l Launch) (*Outcome, error) {
	if r.needsTiming {
		return nil, ErrNeedsTiming
	}
	r.kernel, r.out = *l.Kernel, &Outcome{}
	err := errInTurn
	if !r.dependent && (r.long || r.kernel.Workgroups*int64(r.kernel.WavesPerGroup) > fewWaves) {
		err = r.sideBySide(ctx)
		r.dependent = errors.Is(err, errInTurn)
	}
	if errors.Is(err, errInTurn) {
		r.journal.undo()
		r.out = &Outcome{InTurn: r.dependent}
		err = r.inTurn(ctx, l.RingsHost)
	}
	r.out.Footprint.trim()
	r.long = r.out.Length() > batchLength
	return r.out, err
}

// worker returns one that is ready to start the launch.
func (r *runner) worker(i int) *worker {
	for len(r.workers) <= i {
		e := untimed.NewExecutor(&r.kernel, 0, r.memory)
		r.workers = append(r.workers, &worker{Executor: e, group: e.NewWorkgroup()})
		e.ShareWith(r.workers[0].Executor)
	}
	w := r.workers[i]
	w.Reset()
	w.longest = 0
	return w
}

// begin starts a workgroup on the die that the GPU would give it.
func (r *runner) begin(e *untimed.Executor, g *untimed.Workgroup, id int64) {
	e.Begin(g, id)
	for i := range g.Waves {
		g.Waves[i].Wave.State.XCD = uint32(id % int64(r.kernel.Device.XCDs))
	}
}

// isRough reports whether a workgroup is one of the many whose accesses are not priced. The choice follows no period of a grid.
func isRough(id int64) bool { return uint64(id)*0x9e3779b97f4a7c15>>32 >= 1<<32/pricedShare }

// collect adds what an executor has done since the last call.
func (r *runner) collect(e *untimed.Executor, longest int64) {
	out := r.out
	work, touches := e.TakeWork(nil)
	out.Add(&work, 1)
	out.Footprint.add(touches)
	out.Read, out.Written, out.Longest = union(out.Read, e.Read), union(out.Written, e.Written), max(out.Longest, longest)
}

func union(set, more []uint64) []uint64 {
	for _, buffer := range more {
		if !slices.Contains(set, buffer) {
			set = append(set, buffer)
		}
	}
	return set
}

func (r *runner) report(ended int64) {
	if r.Progress != nil {
		r.Progress(min(float64(ended)/float64(r.kernel.Workgroups), 1))
	}
}

func lengthOf(g *untimed.Workgroup) (longest, sum int64) {
	for i := range g.Waves {
		longest, sum = max(longest, g.Waves[i].Length), sum+g.Waves[i].Length
	}
	return longest, sum
}

func (r *runner) sideBySide(ctx context.Context) error {
	total := r.kernel.Workgroups
	team := make([]*worker, min(workers, total))
	for i := range team {
		w, v := r.worker(i), &r.views[i]
		v.clear()
		team[i], w.view, w.Memory, v.memory, v.shared = w, v, v, r.memory, false
	}
	for next, share := int64(0), int64(1); next < total; r.report(next) {
		share = min(share, (total-next+workers-1)/workers)
		for _, w := range team {
			w.next, w.end = next, min(next+share, total)
			next = w.end
		}
		parallel.Pinned(len(team), r.Threads, func(i int) { team[i].err = r.runShare(ctx, team[i]) })
		var load float64
		for _, w := range team {
			load = max(load, float64(w.length)/batchLength, w.view.load())
			if err := w.view.commit(&r.journal); err != nil || w.err != nil {
				return errors.Join(w.err, err)
			}
			r.collect(w.Executor, w.longest)
		}
		const mostGrowth = 16
		share = max(int64(float64(share)/max(load, 1.0/mostGrowth)), 1)
	}
	return nil
}

func (r *runner) runShare(ctx context.Context, w *worker) error {
	for w.length = 0; w.next < w.end; w.next++ {
		w.Rough = isRough(w.next)
		r.begin(w.Executor, w.group, w.next)
		for w.Turn(w.group, untimed.Addresses, longTurn) {
			switch longest, _ := lengthOf(w.group); {
			case ctx.Err() != nil:
				return ctx.Err()
			case w.Polled && longest > pollingLength:
				return errInTurn
			case longest > endlessLength:
				return ErrNeedsTiming
			}
		}
		if w.view.shared {
			return errInTurn
		} else if w.Fault != nil {
			return w.Fault
		}
		longest, sum := lengthOf(w.group)
		w.longest, w.length = max(w.longest, longest), w.length+sum
	}
	return ctx.Err()
}
