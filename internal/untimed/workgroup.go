package untimed

import (
	"math"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
)

const (
	// turnInstructions bounds a wave's turn, so that one which polls another lets it run.
	turnInstructions = 4096
	// passLines is about how many lines a die's waves touch before each has had its turn: a small part of L2.
	passLines = 4096
	unlimited = math.MaxInt64 / 2
)

// workgroup is a workgroup that an executor runs from its start.
type workgroup struct {
	lds     []byte
	waves   []cursor
	storage []*address.Wave
}

// start starts some waves of a workgroup in one of the executor's groups.
func (s *Executor) start(number int, id int64, waves int) *workgroup {
	k := s.kernel
	if number == len(s.groups) {
		s.groups = append(s.groups, &workgroup{lds: s.NewLDS()})
	}
	c := s.groups[number]
	clear(c.lds)
	c.waves = c.waves[:0]
	for i := range waves {
		if i == len(c.storage) {
			w := s.NewWave()
			w.Place(k.Device, address.Place{Die: s.die, SIMD: i % device.SIMDs}, k.ScratchBytes)
			c.storage = append(c.storage, &w)
		}
		w := c.storage[i]
		s.Start(w, id, i, c.lds)
		c.waves = append(c.waves, cursor{wave: w, at: &k.Ops[k.Program.Entry]})
	}
	return c
}

// pass gives each wave of a workgroup a turn. It returns their instructions so far, and whether any has yet to end.
func (s *Executor) pass(c *workgroup, how mode, lines int64) (instructions int64, live bool) {
	moving := false
	for i := range c.waves {
		p := &c.waves[i]
		s.walk(p, how, turnInstructions, lines)
		instructions, live, moving = instructions+p.instructions, live || !p.ended, moving || !p.ended && !p.atBarrier
	}
	for i := 0; !moving && i < len(c.waves); i++ {
		c.waves[i].atBarrier = false
	}
	return instructions, live && s.Fault == nil
}

func (s *Executor) runAlone(id int64, waves int, how mode, limit int64) (instructions int64, ended bool) {
	c, live := s.start(0, id, waves), true
	for live && instructions <= limit {
		instructions, live = s.pass(c, how, unlimited)
	}
	if s.program.Costly {
		s.stores = storebuf.New(s.memory)
	}
	return instructions, !live && s.Fault == nil
}

// Weigh returns a cheap measure of a workgroup's work: the instructions of its first wave or, if
// the waves pass needed values to each other, of all. It gives up at a fault, or past a limit.
func (s *Executor) Weigh(id, limit int64) (instructions int64, ended bool) {
	if s.kernel.Slice.LDS {
		return s.runAlone(id, s.kernel.WavesPerGroup, valuesOnly, limit)
	}
	return s.runAlone(id, 1, valuesOnly, limit)
}

// Visit is like Weigh, but runs every wave and finds every address. Executions then covers this workgroup alone.
func (s *Executor) Visit(id, limit int64) (instructions int64, ended bool) {
	s.forget()
	return s.runAlone(id, s.kernel.WavesPerGroup, withAddresses, limit)
}

// Replay starts workgroups side by side. Each call of the function that it returns
// takes them a little further through L2, and reports whether there is more to do.
func (s *Executor) Replay(ids []int64, limit int64) func() bool {
	waves := s.kernel.WavesPerGroup
	for i, id := range ids {
		s.start(i, id, waves)
	}
	lines := int64(max(passLines/max(len(ids)*waves, 1), 1))
	return func() (more bool) {
		clear(s.fresh[:])
		for _, c := range s.groups[:len(ids)] {
			instructions, live := s.pass(c, warming, lines)
			more = more || live && instructions <= limit
		}
		return more
	}
}
