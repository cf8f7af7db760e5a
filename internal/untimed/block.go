package untimed

import (
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// block is a straight run of instructions, from any one of them to the next that decides where the wave goes.
type block struct {
	first int32
	last  *kernel.Op
	// steps holds what has to be done at each Depth, and joined the same with one step for each run of ALU instructions.
	// A depth has its joined steps once it has been taken joinedAfter times, which taken counts.
	steps, joined [roughAddresses + 1][]step
	taken         [roughAddresses + 1]int
	barriers      int64
	// work is the part of a Work that is the same each time the block runs, and cycles is its LeastCycles.
	work   Work
	cycles int64
	// polls says that the block has an instruction by which a wave could see what another one stores.
	polls bool
	// runs counts the executions that have yet to be taken by TakeWork.
	runs int64
}

// step is an instruction that has to be executed or located.
type step struct {
	run      wave.Func
	direct   *memop.Direct
	mem      *kernel.MemoryOp
	index    int32
	class    program.Class
	clobbers uint64
	// times counts the LDS instructions that this one stands for, because they have the same address pattern.
	times int64
}

// blockAt returns the block that starts at an instruction.
func (e *Executor) blockAt(index int32) *block {
	if b := e.blocks[index]; b != nil {
		return b
	}
	return e.addBlock(index)
}

// addBlock is apart from blockAt, so that the compiler can inline that.
//
//go:noinline
func (e *Executor) addBlock(index int32) *block {
	e.blocks[index] = newBlock(e.kernel, index, e.switches)
	return e.blocks[index]
}

func newBlock(k *kernel.Kernel, first int32, switches bool) *block {
	b := &block{first: first}
	// shared maps an LDS pattern to the step that stands for it, until its register or EXEC changes.
	shared := map[int32]int{}
	var waits leastWaits
	for o := &k.Ops[first]; b.last == nil; o = o.Next {
		b.count(k, o, &waits)
		m := o.Mem
		s := step{run: o.Run, mem: m, index: o.Index, class: o.Class, clobbers: o.Clobbers, times: 1}
		switch {
		case o.Run != nil || m != nil && m.Needed:
			if s.run != nil && switches && o.Class.IsVector() {
				s.run = unlessSkipped(o.Run)
			}
			b.add(s, Values)
			if o.Clobbers != 0 || slices.ContainsFunc(k.Program.Insts[o.Index].Writes(), isExec) {
				clear(shared)
			}
		case m == nil:
		case o.Class == program.VMEM || o.Class == program.SMEM:
			b.add(s, Lines)
		case m.Pattern == 0:
			b.add(s, Addresses)
		default:
			b.addLDS(s, shared)
		}
		if m != nil {
			b.polls = b.polls || m.Invalidates || m.Needed && (m.Returns || m.Action == memop.Load && m.Bits != 0)
		}
		if o.Class == program.Branch || o.Class >= program.End || o.Class == program.Barrier && k.Slice.LDS || o.Next.Index != o.Index+1 {
			b.last = o
		}
	}
	b.work[LeastCycles] = float64(b.cycles)
	return b
}

// joinedAfter is about how often instructions must run for joining them to save what it costs.
const joinedAfter = 100

// joinKey names the joined steps of a block at a depth.
type joinKey struct {
	first int32
	depth Depth
}

// ShareWith has the executor use the joined steps of another of the same kernel, which saves making and storing its own.
func (e *Executor) ShareWith(other *Executor) { e.joins = other.joins }

// earlySteps returns a block's steps for a depth that has no joined ones yet.
func (e *Executor) earlySteps(b *block, depth Depth) []step {
	if b.taken[depth]++; b.taken[depth] == 1 && depth == roughAddresses {
		b.steps[depth] = roughSteps(e.kernel.Program, b.steps[Addresses])
	} else if b.taken[depth] == joinedAfter {
		made, _ := e.joins.LoadOrStore(joinKey{b.first, depth}, sync.OnceValue(func() []step { return join(e.kernel.Program, b.steps[depth]) }))
		b.joined[depth] = made.(func() []step)()
	}
	return b.steps[depth]
}

// join makes one step of each run of those that are functions.
func join(p *program.Program, steps []step) []step {
	all := []step{}
	for len(steps) > 0 {
		joined, insts := steps[0], []alu.Compiled(nil)
		for ; len(steps) > 0 && steps[0].run != nil; steps = steps[1:] {
			insts = append(insts, alu.Compiled{Inst: &p.Insts[steps[0].index].Inst, Run: steps[0].run})
			joined.clobbers |= steps[0].clobbers
		}
		if insts != nil {
			joined.run = alu.Join(insts, p.Layout)
		} else {
			steps = steps[1:]
		}
		all = append(all, joined)
	}
	return all
}

// addLDS adds an LDS instruction whose value is not needed. Of those that share a pattern it keeps the one that reaches furthest.
func (b *block) addLDS(s step, shared map[int32]int) {
	steps := b.steps[Addresses]
	i, ok := shared[s.mem.Pattern]
	if !ok {
		shared[s.mem.Pattern] = len(steps)
		b.add(s, Addresses)
	} else if steps[i].times++; s.mem.Offset > steps[i].mem.Offset {
		steps[i].mem, steps[i].index = s.mem, s.index
	}
}

// add appends a step that is taken from some depth on.
func (b *block) add(s step, from Depth) {
	for depth := from; depth <= Addresses; depth++ {
		b.steps[depth] = append(b.steps[depth], s)
	}
}

func isExec(o isa.Operand) bool {
	return o.Kind == isa.SGPR && int(o.Reg) <= isa.EXEC+1 && int(o.Reg)+max(int(o.Count), 1) > isa.EXEC
}

// unlessSkipped obeys s_setvskip, which only a kernel that computes every value can hold.
func unlessSkipped(run wave.Func) wave.Func {
	return func(s *wave.State) {
		if s.Mode&alu.SkipsVectors == 0 {
			run(s)
		}
	}
}

// leastWaits holds the earliest times, within a block, at which its last loads can return.
type leastWaits struct{ vm, lgkm int64 }

// count adds an instruction to the block's work. Its least time is that of a wave that has the GPU to itself and always hits.
func (b *block) count(k *kernel.Kernel, o *kernel.Op, waits *leastWaits) {
	// A wave spends up to two slots of a published latency itself.
	ready := func(latency int) int64 { return b.cycles + int64(latency) - 2*simd.Slot }
	b.work[Instructions]++
	b.work[code+Feature(uint32(b.first)*0x9e3779b9>>(32-codeBits))]++
	switch o.Class {
	case program.VALU:
		b.work[VALUCycles] += float64(o.Timing.Cycles)
	case program.MFMA:
		b.work[MatrixCycles] += float64(o.Timing.Cycles)
	case program.VMEM:
		if b.work[Accesses]++; o.Mem.Fences {
			b.work[Fences]++
		}
		waits.vm = ready(k.Device.L1.LatencyCycles)
	case program.SMEM:
		b.work[Accesses]++
		waits.lgkm = ready(k.Device.Scalar.LatencyCycles)
	case program.LDS:
		waits.lgkm = ready(k.Device.LDS.LatencyCycles)
	case program.Wait:
		if o.VM == 0 {
			b.cycles = max(b.cycles, waits.vm)
		}
		if o.LGKM == 0 {
			b.cycles = max(b.cycles, waits.lgkm)
		}
	case program.Barrier:
		b.barriers++
	case program.Nop:
		b.cycles += int64(o.Pause)
	default:
	}
	b.cycles += simd.Slot
}
