package tile

import (
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
)

// scope is the code of one body, and the values that it has computed.
type scope struct {
	code   []*ir.Inst
	values map[*node]isa.Operand
	loop   bool
	// divergent means that only some waves run the body, and masked that only some lanes do.
	divergent, masked bool
}

func newScope() *scope { return &scope{values: map[*node]isa.Operand{}} }

func (k *Kernel) scope() *scope { return k.scopes[len(k.scopes)-1] }

// nest runs body in a new scope. What it hoists lands before the scope's own code.
func (k *Kernel) nest(s *scope, body func()) {
	stagger := k.stagger
	k.scopes = append(k.scopes, s)
	body()
	k.scopes = k.scopes[:len(k.scopes)-1]
	require(k.stagger == stagger, "Stagger and Unstagger must be in the same body")
	for _, in := range s.code[:len(s.code)-1] {
		in.KeepWithNext = true
	}
	k.scope().code = append(k.scope().code, s.code...)
}

func (k *Kernel) newLabel() int {
	k.labels++
	return k.labels
}

func (k *Kernel) place(label int) { k.add(isa.Inst{}).Label = label }

// jumpIf branches to a label if a condition holds, which must be the same in all lanes.
func (k *Kernel) jumpIf(c Cond, label int) {
	left, right := k.Operand(c.left), k.Operand(c.right)
	k.Emit("s_cmp_"+relation(c.equal, c.negated)+"_i32", isa.Operand{}, left, right)
	k.control("s_cbranch_scc1", 0).Target = label
}

// Loop runs body count times, with i counting from 0. The count is the same in all lanes.
func (k *Kernel) Loop(count Int, body func(i Value)) {
	n := k.Int(count)
	require(n.divergence() != perLane, "a loop's count must be the same in all lanes")
	if _, most := n.bounds(); most <= 1 {
		k.If(k.Int(0).Less(n), func() { body(k.Int(0)) })
		return
	}
	k.If(k.Int(0).Less(n), func() { k.repeat(n, body) })
}

// repeat is Loop for a count of at least one.
func (k *Kernel) repeat(n Value, body func(i Value)) {
	counter, top, s := k.Temp(isa.SGPR, 1), k.newLabel(), newScope()
	s.loop, s.divergent = true, n.divergence() == perWave
	k.move(counter, isa.Bits(0))
	k.nest(s, func() {
		_, most := n.bounds()
		k.place(top)
		body(k.leaf(counter, n.divergence(), 0, most-1))
		k.Emit("s_add_i32", counter, counter, 1)
		k.jumpIf(k.ValueOf(counter).Less(n), top)
	})
	// Values that the loop does not use are cheaper to compute again than to keep in registers across it.
	used := map[uint16]bool{}
	for _, in := range s.code {
		for _, o := range in.Operands() {
			used[o.Reg] = true
		}
	}
	for _, outer := range k.scopes {
		maps.DeleteFunc(outer.values, func(n *node, register isa.Operand) bool {
			return !used[register.Reg] && n.op != opFirstLane
		})
	}
}

// Step is one step of a [Kernel.Pipeline].
type Step struct {
	// Index counts the steps from 0.
	Index Value
	// Stage is Index modulo the number of stages.
	Stage int
	// Left is how many steps follow this one, but at most the pipeline's lookahead.
	Left int
}

// Pipeline is a Loop for a body that works up to lookahead steps ahead in a ring of stages. It unrolls
// the loop once for each stage and peels the last steps, so that Stage and Left are plain Go numbers.
func (k *Kernel) Pipeline(steps, stages, lookahead int, body func(s Step)) {
	require(stages >= 1 && lookahead >= 0, "a pipeline has at least one stage and no negative lookahead")
	trips := max(steps-lookahead, 0) / stages
	k.Loop(trips, func(trip Value) {
		for stage := range stages {
			body(Step{trip.Mul(stages).Add(stage), stage, lookahead})
		}
	})
	for i := trips * stages; i < steps; i++ {
		body(Step{k.Int(i), i % stages, min(steps-1-i, lookahead)})
	}
}

// If runs body where a condition holds. If that differs between lanes, the other lanes are masked off.
func (k *Kernel) If(c Cond, body func()) { k.IfElse(c, body, nil) }

// IfElse runs then where a condition holds and otherwise elsewhere.
func (k *Kernel) IfElse(c Cond, then, otherwise func()) {
	if outcome, ok := c.known(); ok {
		if outcome {
			then()
		} else if otherwise != nil {
			otherwise()
		}
		return
	}
	if c.divergence() == perLane {
		k.mask(c, then)
		if otherwise != nil {
			k.mask(c.Not(), otherwise)
		}
		return
	}
	skip, end := k.newLabel(), k.newLabel()
	k.jumpIf(c.Not(), skip)
	k.scope().code[len(k.scope().code)-1].KeepWithNext = true
	branch := func(body func()) {
		s := newScope()
		s.divergent = c.divergence() == perWave
		k.nest(s, body)
	}
	branch(func() {
		then()
		if otherwise != nil {
			k.control("s_branch", 0).Target = end
		}
		k.place(skip)
		k.scope().code[len(k.scope().code)-1].KeepWithNext = otherwise != nil
	})
	if otherwise != nil {
		branch(func() {
			otherwise()
			k.place(end)
		})
	}
}

// mask runs body in the lanes where a condition holds.
func (k *Kernel) mask(c Cond, body func()) {
	exec, saved := isa.S(isa.EXEC, 2), k.Temp(isa.SGPR, 2)
	lanes := k.compareLanes(relation(c.equal, c.negated), k.Operand(c.left), k.Operand(c.right))
	s, masked := newScope(), k.masked
	s.masked, k.masked = true, true
	k.nest(s, func() {
		k.Emit("s_and_saveexec_b64", saved, lanes)
		body()
		k.Emit("s_mov_b64", exec, saved)
	})
	k.masked = masked
}

func (k *Kernel) divergent() bool {
	return slices.ContainsFunc(k.scopes, func(s *scope) bool { return s.divergent })
}

// Var is an integer that changes, such as a position carried from one trip of a loop to the next.
type Var struct {
	k        *Kernel
	register isa.Operand
}

// Var returns a variable. It has a number for each lane if its first value does, and else one for the wave.
func (k *Kernel) Var(first Int) Var {
	v := Var{k, k.Temp(registerKind(k.Int(first).divergence()), 1)}
	v.Set(first)
	return v
}

// Set changes the variable.
func (v Var) Set(x Int) {
	require(v.k.Int(x).divergence() != perLane || v.register.Kind == isa.VGPR, "this variable has one number for the wave, not one a lane")
	v.k.move(v.register, v.k.Operand(x))
}

// Get returns what the variable holds now.
func (v Var) Get() Value {
	snapshot := v.k.Temp(v.register.Kind, 1)
	v.k.move(snapshot, v.register)
	return v.k.ValueOf(snapshot)
}
