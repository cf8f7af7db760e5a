package check

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// The cache executor judges mutants of kernels that synchronise, by their output. It knows no ordering rule: it plays
// caches that are as unkind as the memory model allows. Each workgroup has a die to itself. L1 holds every word as it was at
// the last invalidation, and L2 keeps what is written until it is written back. Accesses to the first buffer, which holds the flags,
// happen at once; other stores happen at their wait, which may take long; and waves run at very different speeds.
// It handles the whole words that those kernels use.

type words map[uint64]uint32

type cachedGroup struct {
	l1, dirty words
	waves     []*cachedWave
}

type cachedWave struct {
	wave.State
	group            *cachedGroup
	next             int32
	speed            int
	pending          []func()
	atBarrier, ended bool
}

type cachedGPU struct {
	adverseGPU
	random    *rand.Rand
	written   words
	flags     hbm.Region
	lateLoads bool
	err       error
}

// path is the way of one access through the caches: loads take the first level that has the word, and stores go to all.
type path struct {
	gpu    *cachedGPU
	levels []words
}

func (p path) Read(addr uint64, dst []byte) error {
	err := p.gpu.mem.Read(addr, dst)
	for _, level := range slices.Backward(p.levels) {
		for at := 0; at < len(dst); at += 4 {
			if word, ok := level[addr+uint64(at)]; ok {
				binary.LittleEndian.PutUint32(dst[at:], word)
			}
		}
	}
	return err
}

func (p path) Write(addr uint64, src []byte) error {
	for _, level := range p.levels {
		for at := 0; at < len(src); at += 4 {
			level[addr+uint64(at)] = binary.LittleEndian.Uint32(src[at:])
		}
	}
	return nil
}

func (p path) Update(u memop.Update) error {
	raw := make([]byte, 4)
	err := p.Read(u.Addr, raw)
	old := binary.LittleEndian.Uint32(raw)
	if u.Low != nil {
		*u.Low = old
	}
	return errors.Join(err, p.Write(u.Addr, binary.LittleEndian.AppendUint32(nil, uint32(u.Apply(uint64(old), u.A, u.B)))))
}

// runOnCaches returns the last buffer's contents after the launch.
func runOnCaches(l *launch.Launch, seed uint64) ([]byte, error) {
	g := &cachedGPU{random: rand.New(rand.NewPCG(seed, 0)), written: words{}, lateLoads: seed%2 == 1}
	g.mem = hbm.NewMemory(1 << 30)
	module, err := abi.LoadModule(g.mem, l.Code)
	args, buffers, bindErr := abi.Bind(g.mem, l)
	if err = errors.Join(err, bindErr); err != nil {
		return nil, err
	}
	d, err := abi.NewDispatch(g.mem, module, l.Kernel, abi.Config{Grid: l.Grid, Block: l.Block, Args: args})
	if err == nil {
		g.program, err = program.Load(l.Code, d.Layout, d.Entry, module.Base)
	}
	if err != nil {
		return nil, err
	}
	g.flags, _ = g.mem.Find(buffers[0])
	var waves []*cachedWave
	for number := range d.Workgroups {
		group, lds := &cachedGroup{l1: words{}, dirty: words{}}, make([]byte, d.LDSBytes)
		for i := range d.WavesPerGroup {
			w := &cachedWave{group: group, next: g.program.Entry, speed: 1 << (2 * g.random.IntN(3))}
			w.State = wave.State{VGPR: make([]wave.Vec, d.Layout.Registers), LDS: lds, Temp: &g.temp}
			d.InitWave(&w.State, number, i)
			group.waves, waves = append(group.waves, w), append(waves, w)
		}
	}
	const endless = 5000
	for round := 0; g.err == nil && slices.ContainsFunc(waves, func(w *cachedWave) bool { return !w.ended }); round++ {
		if round > endless {
			return nil, errors.New("the launch does not end")
		}
		for _, w := range waves {
			for i := 0; i < w.speed && !w.ended && g.err == nil && g.step(w); i++ {
			}
		}
	}
	for _, i := range g.random.Perm(len(waves)) {
		maps.Copy(g.written, waves[i].group.dirty)
	}
	out := make([]byte, l.Args[len(buffers)-1].Buffer.Bytes())
	return out, errors.Join(g.err, path{g, []words{g.written}}.Read(buffers[len(buffers)-1], out))
}

