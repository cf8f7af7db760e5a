package cu

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	// turnInstructions bounds a wave's turn, so that one which polls another lets it run.
	turnInstructions = 4096
	// passLines is about how many lines a die's waves touch before each has had its turn: a small part of L2.
	passLines = 4096
	unlimited = math.MaxInt64 / 2
)

// crew is a workgroup that a scout runs from its start.
type crew struct {
	group   group
	walkers []walker
	storage []*waveSlot
}

// muster starts some waves of a workgroup in one of the scout's crews.
func (s *Scout) muster(number int, id int64, waves int) *crew {
	k := s.kernel
	if number == len(s.crews) {
		s.crews = append(s.crews, &crew{})
	}
	c := s.crews[number]
	if granule := k.Device.LDS.GranuleBytes; k.Slice.LDS && c.group.lds == nil {
		c.group.lds = make([]byte, (k.Dispatch.LDSBytes+granule-1)/granule*granule)
	}
	clear(c.group.lds)
	c.group.id, c.walkers = id, c.walkers[:0]
	for i := range waves {
		if i == len(c.storage) {
			c.storage = append(c.storage, s.unit.newWave(i%len(s.unit.simds), 0))
		}
		w := c.storage[i]
		for _, reg := range k.Slice.Uninitialized {
			w.state.VGPR[reg] = wave.Vec{}
		}
		clear(w.state.Scratch)
		w.group, w.index, w.valid, w.state.LDS = &c.group, uint8(i), 0, c.group.lds
		k.Dispatch.InitWave(&w.state, id, i)
		c.walkers = append(c.walkers, walker{wave: w, at: &k.ops[k.Program.Entry]})
	}
	return c
}

// pass gives each wave of a crew a turn. It returns their instructions so far, and whether any has yet to end.
func (s *Scout) pass(c *crew, how route, lines int64) (instructions int64, live bool) {
	moving := false
	for i := range c.walkers {
		p := &c.walkers[i]
		s.walk(p, how, turnInstructions, lines)
		instructions, live, moving = instructions+p.instructions, live || !p.ended, moving || !p.ended && !p.atBarrier
	}
	for i := 0; !moving && i < len(c.walkers); i++ {
		c.walkers[i].atBarrier = false
	}
	return instructions, live && s.Fault == nil
}

func (s *Scout) runAlone(id int64, waves int, how route, limit int64) (instructions int64, ended bool) {
	c, live := s.muster(0, id, waves), true
	for live && instructions <= limit {
		instructions, live = s.pass(c, how, unlimited)
	}
	if s.course.Costly {
		s.Stores = storebuf.New(s.Memory)
	}
	return instructions, !live && s.Fault == nil
}

// Weigh returns a cheap measure of a workgroup's work: the instructions of its first wave or, if
// the waves pass needed values to each other, of all. It gives up at a fault, or past a limit.
func (s *Scout) Weigh(id, limit int64) (instructions int64, ended bool) {
	if s.kernel.Slice.LDS {
		return s.runAlone(id, s.kernel.Dispatch.WavesPerGroup, valuesOnly, limit)
	}
	return s.runAlone(id, 1, valuesOnly, limit)
}

// Visit is like Weigh, but runs every wave and finds every address. Executions then covers this workgroup alone.
func (s *Scout) Visit(id, limit int64) (instructions int64, ended bool) {
	s.forget()
	return s.runAlone(id, s.kernel.Dispatch.WavesPerGroup, withAddresses, limit)
}

// Replay starts workgroups side by side. Each call of the function that it returns
// takes them a little further through L2, and reports whether there is more to do.
func (s *Scout) Replay(ids []int64, limit int64) func() bool {
	waves := s.kernel.Dispatch.WavesPerGroup
	for i, id := range ids {
		s.muster(i, id, waves)
	}
	lines := int64(max(passLines/max(len(ids)*waves, 1), 1))
	return func() (more bool) {
		clear(s.fresh[:])
		for _, c := range s.crews[:len(ids)] {
			instructions, live := s.pass(c, warming, lines)
			more = more || live && instructions <= limit
		}
		return more
	}
}
