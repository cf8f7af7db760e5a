package alu

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Compiled is an instruction with the function that executes it, which need not be one of this package's.
type Compiled struct {
	*isa.Inst
	Run wave.Func
}

// sequence is instructions that follow one another. Those at which its steps stop are left to their own functions.
type sequence struct {
	plan
	parts []part
}

type part struct {
	// first is the instruction's first step. It has others than a stop if translated is set.
	first      int32
	translated bool
	run        wave.Func
}

// Join returns a function that executes some instructions in their order, faster than a call for each.
func Join(insts []Compiled, layout wave.Layout) wave.Func {
	// Going to the routines and back costs more than they save on a few scalar instructions.
	const fewScalars = 6
	if len(insts) <= fewScalars && !slices.ContainsFunc(insts, func(inst Compiled) bool { return !strings.HasPrefix(inst.Op.Name, "s_") }) {
		return join(insts, layout, nil)
	}
	return join(insts, layout, bestSet)
}

func join(insts []Compiled, layout wave.Layout, set routines) wave.Func {
	if len(insts) == 1 {
		return insts[0].Run
	}
	if set == nil {
		var runs []wave.Func
		for _, inst := range insts {
			runs = append(runs, inst.Run)
		}
		return func(s *wave.State) {
			for _, run := range runs {
				run(s)
			}
		}
	}
	p, q := newPlanner(set), &sequence{}
	for _, inst := range insts {
		first := int32(len(p.steps))
		translated := p.translate(translationOf(inst.Inst, layout))
		if translated && slices.ContainsFunc(inst.Writes(), overlapsExec) {
			p.add("load_exec", operands{a: sgpr(isa.EXEC)})
		}
		q.parts = append(q.parts, part{first, translated, inst.Run})
	}
	p.stop()
	q.plan = p.plan
	return q.execute
}

func newPlanner(set routines) *planner {
	return &planner{vectorSet: set, plan: plan{watched: modeIndexing | SkipsVectors}}
}

func overlapsExec(o isa.Operand) bool {
	return o.Kind == isa.SGPR && int(o.Reg)+max(int(o.Count), 1) > isa.EXEC
}

// translationOf returns nil for an instruction that this package does not compile.
func translationOf(inst *isa.Inst, layout wave.Layout) translation {
	if name := inst.Op.Name; strings.HasPrefix(name, "s_") || strings.HasPrefix(name, "v_read") {
		return translateScalar(*inst, layout)
	}
	v, _ := compileUnindexed(*inst, layout)
	return v.translation
}

func (q *sequence) execute(s *wave.State) {
	for i := 0; i < len(q.parts); i++ {
		if next := &q.parts[i]; next.translated && (s.Mode^usualMode)&q.watched == 0 {
			if i = q.run(s, &q.steps[next.first]); i == len(q.parts) {
				return
			}
		}
		q.parts[i].run(s)
	}
}

// alone returns a function that takes the steps of one instruction, or nil if it has none.
func alone(t translation, general wave.Func) wave.Func {
	planner := newPlanner(bestSet)
	if bestSet == nil || !planner.translate(t) {
		return nil
	}
	planner.stop()
	return (&single{planner.plan, general}).execute
}

// single is a sequence of one instruction.
type single struct {
	plan
	general wave.Func
}

func (o *single) execute(s *wave.State) {
	if (s.Mode^usualMode)&o.watched != 0 || o.run(s, &o.steps[0]) == 0 {
		o.general(s)
	}
}
