package values

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// rota runs a launch on one thread, with every store visible at once. It starts the workgroups in order. If they
// poll, those that do not end soon stay resident, as many as the GPU holds, and take turns. So they can wait for each other.
type rota struct {
	*runner
	ringsHost       func(addr uint64) bool
	executor        *untimed.Executor
	resident, spare []*untimed.Workgroup
	started         int64
	// idle is about how long the waves have run since one ended or memory changed, and longest is the longest of them.
	idle, longest int64
	calledHost    bool
}

func (r *runner) inTurn(ctx context.Context, ringsHost func(addr uint64) bool) error {
	k, w := &r.kernel, r.worker(0)
	t := &rota{runner: r, ringsHost: ringsHost, executor: w.Executor, spare: []*untimed.Workgroup{w.group}}
	e, room := t.executor, int(k.GroupsPerDie())*k.Device.XCDs
	e.Memory = t
	for t.started < k.Workgroups || len(t.resident) > 0 {
		// The more workgroups wait, the more are started for each turn of theirs.
		n := max(len(t.resident), 1)
		if !e.Polled {
			n = 1 - len(t.resident)
		}
		for ; n > 0 && t.started < k.Workgroups && len(t.resident) < room; n-- {
			t.start()
		}
		t.round(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case t.calledHost || e.Polled && t.idle > stuckLength || t.longest > endlessLength:
			return ErrNeedsTiming
		case e.Fault != nil:
			return e.Fault
		}
	}
	r.collect(e, t.longest)
	return nil
}

func (t *rota) start() {
	if len(t.spare) == 0 {
		t.spare = append(t.spare, t.executor.NewWorkgroup())
	}
	g := t.spare[len(t.spare)-1]
	t.begin(t.executor, g, t.started)
	t.spare, t.resident, t.started, t.idle = t.spare[:len(t.spare)-1], append(t.resident, g), t.started+1, 0
	if t.started%fewWaves == 0 {
		t.report(t.started - int64(len(t.resident)))
	}
}

// round gives each resident workgroup a turn.
func (t *rota) round(ctx context.Context) {
	e, changes, residents := t.executor, t.journal.changes, len(t.resident)
	var most int64
	t.resident = slices.DeleteFunc(t.resident, func(g *untimed.Workgroup) (ended bool) {
		if e.Fault != nil || ctx.Err() != nil {
			return false
		}
		before, _ := lengthOf(g)
		after := before
		e.Rough = isRough(g.Waves[0].Wave.Workgroup)
		// A turn also ends at each barrier.
		for ; !ended && after < before+shortTurn; after, _ = lengthOf(g) {
			ended = !e.Turn(g, untimed.Addresses, shortTurn)
		}
		if most, t.longest = max(most, after-before), max(t.longest, after); ended {
			t.spare = append(t.spare, g)
		}
		return ended
	})
	if t.idle += most; t.journal.changes != changes || len(t.resident) < residents {
		t.idle = 0
	}
}

func (t *rota) Read(addr uint64, dst []byte) error { return t.memory.Read(addr, dst) }

func (t *rota) Backing(_, _ uint64) *hbm.Memory { return t.memory }

func (t *rota) Write(addr uint64, src []byte) error { return t.journal.write(addr, src) }

func (t *rota) Update(u memop.Update) error {
	if t.ringsHost(u.Addr) {
		t.calledHost = true
		return ErrNeedsTiming
	}
	return t.journal.update(&u)
}
