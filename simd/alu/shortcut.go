package alu

import "github.com/cdnasim/cdnasim/simd/wave"

// shortcut returns a function that calls the fast kernel directly while MODE is as usual. It serves where no steps do.
func (v *vectorInst) shortcut(general wave.Func) wave.Func {
	q := &quickInst{vectorInst: v, general: general, kernel: v.fast, modeBits: v.watched | modeIndexing, to: v.dst, dwords: v.dwords, mask: v.mask, sources: &v.src}
	for i := range v.src {
		src := &v.src[i]
		if q.in[i] = (quickSource{src.ready, src.reg}); !src.plain && src.ready == nil {
			q.prepared |= 1 << i
		}
	}
	switch {
	case v.flags != noRegister || v.op.has(readsMask|readsVCC|writesEXEC):
		return q.withMasks
	case q.prepared != 0:
		return q.withoutMasks
	}
	return q.withReadySources()
}

// quickInst holds what the shortcuts need of an instruction side by side, to spare the host's cache.
type quickInst struct {
	kernel   kernel
	modeBits uint32
	// prepared has a bit for each source that is neither a vector register nor a constant.
	prepared uint8
	to       int
	in       [3]quickSource
	// These are copies, which save following two pointers.
	dwords  int
	mask    scalarSource
	sources *[3]source
	general wave.Func
	*vectorInst
}

// quickSource is a constant, or else a vector register.
type quickSource struct {
	constant *vec
	reg      int
}

func (o quickSource) get(s *wave.State) *vec {
	if o.constant != nil {
		return o.constant
	}
	return &s.VGPR[o.reg]
}

// compute runs the kernel for some lanes, and returns its mask result.
func (q *quickInst) compute(s *wave.State, exec, mask uint64) uint64 {
	a, b, c := q.in[0].get(s), q.in[1].get(s), q.in[2].get(s)
	if q.prepared&1 != 0 {
		a = q.sources[0].prepare(s)
	}
	if q.prepared&2 != 0 {
		b = q.sources[1].prepare(s)
	}
	if q.prepared&4 != 0 {
		c = q.sources[2].prepare(s)
	}
	d := &s.VGPR[q.to]
	if exec == allLanes || q.dwords == 0 {
		return q.kernel(d, a, b, c, mask, s.Mode)
	}
	result := workspace(s, resultSlot)
	flags := q.kernel(result, a, b, c, mask, s.Mode)
	commit(d, result, q.dwords, exec)
	return flags
}

func (q *quickInst) withMasks(s *wave.State) {
	if exec := s.Exec(); (s.Mode^usualMode)&q.modeBits != 0 {
		q.general(s)
	} else {
		q.setFlags(s, exec&q.compute(s, exec, q.mask.read(s)))
	}
}

func (q *quickInst) withoutMasks(s *wave.State) {
	if exec := s.Exec(); (s.Mode^usualMode)&q.modeBits != 0 {
		q.general(s)
	} else if exec != 0 {
		q.compute(s, exec, 0)
	}
}

// withReadySources handles the commonest case, vector registers and constants under a full EXEC,
// with one call and from the closure's own memory alone.
func (q *quickInst) withReadySources() wave.Func {
	watched, fast, dst, a, b, c := q.modeBits, q.kernel, q.to, q.in[0], q.in[1], q.in[2]
	return func(s *wave.State) {
		if (s.Mode^usualMode)&watched != 0 || s.Exec() != allLanes {
			q.withoutMasks(s)
			return
		}
		fast(&s.VGPR[dst], a.get(s), b.get(s), c.get(s), 0, s.Mode)
	}
}