// step reports whether the wave could go on.
func (g *cachedGPU) step(w *cachedWave) bool {
	if w.atBarrier {
		if slices.ContainsFunc(w.group.waves, func(o *cachedWave) bool { return !o.atBarrier && !o.ended }) {
			return false
		}
		for _, o := range w.group.waves {
			o.atBarrier = false
		}
	}
	inst := &g.program.Insts[w.next]
	next := inst.Next
	switch g.err = inst.Err; inst.Class {
	case program.SALU, program.VALU:
		inst.Run(&w.State)
	case program.SMEM, program.LDS:
		var a memop.Access
		inst.Mem.Locate(&w.State, &a)
		g.err = inst.Mem.Execute(&w.State, &a, path{gpu: g})
	case program.VMEM:
		w.pending = append(w.pending, g.issue(w, inst))
	case program.Branch:
		next, _, g.err = g.program.Branch(inst, &w.State)
	case program.Barrier:
		w.atBarrier = true
	case program.Wait, program.End:
		allowed, slowness := 0, 100
		if inst.Class == program.Wait {
			allowed, slowness = isa.DecodeWait(inst.Imm).VM, 24/w.speed
		}
		for ; len(w.pending) > allowed; w.pending = w.pending[1:] {
			if g.random.IntN(slowness) != 0 {
				return false
			}
			w.pending[0]()
		}
		w.ended = inst.Class == program.End
	}
	w.next = next
	return true
}

// issue does the part of a vector memory instruction that happens at once, and returns the rest.
func (g *cachedGPU) issue(w *cachedWave, inst *program.Inst) (finish func()) {
	group, wide := w.group, inst.Flags.Has(isa.SC1)
	switch inst.Op.Name {
	case "buffer_inv":
		if wide {
			clear(group.l1)
			maps.Copy(group.l1, g.written)
			maps.Copy(group.l1, group.dirty)
		}
		return func() {}
	case "buffer_wbl2":
		// It finds what is in L2 now, and follows its own wave's stores there.
		for i, earlier := range w.pending {
			earlier()
			w.pending[i] = func() {}
		}
		found := maps.Clone(group.dirty)
		return func() {
			for addr, word := range found {
				if held, dirty := group.dirty[addr]; wide && dirty && held == word {
					g.written[addr] = word
					delete(group.dirty, addr)
				}
			}
		}
	}
	var a memop.Access
	inst.Mem.Locate(&w.State, &a)
	state, exec := w.State, w.Exec()
	state.VGPR = slices.Clone(w.VGPR)
	execute := func(levels ...words) { g.err = errors.Join(g.err, inst.Mem.Execute(&state, &a, path{g, levels})) }
	perform := func() { execute(g.written) }
	switch action := inst.Mem.Action; {
	case action == memop.Load && wide:
		perform = func() { execute(group.dirty, g.written) }
	case action == memop.Load:
		perform = func() { execute(group.l1) }
	case action == memop.Store && !wide:
		execute(group.l1)
		perform = func() { execute(group.dirty) }
	}
	addr := a.Addr[firstLane(a.Global)]
	if g.flags.Start <= addr && addr < g.flags.End || inst.Mem.Action == memop.Load && !g.lateLoads {
		perform()
		perform = func() {}
	}
	return func() {
		perform()
		for i, reg := range g.live(&w.State, inst.Dst) {
			for lanes := exec; lanes != 0; lanes &= lanes - 1 {
				reg[firstLane(lanes)] = g.live(&state, inst.Dst)[i][firstLane(lanes)]
			}
		}
	}
}
