package alu

import "github.com/cdnasim/cdnasim/simd/wave"

// shortcut returns a function that calls the fast kernel directly while MODE is as usual.
func (v *vectorInst) shortcut(general wave.Func) wave.Func {
	if v.flags != noRegister || v.op.has(readsMask|readsVCC|writesEXEC) {
		return v.withMasks(general)
	}
	run := v.withoutMasks(general)
	for _, src := range v.src {
		if !src.plain && src.ready == nil {
			return run
		}
	}
	return v.withReadySources(run)
}

func (v *vectorInst) withMasks(general wave.Func) wave.Func {
	watched, fast, dst := v.watched|modeIndexing, v.fast, v.dst
	a, b, c := &v.src[0], &v.src[1], &v.src[2]
	return func(s *wave.State) {
		exec := s.Exec()
		if (s.Mode^usualMode)&watched != 0 || exec != allLanes && v.dwords > 0 {
			general(s)
			return
		}
		v.setFlags(s, exec&fast(&s.VGPR[dst], a.get(s), b.get(s), c.get(s), v.mask.read(s), s.Mode))
	}
}

func (v *vectorInst) withoutMasks(general wave.Func) wave.Func {
	watched, fast, dst := v.watched|modeIndexing, v.fast, v.dst
	a, b, c := &v.src[0], &v.src[1], &v.src[2]
	return func(s *wave.State) {
		switch exec := s.Exec(); {
		case (s.Mode^usualMode)&watched != 0:
			general(s)
		case exec == allLanes:
			fast(&s.VGPR[dst], a.get(s), b.get(s), c.get(s), 0, s.Mode)
		case exec != 0:
			result := workspace(s, resultSlot)
			fast(result, a.get(s), b.get(s), c.get(s), 0, s.Mode)
			commit(&s.VGPR[dst], result, v.dwords, exec)
		}
	}
}

// withReadySources handles the commonest case, vector registers and constants under a full EXEC,
// with one call and from the closure's own memory alone.
func (v *vectorInst) withReadySources(otherwise wave.Func) wave.Func {
	watched, fast, dst := v.watched|modeIndexing, v.fast, v.dst
	a, b, c := v.src[0].reg, v.src[1].reg, v.src[2].reg
	readyA, readyB, readyC := v.src[0].ready, v.src[1].ready, v.src[2].ready
	return func(s *wave.State) {
		if (s.Mode^usualMode)&watched != 0 || s.Exec() != allLanes {
			otherwise(s)
			return
		}
		fast(&s.VGPR[dst], orRegister(readyA, s, a), orRegister(readyB, s, b), orRegister(readyC, s, c), 0, s.Mode)
	}
}

func orRegister(constant *vec, s *wave.State, reg int) *vec {
	if constant != nil {
		return constant
	}
	return &s.VGPR[reg]
}
